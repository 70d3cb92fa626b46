"""What is wrong with a YAML, in which row, and what to write instead."""

import difflib
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ultralytics.nn import tasks

from insulator_plugins.errors import InsulatorError
from insulator_plugins.ultralytics.building.row_names import ROW_NAMES, is_stock_name, our_name, plain
from insulator_plugins.ultralytics.building.yaml_text import line
from insulator_plugins.zoo.specs import HEAD_ROWS

# What public YAMLs call timm's blocks. They do not build: each author's version has other arguments.
_TIMM_SPELLINGS = {
    "se": "se|selayer|senet|squeezeexcit(e|ation)",
    "ese": "ese|effectivese",
    "cbam": "cbam",
    "gc": "gc|globalcontext",
    "sk": "sk|selectivekernel",
    "coord": "ca|coord(att|attn|inate)?",
}


def sources_of(row: Sequence[Any]) -> list[Any]:
    return row[0] if isinstance(row[0], list) else [row[0]]


def check_model(model: dict[str, Any]) -> None:
    file = model.get("yaml_file", "model")
    for section in ("backbone", "head"):
        if not isinstance(model.get(section), list):
            raise InsulatorError(f"{file}: `{section}` must be a list of rows")
    if model.get("scales") and model.get("scale") and model["scale"] not in model["scales"]:
        raise InsulatorError(
            f"{file}: its name asks for scale {model['scale']}, and `scales` has {', '.join(model['scales'])}. "
            "Rename the file, or add that scale"
        )


def check_row(row: Any, index: int, model: dict[str, Any]) -> None:
    if not (isinstance(row, list) and len(row) == 4 and isinstance(row[2], str) and isinstance(row[3], list)):
        raise InsulatorError("a row is [from, repeats, module, [arguments]]")
    _, repeats, name, arguments = row
    if not (is_stock_name(name) or our_name(name)):
        raise InsulatorError(f"there is no module {name!r}{_cure_for_name(row)}")
    if not isinstance(repeats, int):
        raise InsulatorError(f"`repeats` is {repeats!r}, which is not a whole number")
    if our_name(name) in HEAD_ROWS and index < len(model["backbone"] + model["head"]) - 1:
        raise InsulatorError("a head must be the last row")
    for source in sources_of(row) or [[]]:
        if not isinstance(source, int) or not (source == -1 or -index <= source < index):
            raise InsulatorError(f"`from` is {source!r}, which is not an earlier row")
    if name in ("Detect", "Segment") and any(one == "anchors" or isinstance(one, list) for one in arguments):
        raise InsulatorError(_cure_for_anchors(row, model))


@contextmanager
def naming_the_row(model: dict[str, Any], index: int, cure: str = "") -> Iterator[None]:
    try:
        yield
    except Exception as error:
        row = (model["backbone"] + model["head"])[index]
        cause = f"{str(error).rstrip('.')}. {cure}" if cure else error
        raise InsulatorError(f"{model.get('yaml_file', 'model')}, row {index} {row}: {cause}") from error


def _cure_for_name(row: list[Any]) -> str:
    source, repeats, name, arguments = row
    for block, pattern in _TIMM_SPELLINGS.items():
        if re.fullmatch(f"({pattern})(attention|block|layer|module)?", plain(name)):
            return f"; for timm's block, write {line([source, repeats, 'TimmAttention', [block]])}"
    if "bifpn" in plain(name) and plain(name) != "bifpn":
        fusions = " or ".join(line([source, 1, fusion, []]) for fusion in ("BiFPN_Concat", "BiFPN_Add"))
        return f"; for a weighted fusion, write {fusions}"
    layers = [key for key, value in vars(tasks).items() if isinstance(value, type)]
    known = {plain(key): key for key in (*layers, *ROW_NAMES)} | {"upsample": "nn.Upsample"}
    gates = [plain(gate) for gate in ("ECA", "scSE") if plain(name).startswith(plain(gate))]
    if close := gates or difflib.get_close_matches(plain(name), known, n=1, cutoff=0.7):
        meant = known[close[0]]
        return f"; did you mean {meant}? Write {line([source, repeats, meant, [] if gates else arguments])}"
    return f". If it is your own, set ultralytics.nn.tasks.{name} to its class before you build the model"


def _cure_for_anchors(row: list[Any], model: dict[str, Any]) -> str:
    source, repeats, name, arguments = row
    others = [one for one in arguments if one != "anchors" and not isinstance(one, list)]
    cure = f"Ultralytics' {name} has no anchors. Write {line([source, repeats, name, others])}"
    if name != "Detect":
        return cure
    given = next((one for one in (*arguments, model.get("anchors")) if isinstance(one, list)), "auto")
    return f"{cure}, or for YOLOv5's head {line([source, 1, 'YOLOv5Detect', ['nc', {'anchors': given}]])}"
