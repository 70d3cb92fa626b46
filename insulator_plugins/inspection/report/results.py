"""What a report stores. docs/inspection.md describes the format: change VERSION when it changes."""

from dataclasses import asdict, dataclass, field, fields
from typing import Any, Literal

from insulator_plugins.imaging.camera import Camera
from insulator_plugins.imaging.rectangles import Rect

FORMAT, VERSION = "insulator-inspection", 2

Json = dict[str, Any]
Obstacle = Literal["too_small", "too_dark", "blurred"]  # What keeps a string from being judged.
Status = Literal[
    "defects", "none_found", "no_insulator", Obstacle, "unreadable", "too_large", "waiting", "passed_over"
]  # fmt: skip

STATUS_LABELS: dict[Status, str] = {
    "defects": "defects found",
    "none_found": "no defect found",
    "no_insulator": "no insulator recognised",
    "too_small": "strings too small",
    "too_dark": "strings too dark",
    "blurred": "strings blurred",
    "unreadable": "unreadable",
    "too_large": "too large",
    "waiting": "not searched yet",
    "passed_over": "passed over",
}
JUDGED: tuple[Status, ...] = ("defects", "none_found")
NOT_JUDGED: tuple[Status, ...] = ("no_insulator", "too_small", "too_dark", "blurred")  # Searched in vain.
NOT_INSPECTED: tuple[Status, ...] = ("unreadable", "too_large", "waiting")  # `passed_over` counts as no photo.


@dataclass(frozen=True)
class Settings:
    """Everything that a result depends on, besides its photo."""

    model_sha256: str
    conf: float
    tile_size: int | None
    defect_classes: list[str]
    close_look: bool = True


@dataclass(frozen=True)
class Manifest:
    settings: Settings
    title: str
    model_name: str
    model_classes: list[str]
    model_limits: str | None = None  # A sentence.
    photos_folder: str | None = None  # Relative to the report, as of the last run.

    @classmethod
    def from_json(cls, stored: Json) -> "Manifest":
        return _record(cls, stored, settings=_record(Settings, stored))

    def to_json(self) -> Json:
        own = asdict(self)
        return {"format": FORMAT, "version": VERSION, **own.pop("settings"), **own}


@dataclass(frozen=True)
class Finding:
    name: str
    confidence: float
    box: Rect
    insulator: int | None = None  # Of a defect: the one that it lies on, as an index into `insulators`.
    crop: str | None = None  # Of a defect: its picture, relative to the report.
    obstacle: Obstacle | None = None  # Of an insulator: why it could not be judged.


@dataclass(frozen=True)
class Result:
    photo: str  # Relative to the folder of photos.
    status: Status
    camera: Camera = field(default_factory=Camera)
    problem: str | None = None  # Why the photo was not searched. If so, all that follows is empty.
    sha256: str | None = None
    width: int | None = None
    height: int | None = None
    preview: str | None = None
    insulators: list[Finding] = field(default_factory=list)
    defects: list[Finding] = field(default_factory=list)

    @classmethod
    def from_json(cls, stored: Json) -> "Result":
        if stored["status"] not in STATUS_LABELS:
            raise ValueError(f"the status {stored['status']!r} is unknown")
        nested = {
            kind: [_record(Finding, found, box=Rect(*found["box"])) for found in stored[kind]]
            for kind in ("insulators", "defects")
        }
        return _record(cls, stored, camera=_record(Camera, stored["camera"]), **nested)


def _record(kind: Any, stored: Json, **parsed: Any) -> Any:
    """Keys that `kind` lacks are a user's or a later release's. They stay in the file."""
    return kind(**{field.name: stored[field.name] for field in fields(kind) if field.name in stored} | parsed)
