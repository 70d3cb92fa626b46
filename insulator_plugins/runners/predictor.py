"""The host's `predict`, as a quiet function of RGB pixels."""

from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image
from ultralytics import YOLO


class Predictor:
    def __init__(self, yolo: YOLO, device: str | None) -> None:
        self.yolo = yolo
        self.bfloat16 = False
        self._options = {"device": device, "verbose": False, "save": False}
        # An export is only loaded, and tells its classes and size, on first use.
        (trial,) = yolo.predict(Image.new("RGB", (64, 64)), **self._options)
        self.backend = yolo.predictor.model
        self.finds_boxes = trial.boxes is not None
        self.classes: list[str] = list(trial.names.values())
        # Left alone, the host would run a dynamic export at 640 pixels, whatever it was made for.
        self.imgsz: Sequence[int] = getattr(self.backend, "imgsz", None) or yolo.predictor.imgsz
        self.stride = int(self.backend.stride)
        self.is_checkpoint = self.backend.format == "pt"
        self.is_resizable = self.is_checkpoint or bool(getattr(self.backend, "dynamic", False))

    @property
    def runtime(self) -> str:
        """For users to read."""
        if self.is_checkpoint:
            return f"PyTorch in {'bfloat16' if self.bfloat16 else 'float32'} on {self.backend.device}"
        return {"openvino": "OpenVINO", "onnx": "ONNX Runtime"}.get(self.backend.format, self.backend.format)

    def __call__(self, pictures: Sequence[np.ndarray], imgsz: Sequence[int], conf: float) -> list[np.ndarray]:
        """For each picture, rows of `x1, y1, x2, y2, score, label`."""
        in_bgr = [picture[..., ::-1] for picture in pictures]
        with self._precision():
            results = self.yolo.predict(in_bgr, conf=conf, imgsz=list(imgsz), **self._options)
        return [np.array(result.boxes.data.float().cpu().tolist()).reshape(-1, 6) for result in results]

    def dense(self, images: torch.Tensor) -> torch.Tensor:
        """The network's output before NMS."""
        with torch.inference_mode(), self._precision():
            output = self.backend(images)
        return output if isinstance(output, torch.Tensor) else output[0]

    def _precision(self) -> torch.autocast:
        return torch.autocast("cpu", torch.bfloat16, enabled=self.bfloat16)
