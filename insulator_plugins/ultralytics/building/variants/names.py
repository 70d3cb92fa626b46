"""What a variant's name asks for."""

import difflib
import re
from pathlib import Path
from typing import NamedTuple

from insulator_plugins.errors import InsulatorError

SCALES = "nsmlx"
FAMILIES = dict.fromkeys(("yolov5", "yolov8", "yolov10", "yolo11", "yolo12", "yolo26"), SCALES) | {"yolov10": "nsmblx"}
BACKBONES = {
    "mnv1": "a MobileNetV1 backbone: half width at scale n, and otherwise full width with ImageNet weights",
    "mnv2": "a MobileNetV2 backbone with ImageNet weights",
}
WORDS = {
    "p2": "a P2 level at stride 4 in the neck and the head, for small objects",
    "eca": "ECA at the end of each backbone stage that feeds the neck",
    "se": "squeeze-and-excitation, in the same places",
    "cbam": "CBAM, in the same places",
    "ca": "coordinate attention, in the same places",
    "simam": "SimAM, in the same places",
    "scse": "scSE on the neck's inputs and after its upsamplings",
    "bifpn": "weighted fusion in the neck, with BiFPN's skip across each middle level",
    "dw": "depthwise-separable convolutions in the neck",
    **BACKBONES,
}
SUFFIXES = ("seg", "obb", "pose", "p6")  # the host's own

_NAME = re.compile(r"(?P<family>yolov?\d+)(?P<scale>[a-tv-z]?)(?P<u>u?)(?P<parts>[-_+][-+\w]*)\.ya?ml", re.IGNORECASE)
_LONG_WORDS = [word for word in WORDS if len(word) > 2]  # a short one is close to too much, as `se` is to `seg`


class Variant(NamedTuple):
    family: str
    scale: str  # empty if the name has none
    suffix: str  # such as `-seg`
    words: frozenset[str]

    @staticmethod
    def is_meant(file: str) -> bool:
        """Whether a name that no file has was meant as a variant's, even if it is misspelt."""
        match = _NAME.fullmatch(str(Path(file)))
        parts = _parts(match) if match else []
        return any(part in WORDS or difflib.get_close_matches(part, _LONG_WORDS, cutoff=0.75) for part in parts)

    @classmethod
    def parse(cls, file: str) -> "Variant":
        match = _NAME.fullmatch(str(Path(file)))
        if match is None:
            raise _no_such(file, "a variant is named like yolo11s_eca_bifpn.yaml")
        family, scale, parts = match["family"].lower(), match["scale"].lower(), _parts(match)
        if family not in FAMILIES or scale not in FAMILIES[family] or (match["u"] and family != "yolov5"):
            raise _no_such(file, f"variants start with one of {', '.join(FAMILIES)}, and a scale: {', '.join(SCALES)}")
        for part in parts:
            if part not in WORDS and part not in SUFFIXES:
                raise _no_such(file, f"{part!r} is none of a variant's words: {', '.join([*WORDS, *SUFFIXES])}")
        words = frozenset(parts) & WORDS.keys()
        if len(words & BACKBONES.keys()) > 1:
            raise _no_such(file, "a variant has one backbone")
        if "p2" in words and "seg" in parts:
            raise _no_such(file, "p2 does not go with -seg: Ultralytics scores masks at a quarter of the image's size")
        if family == "yolov5" and not match["u"] and words <= {"eca", "bifpn"}:  # the shipped models' words
            raise _no_such(
                file,
                "such a name is kept for the paper's YOLOv5, which `insulator models` lists. For Ultralytics' YOLOv5u, "
                f"write yolov5{scale}u{match['parts']}.yaml",
            )
        return cls(family, scale, "".join(f"-{suffix}" for suffix in SUFFIXES if suffix in parts), frozenset(words))


def _parts(match: re.Match[str]) -> list[str]:
    return re.split(r"[-_+]", match["parts"].lower())[1:]


def _no_such(file: str, reason: str) -> InsulatorError:
    return InsulatorError(f"there is no file {file}, and {reason}")
