"""A box on a photo, as the model drew it or a reviewer left it."""

import base64
import hashlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, get_args

from insulator_plugins.imaging.rectangles import Rect
from insulator_plugins.inspection.report.results import Json, Result

Verdict = Literal["unreviewed", "confirmed", "rejected"]
VERDICTS = get_args(Verdict)
SEVERITIES = ("low", "medium", "high", "critical")


@dataclass(frozen=True, eq=False)  # Hashed by identity, so that what is derived from marks is cheap to cache.
class Mark:
    id: str
    photo: str
    name: str
    box: Rect
    confidence: float | None = None  # None if a reviewer drew it.
    crop: str | None = None
    insulator: int | None = None  # The number of the insulator that this is, or that it lies on.
    obstacle: str | None = None
    verdict: Verdict = "unreviewed"
    severity: str | None = None
    note: str = ""
    repair: str | None = None  # Set once a reviewer has acted on its repair. Until then, rays decide.

    @classmethod
    def from_json(cls, stored: Json) -> "Mark":
        return replace(cls(**stored), box=Rect(*stored["box"]))


def model_marks(result: Result) -> Iterator[Mark]:
    """An id comes from what was found where, so a verdict can never pass to another finding."""
    numbered = [(found, number) for number, found in enumerate(result.insulators, 1)]
    on_insulators = [(found, None if found.insulator is None else found.insulator + 1) for found in result.defects]
    repeats: Counter[tuple[str, Rect]] = Counter()
    for found, number in on_insulators + numbered:
        repeats[found.name, found.box] += 1
        id = make_id("D", result.photo, result.sha256, found.name, *found.box, repeats[found.name, found.box])
        yield Mark(id, result.photo, found.name, found.box, found.confidence, found.crop, number, found.obstacle)


def make_id(prefix: str, *parts: object) -> str:
    """Short enough to read aloud, and without 0, 1 and 8, which look like letters."""
    digest = hashlib.sha256("\n".join(map(str, parts)).encode()).digest()
    return f"{prefix}-{base64.b32encode(digest[:5]).decode()}"
