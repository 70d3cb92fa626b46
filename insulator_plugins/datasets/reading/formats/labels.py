"""What a label file says about one photo, and the checks on single values that all formats share."""

import math
import reprlib
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from insulator_plugins.datasets.samples import Box

MAX_MEGABYTES = {".json": 200, ".xml": 16, ".txt": 16}
MAX_OTHER_MEGABYTES = 1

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
    unreadable: bool = False

    @contextmanager
    def reading(self, item: str) -> Iterator[None]:
        """Records a fault in one item and goes on, so that one run finds them all."""
        try:
            yield
        except MALFORMED as error:
            self.faults.append(f"{item}: {explain(error)}")

    def add(self, name: Any, points: Iterable[Iterable[Any]]) -> None:
        """Adds the box around `points`, whichever corners or outline they are."""
        pairs = [[number(value) for value in point] for point in points]
        if len(pairs) < 2 or any(len(pair) != 2 for pair in pairs):
            raise ValueError("needs at least two points, each with an x and a y")
        xs, ys = zip(*pairs, strict=True)
        self.boxes.append(Box(class_name(name), min(xs), min(ys), max(xs), max(ys)))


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


def read_bytes(path: Path) -> bytes:
    limit = MAX_MEGABYTES.get(path.suffix.lower(), MAX_OTHER_MEGABYTES)
    if path.stat().st_size > limit * 10**6:
        raise ValueError(f"is larger than {limit} MB")
    return path.read_bytes()


def read_lines(path: Path) -> list[str]:
    return [line.strip() for line in read_bytes(path).decode("utf-8-sig").rstrip().splitlines()]


def number(value: Any) -> float:
    try:
        if math.isfinite(float(value)):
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
