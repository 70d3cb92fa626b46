"""A finding is a box on a photo, as the model drew it or a reviewer left it."""

import base64
import hashlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, get_args

from insulator_plugins.files import Json
from insulator_plugins.imaging.rectangles import Rect
from insulator_plugins.inference.results import End, PhotoResult

Verdict = Literal["unreviewed", "confirmed", "rejected"]
VERDICTS = get_args(Verdict)
SEVERITIES = ("low", "medium", "high", "critical")


@dataclass(frozen=True, eq=False)  # Hashed by identity, so that what is derived from findings is cheap to cache.
class Finding:
    """A defect, or an insulator. The box is in pixels of the upright photo."""

    id: str
    photo: str
    name: str  # Its class.
    box: Rect
    confidence: float | None = None  # None if a reviewer drew it.
    crop: str | None = None
    insulator: int | None = None  # The one that this is, or that it lies on. A photo's insulators count from 1.
    obstacle: str | None = None
    verdict: Verdict = "unreviewed"
    severity: str | None = None
    note: str = ""
    repair: str | None = None  # Set once a reviewer has acted on its repair. Until then, triangulation decides.
    disc: int | None = None  # Of a defect: its place in its string, from 1.
    discs: int | None = None  # Of a string, and of each defect on it: how many it has, with the missing ones,
    counted_from: End | None = None  # and the end at which disc 1 is.

    @classmethod
    def from_json(cls, stored: Json) -> "Finding":
        return replace(cls(**stored), box=Rect(*stored["box"]))


def model_findings(result: PhotoResult) -> Iterator[Finding]:
    """An id comes from what was found where, so a verdict can never pass to another finding."""
    numbered = [(found, number) for number, found in enumerate(result.insulators, 1)]
    on_insulators = [(found, found.insulator) for found in result.defects]
    repeats: Counter[tuple[str, Rect]] = Counter()
    for found, number in on_insulators + numbered:
        repeats[found.name, found.box] += 1
        id = make_id("D", result.photo, result.sha256, found.name, *found.box, repeats[found.name, found.box])
        finding = Finding(id, result.photo, found.name, found.box, found.confidence, found.crop, number, found.obstacle)
        string = found if number is None else result.insulators[number - 1]
        yield replace(finding, disc=found.disc, discs=string.discs, counted_from=string.counted_from)


def make_id(prefix: str, *parts: object) -> str:
    """Short enough to read aloud, and without 0, 1 and 8, which look like letters."""
    digest = hashlib.sha256("\n".join(map(str, parts)).encode()).digest()
    return f"{prefix}-{base64.b32encode(digest[:5]).decode()}"
