"""Any Ultralytics detector or export, as the model of an inspection."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image
from ultralytics import YOLO

from insulator_plugins.errors import InsulatorError
from insulator_plugins.files import sha256
from insulator_plugins.runners.model import Model, Prediction
from insulator_plugins.runners.weights_path import check_weights_path
from insulator_plugins.zoo.weights import stored_at

_QUIETLY = {"verbose": False, "save": False}


def load_model(weights: Path) -> Model:
    check_weights_path(weights)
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

    return Model(weights.name, sha256(stored_at(weights)), list(trial.names.values()), int(np.max(imgsz)), detect)
