"""What is wrong with a YAML, in which row, and what to write instead. A row is offered only once it has been run."""

import difflib
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from torch import Tensor
from ultralytics.nn import tasks

from insulator_plugins.errors import InsulatorError
from insulator_plugins.ultralytics.building.row_names import ROW_NAMES, is_stock_name, is_user_name, our_name, plain
from insulator_plugins.ultralytics.building.yaml_text import line
from insulator_plugins.zoo.specs import HEAD_ROWS

Run = Callable[[list[Any]], tuple[Any, Any]]  # from a row, in the wrong one's place, to its layer and its output

UNKNOWN_WIDTH = (
    "Ultralytics assumes that a module which it does not know keeps its input's channels. If one here changes them, "
    "name it with its Python module, as in my_blocks.Name, and its channels are found by running it"
)
_FAILED = object()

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
    _, repeats, name, _ = row
    if not isinstance(repeats, int):
        raise InsulatorError(f"`repeats` is {repeats!r}, which is not a whole number")
    if our_name(name) in HEAD_ROWS and index < len(model["backbone"] + model["head"]) - 1:
        raise InsulatorError("a head must be the last row")
    for source in sources_of(row) or [[]]:
        if not isinstance(source, int) or not (source == -1 or -index <= source < index):
            raise InsulatorError(f"`from` is {source!r}, which is not an earlier row")


def check_module(row: list[Any], model: dict[str, Any], run: Run) -> None:
    _, _, name, arguments = row
    if not (is_stock_name(name) or our_name(name) or is_user_name(name)):
        raise InsulatorError(
            f"there is no module {name!r}. If it is your own, put it in a file such as my_blocks.py in the working "
            f"folder, and name it my_blocks.{name}{_cure_for_name(row, run)}"
        )
    if name in ("Detect", "Segment") and any(one == "anchors" or isinstance(one, list) for one in arguments):
        raise InsulatorError(f"Ultralytics' {name} has no anchors{_cure_for_anchors(row, model, run)}")


def cure_for_stock_row(row: list[Any], x: Any, run: Run, error: Exception) -> str:
    """The host fills channels in, and scales them, only for the modules that it knows."""
    if not isinstance(error, RuntimeError | TypeError):
        return ""
    if isinstance(x, Tensor):
        channels, arguments = x.shape[1], row[3]
        restated = [channels if type(one) is int and one == arguments[0] else one for one in arguments]
        for attempt in ([*row[:3], restated], [*row[:3], [channels, *arguments]]):
            output = _output(attempt, run)
            if isinstance(output, Tensor) and output.shape[1] == channels:
                return f"It gets its arguments unscaled, and its input has {channels} channels. Write {line(attempt)}"
    return "Check its arguments, its `from`, and the sizes and channels of those rows"


@contextmanager
def naming_the_row(model: dict[str, Any], index: int, cure: Callable[[Exception], str] | None = None) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        row = (model["backbone"] + model["head"])[index]
        cause = f"{str(error).rstrip('.')}. {advice}" if cure and (advice := cure(error)) else error
        raise InsulatorError(f"{model.get('yaml_file', 'model')}, row {index} {row}: {cause}") from error


def _cure_for_name(row: list[Any], run: Run) -> str:
    source, repeats, name, arguments = row
    for block, pattern in _TIMM_SPELLINGS.items():
        if re.fullmatch(f"({pattern})(attention|block|layer|module)?", plain(name)):
            return _offer(". For timm's block, write ", [[source, repeats, "TimmAttention", [block]]], run)
    if "bifpn" in plain(name) and plain(name) != "bifpn":
        fusions: list[list[Any]] = [[source, 1, fusion, []] for fusion in ("BiFPN_Concat", "BiFPN_Add")]
        return _offer(". For a weighted fusion, write ", fusions, run)
    layers = [key for key, value in vars(tasks).items() if isinstance(value, type)]
    known = {plain(key): key for key in (*layers, *ROW_NAMES)} | {"upsample": "nn.Upsample"}
    gates = [plain(gate) for gate in ("ECA", "scSE", "SimAM") if plain(name).startswith(plain(gate))]
    if close := gates or difflib.get_close_matches(plain(name), known, n=1, cutoff=0.7):
        meant = known[close[0]]
        return _offer(f". Or did you mean {meant}? Write ", [[source, repeats, meant, [] if gates else arguments]], run)
    return ""


def _cure_for_anchors(row: list[Any], model: dict[str, Any], run: Run) -> str:
    source, repeats, name, arguments = row
    others = [one for one in arguments if one != "anchors" and not isinstance(one, list)]
    cure = _offer(". Write ", [[source, repeats, name, others]], run)
    given = [one for one in (*arguments, model.get("anchors")) if isinstance(one, list)]
    for anchors in (*given, "auto") if cure and name == "Detect" else ():
        if head := _offer(", or for YOLOv5's head ", [[source, 1, "YOLOv5Detect", ["nc", {"anchors": anchors}]]], run):
            return cure + head
    return cure


def _offer(words: str, rows: list[list[Any]], run: Run) -> str:
    """`words` and those of the rows that work, or nothing if none does."""
    lines = [line(row) for row in rows if _output(row, run) is not _FAILED]
    return words + " or ".join(lines) if lines else ""


def _output(row: list[Any], run: Run) -> Any:
    try:
        return run(row)[1]
    except Exception:
        return _FAILED
