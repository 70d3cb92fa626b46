"""Any Ultralytics detector or export, as the model of an inspection."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image
from ultralytics import YOLO
from ultralytics.utils.checks import check_yolov5u_filename

from insulator_plugins.errors import InsulatorError
from insulator_plugins.inspection.checksum import sha256
from insulator_plugins.inspection.model import Model, Prediction

_QUIETLY = {"verbose": False, "save": False}


def load_model(weights: Path) -> Model:
    _check_path(weights)
    try:
        yolo = YOLO(weights)
        # An export is only loaded, and tells its classes and size, on first use.
        (trial,) = yolo.predict(Image.new("RGB", (64, 64)), **_QUIETLY)
    except Exception as error:  # Each runtime has errors of its own.
        raise InsulatorError(f"Ultralytics cannot run {weights}: {error}") from error
    if trial.boxes is None:
        raise InsulatorError(f"{weights} does not find upright boxes: its task is {yolo.task!r}.")
    # Left alone, the host would run a dynamic export at 640 pixels, whatever it was made for.
    imgsz = getattr(yolo.predictor.model, "imgsz", None) or yolo.predictor.imgsz

    def detect(picture: Image.Image, conf: float) -> Iterator[Prediction]:
        (result,) = yolo.predict(picture, conf=conf, imgsz=imgsz, **_QUIETLY)
        for *edges, confidence, number in result.boxes.data.tolist():
            yield result.names[int(number)], confidence, edges

    return Model(weights.name, sha256(weights), list(trial.names.values()), int(np.max(imgsz)), detect)


def _check_path(weights: Path) -> None:
    """Refuses the paths for which the host would quietly run another model, downloaded or untrained."""
    if not weights.exists():
        raise InsulatorError(f"There is no model at {weights}.")
    if weights.suffix.lower() in (".yaml", ".yml"):
        raise InsulatorError(f"{weights} describes an untrained model. Give a checkpoint or an export.")
    rewritten = check_yolov5u_filename(str(weights).replace("'", ""), verbose=False)
    if rewritten != str(weights):
        raise InsulatorError(f"Ultralytics would take {weights} for {rewritten}. Rename or move the model.")
