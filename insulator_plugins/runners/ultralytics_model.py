"""Any Ultralytics detector or export, as the model of an inspection."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from insulator_plugins.errors import InsulatorError
from insulator_plugins.files import sha256
from insulator_plugins.imaging.detections import Detections, from_rows
from insulator_plugins.imaging.letterbox import letterbox
from insulator_plugins.runners.loading import load_yolo, plain_errors
from insulator_plugins.runners.model import Model
from insulator_plugins.runners.predictor import Predictor
from insulator_plugins.runners.shortcuts import fastest
from insulator_plugins.ultralytics.layers import export_metadata
from insulator_plugins.zoo.weights import list_weights, stored_at

_USUAL_BUILT_IN_CONF = 0.25  # The host does not record the threshold of an export that has NMS inside.


def load_model(weights: Path, *, device: str | None = None, float32: bool = False) -> Model:
    """On a CPU, a checkpoint runs through the fastest library at hand, unless `float32` asks for plain PyTorch."""
    yolo = load_yolo(weights)
    with plain_errors(weights):
        predictor = Predictor(yolo, device)
    if not predictor.finds_boxes:
        raise InsulatorError(f"{weights} does not find upright boxes: its task is {yolo.task!r}.")
    checksum = sha256(stored_at(weights))
    limits = next((f"{one.name} {one.limits}" for one in list_weights() if one.sha256 == checksum), None)
    lowest_conf = _built_in_conf(export_metadata(predictor.backend))
    classes, input_size, is_resizable = predictor.classes, int(np.max(predictor.imgsz)), predictor.is_resizable
    if not float32:
        predictor = fastest(predictor)

    def detect(pictures: Sequence[Image.Image], size: int, conf: float) -> list[Detections]:
        if is_resizable:
            return _detect_in_batches(predictor, pictures, size, conf)
        return [from_rows(predictor([np.asarray(picture)], predictor.imgsz, conf)[0]) for picture in pictures]

    return Model(
        weights.name, checksum, classes, input_size, detect, limits, is_resizable, lowest_conf, predictor.runtime
    )


def _detect_in_batches(
    predictor: Predictor, pictures: Sequence[Image.Image], size: int, conf: float
) -> list[Detections]:
    fitted = [letterbox(np.asarray(picture), size, stride=predictor.stride) for picture in pictures]
    batches = defaultdict(list)
    for index, (canvas, _) in enumerate(fitted):
        batches[canvas.shape if predictor.is_checkpoint else index].append(index)  # An export may take one at a time.
    found = {}
    for batch in batches.values():
        canvases = [fitted[index][0] for index in batch]
        for index, rows in zip(batch, predictor(canvases, canvases[0].shape[:2], conf), strict=True):
            area, scale = fitted[index][1]
            rows[:, :4] = (rows[:, :4] - area[:2] * 2) / (scale * 2)
            found[index] = from_rows(rows)
    return [found[index] for index in range(len(pictures))]


def _built_in_conf(metadata: dict[str, Any]) -> float:
    return float(metadata.get("conf", _USUAL_BUILT_IN_CONF)) if metadata.get("args", {}).get("nms") else 0
