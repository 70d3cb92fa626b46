"""Where in a photo an Ultralytics checkpoint sees something."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image

from insulator_plugins.detection.heatmap import score_map
from insulator_plugins.errors import InsulatorError
from insulator_plugins.imaging.letterbox import letterbox
from insulator_plugins.runners.loading import load_yolo


class ScoreMapper:
    def __init__(self, weights: Path, classes: Sequence[str] = (), image_size: int | None = None) -> None:
        loaded = load_yolo(weights)
        if not hasattr(loaded.model, "model"):  # an export is only its path so far
            raise InsulatorError(f"{weights} is not an Ultralytics checkpoint (.pt).")
        if loaded.task != "detect" or not hasattr(loaded.model.model[-1], "stride"):
            raise InsulatorError(f"{weights} is not a YOLO box detector, so it has no grid of scores.")
        self.model = loaded.model.eval()
        if self.model.end2end:
            self.model.end2end = False  # its dense scores, not its final list
        self.strides = self.model.stride.int().tolist()
        self.image_size = image_size or int(np.max(self.model.args["imgsz"]))
        numbers = {name: number for number, name in loaded.names.items()}
        if unknown := [name for name in classes if name not in numbers]:
            raise InsulatorError(f"{weights} has no class {unknown[0]!r}. It has: {', '.join(numbers)}.")
        self.columns = [4 + numbers[name] for name in classes or numbers]

    def __call__(self, photo: Image.Image) -> NDArray[np.float32]:
        """Scores from 0 to 1, over the whole photo and nothing else, at the network's resolution."""
        canvas, placement = letterbox(np.asarray(photo), self.image_size, stride=max(self.strides))
        with torch.inference_mode():
            dense = self.model(torch.from_numpy(canvas).permute(2, 0, 1)[None] / 255)[0]
            heat = score_map(dense[0, self.columns].T, self.strides, *canvas.shape[:2])
        left, top, right, bottom = placement.area
        return heat[top:bottom, left:right].numpy()
