"""A finding is a box on a photo, as the model drew it or a reviewer left it. An assessment is of a repair."""

import base64
import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, get_args

from insulator_plugins.files import Json
from insulator_plugins.imaging.rectangles import Rect
from insulator_plugins.inference.results import End, PhotoResult
from insulator_plugins.spelling import name_key

Verdict = Literal["unreviewed", "confirmed", "rejected"]
VERDICTS = get_args(Verdict)
SEVERITIES = ("low", "medium", "high", "critical")
TEXTS = ("note", "circuit", "phase", "action")  # What a reviewer can write on a repair.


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
    severity: str | None = None  # Version 1 of the journal kept a repair's severity and note on its views.
    note: str = ""
    repair: str | None = None  # Set once a reviewer has acted on its repair. Until then, triangulation decides.
    disc: int | None = None  # Of a defect: its place in its string, from 1.
    discs: int | None = None  # Of a string, and of each defect on it: how many it has, with the missing ones,
    counted_from: End | None = None  # and the end at which disc 1 is.

    @classmethod
    def from_json(cls, stored: Json) -> "Finding":
        """Raises ValueError, naming the field, for what cannot be understood."""
        finding = cls(**_checked(cls, stored, texts=("id", "photo", "name", "note")))
        if not isinstance(box := stored["box"], list | tuple) or [type(edge) for edge in box] != [int] * 4:
            raise ValueError(f"box is {box!r}, and must be four whole numbers")
        return replace(finding, box=Rect(*box))


@dataclass(frozen=True)
class Assessment:
    """What a reviewer has said of a repair. It stays with the repair, whichever views come and go."""

    confirmed: bool = False
    severity: str | None = None
    note: str = ""
    circuit: str = ""
    phase: str = ""
    action: str = ""
    rejected_with: tuple[str, ...] = ()  # The ids of the views that it had when it was last rejected as a whole.

    @classmethod
    def from_json(cls, stored: Json) -> "Assessment":
        """Raises ValueError, naming the field, for what cannot be understood."""
        assessment = cls(**_checked(cls, stored, texts=TEXTS))
        if not isinstance(assessment.confirmed, bool):
            raise ValueError(f"confirmed is {assessment.confirmed!r}, and must be true or false")
        return replace(assessment, rejected_with=tuple(map(str, assessment.rejected_with)))

    @classmethod
    def joined(cls, parts: Sequence["Assessment"]) -> "Assessment":
        """Of several repairs that become one: the highest severity, and all that was written."""
        texts = {name: dict.fromkeys(filter(None, (getattr(part, name) for part in parts))) for name in TEXTS}
        joined: Json = {name: ("\n" if name == "note" else "; ").join(own) for name, own in texts.items()}
        severity = max((part.severity for part in parts if part.severity), key=SEVERITIES.index, default=None)
        return cls(any(part.confirmed for part in parts), severity, **joined)


def one_of(field: str, value: Any, allowed: Sequence[str]) -> str:
    """The allowed word that `value` is, in any letter case."""
    if not isinstance(value, str) or name_key(value) not in allowed:
        raise ValueError(f"{field} is {value!r}, and must be one of {', '.join(allowed)}")
    return name_key(value)


def _checked(kind: Any, stored: Json, texts: Sequence[str]) -> Json:
    """People edit the journal by hand, and a value that is not understood must not pass for no value."""
    if unknown := stored.keys() - {field.name for field in fields(kind)}:
        raise ValueError(f"{min(unknown)!r} is unknown")
    for name in texts:
        if not isinstance(stored.get(name, ""), str):
            raise ValueError(f"{name} is {stored[name]!r}, and must be text")
    words = {"verdict": VERDICTS} | ({"severity": SEVERITIES} if stored.get("severity") else {})
    return stored | {name: one_of(name, stored[name], allowed) for name, allowed in words.items() if name in stored}


def model_findings(result: PhotoResult, origin: tuple[str, str | None]) -> Iterator[Finding]:
    """An id comes from what was found where, so a verdict can never pass to another finding.

    `origin` is the photo's name and checksum when it was inspected.
    """
    numbered = [(found, number) for number, found in enumerate(result.insulators, 1)]
    on_insulators = [(found, found.insulator) for found in result.defects]
    repeats: Counter[tuple[str, Rect]] = Counter()
    for found, number in on_insulators + numbered:
        repeats[found.name, found.box] += 1
        id = make_id("D", *origin, found.name, *found.box, repeats[found.name, found.box])
        finding = Finding(id, result.photo, found.name, found.box, found.confidence, found.crop, number, found.obstacle)
        string = found if number is None else result.insulators[number - 1]
        yield replace(finding, disc=found.disc, discs=string.discs, counted_from=string.counted_from)


def make_id(prefix: str, *parts: object) -> str:
    """Short enough to read aloud, and without 0, 1 and 8, which look like letters."""
    digest = hashlib.sha256("\n".join(map(str, parts)).encode()).digest()
    return f"{prefix}-{base64.b32encode(digest[:5]).decode()}"
