"""Guards the commands that hand a user's model path to the host."""

from pathlib import Path

from ultralytics.utils.checks import check_yolov5u_filename

from insulator_plugins.errors import InsulatorError
from insulator_plugins.zoo.weights import stored_at


def check_weights_path(weights: Path) -> None:
    """Refuses the paths for which the host would quietly run another model, downloaded or untrained."""
    if not stored_at(weights).exists():
        raise InsulatorError(f"There is no model at {weights}.")
    if weights.suffix.lower() in (".yaml", ".yml"):
        raise InsulatorError(f"{weights} describes an untrained model. Give a checkpoint or an export.")
    rewritten = check_yolov5u_filename(str(weights).replace("'", ""), verbose=False)
    if rewritten != str(weights):
        raise InsulatorError(f"Ultralytics would take {weights} for {rewritten}. Rename or move the model.")
