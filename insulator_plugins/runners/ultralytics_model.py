"""Any Ultralytics detector or export, as the model of an inspection."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from insulator_plugins.errors import InsulatorError
from insulator_plugins.files import sha256
from insulator_plugins.imaging.detections import Detections, from_rows
from insulator_plugins.runners.loading import load_yolo, plain_errors
from insulator_plugins.runners.model import Model
from insulator_plugins.zoo.weights import shipped, stored_at

_QUIETLY = {"verbose": False, "save": False}


def load_model(weights: Path) -> Model:
    yolo = load_yolo(weights)
    with plain_errors(weights):
        # An export is only loaded, and tells its classes and size, on first use.
        (trial,) = yolo.predict(Image.new("RGB", (64, 64)), **_QUIETLY)
    if trial.boxes is None:
        raise InsulatorError(f"{weights} does not find upright boxes: its task is {yolo.task!r}.")
    # Left alone, the host would run a dynamic export at 640 pixels, whatever it was made for.
    imgsz = getattr(yolo.predictor.model, "imgsz", None) or yolo.predictor.imgsz

    def detect(pictures: Sequence[Image.Image], size: int, conf: float) -> list[Detections]:
        results = (yolo.predict(picture, conf=conf, imgsz=imgsz, **_QUIETLY)[0] for picture in pictures)
        return [from_rows(result.boxes.data.cpu()) for result in results]

    limits = f"{record.name} {record.limits}" if (record := shipped(weights)) else None
    classes = list(trial.names.values())
    return Model(weights.name, sha256(stored_at(weights)), classes, int(np.max(imgsz)), detect, limits)
