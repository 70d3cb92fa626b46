"""What inspecting a photo gives, and the settings that it depends on.

Reports store these records field by field, so a change here is a change of format. See docs/formats.md.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

from insulator_plugins.imaging.camera import Camera
from insulator_plugins.imaging.rectangles import Rect
from insulator_plugins.spelling import name_key

Obstacle = Literal["too_small", "too_dark", "blurred", "not_read"]  # What keeps a string from being judged.
End = Literal["tower", "left", "top"]  # Of a string: the tower's if its caps show that, or else as the photo has it.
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
    "not_read": "strings hidden or end-on",
    "unreadable": "unreadable",
    "too_large": "too large",
    "waiting": "not searched yet",
    "passed_over": "passed over",
}
JUDGED: tuple[Status, ...] = ("defects", "none_found")
NOT_JUDGED: tuple[Status, ...] = ("no_insulator", *get_args(Obstacle))  # Searched in vain.
NOT_INSPECTED: tuple[Status, ...] = ("unreadable", "too_large", "waiting")  # `passed_over` counts as no photo.

_INSULATOR_NAMES = ("insulator", "insulators", "insulator string", "绝缘子", "绝缘子串")
# The plainest first. The shipped weights call a missing disc `broken`, and CPLID calls it `defect`.
_MISSING_DISC_NAMES = (
    *("missing disc", "missing disk", "missing cap", "missing", "self explosion", "self blast", "自爆", "缺失"),
    *("broken", "defect"),
)
MISSING_DISC = "missing-disc"  # For a model with none of those.


@dataclass(frozen=True)
class Settings:
    """Everything that a result depends on, besides its photo."""

    model_sha256: str
    conf: float
    tile_size: int | None
    defect_classes: list[str]
    close_look: bool = True
    reader_sha256: str | None = None  # Of the string reader's weights. None if strings are not read disc by disc.


@dataclass(frozen=True)
class Detection:
    """An insulator or a defect that the model found. The box is in pixels of the upright photo."""

    name: str  # Its class.
    confidence: float
    box: Rect
    insulator: int | None = None  # Of a defect: the one that it lies on. A photo's insulators count from 1.
    crop: str | None = None  # Of a defect in a report: its picture, relative to the report.
    obstacle: Obstacle | None = None  # Of an insulator: why it could not be judged.
    axis: tuple[int, ...] | None = None  # Of an insulator that was read: x and y of its first disc, then of its last.
    discs: int | None = None  # Of an insulator, with the missing ones. None unless it is in view from end to end.
    counted_from: End | None = None  # With `discs`: the end at which disc 1 is.
    disc: int | None = None  # Of a defect on an insulator that has `discs`. Of a run of missing discs, the first.


@dataclass(frozen=True)
class PhotoResult:
    """One photo. Only the status `none_found` means that it was judged and showed no defect."""

    photo: str  # Its name. In a report, its path under the folder of photos.
    status: Status
    camera: Camera = field(default_factory=Camera)
    problem: str | None = None  # Why the photo was not searched. If so, all that follows is empty.
    sha256: str | None = None
    width: int | None = None
    height: int | None = None
    preview: str | None = None  # In a report: its picture, relative to the report.
    insulators: list[Detection] = field(default_factory=list)  # The most confident first.
    defects: list[Detection] = field(default_factory=list)


def is_insulator_name(name: str) -> bool:
    return name_key(name) in _INSULATOR_NAMES


def missing_disc_class(classes: Iterable[str]) -> str:
    """The class under which the string reader reports a missing disc."""
    spelled = {name_key(name).replace("-", " ").replace("_", " "): name for name in classes}
    return next((spelled[name] for name in _MISSING_DISC_NAMES if name in spelled), MISSING_DISC)


def insulator_classes(classes: Iterable[str], defect_classes: Sequence[str]) -> list[str]:
    """Those of a model's classes that are called so, or else all that are no defects."""
    others = [name for name in dict.fromkeys(classes) if name not in defect_classes]
    return [name for name in others if is_insulator_name(name)] or others
