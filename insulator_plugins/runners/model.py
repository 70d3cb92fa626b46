"""What an inspection needs from a detector, whichever library runs it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from PIL import Image

from insulator_plugins.errors import InsulatorError
from insulator_plugins.imaging.detections import Detections
from insulator_plugins.spelling import name_key

_INSULATOR_NAMES = ("insulator", "insulators", "insulator string", "绝缘子", "绝缘子串")


@dataclass(frozen=True)
class Model:
    name: str
    sha256: str  # Tells its results from another model's.
    classes: Sequence[str]
    input_size: int  # The longest side that it was trained on.
    # Takes pictures, the longest side to scale them to, and the lowest confidence. Boxes are in each picture's pixels.
    detect: Callable[[Sequence[Image.Image], int, float], list[Detections]]
    limits: str | None = None  # A sentence.
    is_resizable: bool = True  # If not, it looks at `input_size` whatever size is asked for.
    lowest_conf: float = 0  # An export with NMS inside gives nothing below its own threshold.
    runtime: str = ""  # What runs it, for users to read.

    def defect_classes(self, wanted: Sequence[str] = ()) -> list[str]:
        """The `wanted` classes in the model's spelling, or else all but the insulators."""
        listing = f"{self.name} has these classes: {', '.join(map(repr, self.classes))}."
        if unknown := [name for name in wanted if name_key(name) not in map(name_key, self.classes)]:
            raise InsulatorError(f"There is no class {unknown[0]!r}. {listing}")
        if wanted:
            return [name for name in self.classes if name_key(name) in map(name_key, wanted)]
        if defects := [name for name in self.classes if name_key(name) not in _INSULATOR_NAMES]:
            return defects
        raise InsulatorError(f"No class seems to be a defect. Name one with --defect. {listing}")

    def insulator_classes(self, defects: Sequence[str]) -> list[str]:
        """The classes that are called so, or else all but the `defects`."""
        others = [name for name in self.classes if name not in defects]
        return [name for name in others if name_key(name) in _INSULATOR_NAMES] or others
