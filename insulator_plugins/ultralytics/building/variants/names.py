"""What a variant's name asks for."""

import difflib
import re
from pathlib import Path
from typing import NamedTuple

from insulator_plugins.errors import InsulatorError

FAMILIES = ("yolov8", "yolo11", "yolo26")
SCALES = "nsmlx"
TRUNKS = {
    "mnv1": "a MobileNetV1 trunk: half width at scale n, and otherwise full width with ImageNet weights",
    "mnv2": "a MobileNetV2 trunk with ImageNet weights",
}
WORDS = {
    "eca": "ECA at the end of each backbone stage that feeds the neck",
    "scse": "scSE on the neck's inputs and after its upsamplings",
    "bifpn": "weighted fusion in the neck, with BiFPN's skip across each middle level",
    "dw": "depthwise-separable convolutions in the neck",
    **TRUNKS,
}
SUFFIXES = ("seg", "obb", "pose", "p2", "p6")  # the host's own

_NAME = re.compile(r"(?P<family>yolov?\d+)(?P<scale>[a-z]?)(?P<parts>[-_+][-+\w]*)\.ya?ml", re.IGNORECASE)


class Variant(NamedTuple):
    family: str
    scale: str  # empty if the name has none
    suffix: str  # such as `-seg`
    words: frozenset[str]

    @staticmethod
    def is_meant(file: str) -> bool:
        """Whether a name that no file has was meant as a variant's, even if it is misspelt."""
        match = _NAME.fullmatch(str(Path(file)))
        return match is not None and any(difflib.get_close_matches(part, WORDS, cutoff=0.75) for part in _parts(match))

    @classmethod
    def parse(cls, file: str) -> "Variant":
        match = _NAME.fullmatch(str(Path(file)))
        if match is None:
            raise _no_such(file, "a variant is named like yolo11s_eca_bifpn.yaml")
        family, scale, parts = match["family"].lower(), match["scale"].lower(), _parts(match)
        if family not in FAMILIES or scale not in SCALES:
            raise _no_such(file, f"variants start with one of {', '.join(FAMILIES)}, and a scale: {', '.join(SCALES)}")
        for part in parts:
            if part not in WORDS and part not in SUFFIXES:
                raise _no_such(file, f"{part!r} is none of a variant's words: {', '.join([*WORDS, *SUFFIXES])}")
        words = frozenset(parts) & WORDS.keys()
        if len(words & TRUNKS.keys()) > 1:
            raise _no_such(file, "a variant has one trunk")
        return cls(family, scale, "".join(f"-{suffix}" for suffix in SUFFIXES if suffix in parts), frozenset(words))


def _parts(match: re.Match[str]) -> list[str]:
    return re.split(r"[-_+]", match["parts"].lower())[1:]


def _no_such(file: str, reason: str) -> InsulatorError:
    return InsulatorError(f"there is no file {file}, and {reason}")
