"""What a label file says about one photo, and the checks on single values that all formats share."""

import math
import reprlib
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from insulator_plugins.datasets.samples import Box, Polygon
from insulator_plugins.spelling import name_key

CLASS_COLUMNS = ("class", "label", "classname", "labelname", "category", "name")  # The likeliest first.

# What reading raises when a file is not what its format says.
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, SyntaxError, RecursionError, OSError)


@dataclass
class Labels:
    """One file's word on one photo, not yet checked against that photo."""

    file: Path
    photo_name: str = ""  # As the file gives it. Often stale, so the file's own name counts for more.
    size: tuple[float, float] | None = None
    boxes: list[Box] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)  # One for each box that could not be read.
    in_fractions: bool = False  # Of the photo's sides, instead of pixels.
    one_of_many: bool = False  # The file covers many photos, so only `photo_name` tells which.
    split: str = ""  # As the file states it.
    unreadable: bool = False
    _box_of_group: dict[tuple[str, str], int] = field(default_factory=dict, repr=False)

    @contextmanager
    def reading(self, item: str) -> Iterator[None]:
        """Records a fault in one item and goes on, so that one run finds them all."""
        try:
            yield
        except MALFORMED as error:
            self.faults.append(f"{item}: {explain(error)}")

    def add(self, name: Any, points: Any, *, outline: Iterable[Any] = (), group: str | None = None) -> None:
        """Adds the box around `points`, which are two corners or an outline.

        `outline` holds polygons that the file gives besides. Shapes of one class and `group` are one object.
        """
        box = Box.around(class_name(name), [_polygon(points)])
        if parts := [_polygon(part) for part in outline]:
            box = box._replace(outline=Box.around(box.name, parts).outline or box.outline)
        index = len(self.boxes)
        if group is not None:
            index = self._box_of_group.setdefault((name_key(box.name), group), index)
        if index == len(self.boxes):
            self.boxes.append(box)
        else:
            parts = [part for each in (self.boxes[index], box) for part in each.outline or [each.corners]]
            self.boxes[index] = Box.around(box.name, parts)


def _polygon(points: Iterable[Iterable[Any]]) -> Polygon:
    pairs = [[number(value) for value in point] for point in points]
    if len(pairs) < 2 or any(len(pair) != 2 for pair in pairs):
        raise ValueError("needs at least two points, each with an x and a y")
    return tuple((x, y) for x, y in pairs)


def explain(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"{error} is missing"
    if isinstance(error, UnicodeDecodeError):
        return "is not UTF-8 text; save it as UTF-8"
    if isinstance(error, RecursionError):
        return "is nested too deeply"
    if isinstance(error, TypeError | AttributeError | IndexError):
        return f"has a value of the wrong kind ({error})"
    return str(error)


def number(value: Any) -> float:
    try:
        if math.isfinite(float(value)) and not isinstance(value, bool):
            return float(value)
    except (TypeError, ValueError, OverflowError):
        pass
    raise ValueError(f"{reprlib.repr(value)} is not a number")


def stated_size(width: Any, height: Any) -> tuple[float, float] | None:
    """The photo's size as a label file states it. Tools write 0 or nothing when they do not know."""
    try:
        size = number(width or 0), number(height or 0)
    except ValueError as error:
        raise ValueError(f"the photo's size: {error}") from error
    return size if all(size) else None


def class_name(value: Any) -> str:
    if not isinstance(value, str | int) or not str(value).strip():
        raise ValueError("a class name is missing")
    name = " ".join(unicodedata.normalize("NFC", str(value)).split())
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        raise ValueError(f"the class name {name!r} holds a control character")
    return name
