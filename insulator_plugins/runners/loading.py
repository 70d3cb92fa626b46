"""From the model path that a user gives to the host's model, or to a plain error."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from ultralytics import YOLO
from ultralytics.utils.checks import check_yolov5u_filename

from insulator_plugins.errors import InsulatorError
from insulator_plugins.ultralytics import checkpoints
from insulator_plugins.zoo import safetensors
from insulator_plugins.zoo.weights import stored_at


def load_yolo(weights: Path) -> YOLO:
    """Also takes our safetensors form, in which an earlier release's weights are at hand."""
    _check_path(weights)
    with plain_errors(weights):
        if weights.suffix != ".safetensors":
            return YOLO(weights)
        with TemporaryDirectory() as scratch:
            checkpoints.write(safetensors.read(weights), Path(scratch, "model.pt"))
            return YOLO(Path(scratch, "model.pt"))


@contextmanager
def plain_errors(weights: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Each runtime has errors of its own.
        raise InsulatorError(f"Ultralytics cannot run {weights}: {error}") from error


def _check_path(weights: Path) -> None:
    """Refuses the paths for which the host would quietly run another model, downloaded or untrained."""
    if not stored_at(weights).exists():
        raise InsulatorError(f"There is no model at {weights}.")
    if weights.suffix.lower() in (".yaml", ".yml"):
        raise InsulatorError(f"{weights} describes an untrained model. Give a checkpoint or an export.")
    rewritten = check_yolov5u_filename(str(weights).replace("'", ""), verbose=False)
    if rewritten != str(weights):
        raise InsulatorError(f"Ultralytics would take {weights} for {rewritten}. Rename or move the model.")
