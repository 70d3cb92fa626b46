"""What a report stores. docs/inspection.md describes the format: change VERSION when it changes."""

from dataclasses import dataclass, field
from typing import Any, Literal

from insulator_plugins.imaging.camera import Camera
from insulator_plugins.imaging.rectangles import Rect

FORMAT, VERSION = "insulator-inspection", 1

Status = Literal["defects", "none_found", "unreadable", "too_large"]


@dataclass(frozen=True)
class Settings:
    """Everything that a result depends on, besides its photo."""

    model_sha256: str
    conf: float
    tile_size: int | None
    defect_classes: list[str]


@dataclass(frozen=True)
class Finding:
    name: str
    confidence: float
    box: Rect
    insulator: int | None = None  # Of a defect: the one that it lies on, as an index into `insulators`.
    crop: str | None = None  # Of a defect: its picture, relative to the report.


@dataclass(frozen=True)
class Result:
    photo: str  # Relative to the folder of photos.
    status: Status
    camera: Camera
    problem: str | None = None  # Why the photo was not inspected. If so, all that follows is empty.
    sha256: str | None = None
    width: int | None = None
    height: int | None = None
    preview: str | None = None
    insulators: list[Finding] = field(default_factory=list)
    defects: list[Finding] = field(default_factory=list)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Result":
        nested: dict[str, Any] = {
            kind: [Finding(**found | {"box": Rect(*found["box"])}) for found in stored[kind]]
            for kind in ("insulators", "defects")
        }
        nested["camera"] = Camera(**stored["camera"])
        return cls(**stored | nested)
