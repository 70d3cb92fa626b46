"""A user's Ultralytics checkpoint or export, opened with plain errors, and as a backend for inspections."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from PIL import Image
from torch import Tensor, nn
from ultralytics import YOLO
from ultralytics.utils.checks import check_yolov5u_filename

from insulator_plugins.errors import InsulatorError
from insulator_plugins.ultralytics import checkpoints
from insulator_plugins.ultralytics.layers import export_metadata, plugin_head
from insulator_plugins.zoo import safetensors
from insulator_plugins.zoo.trained_model import TrainedNetwork
from insulator_plugins.zoo.weights import stored_at

_USUAL_BUILT_IN_CONF = 0.25  # The host does not record the threshold of an export that has NMS inside.
_RUNTIMES = {"openvino": "OpenVINO", "onnx": "ONNX Runtime"}


def load_yolo(weights: Path) -> YOLO:
    """The model at a path that a user gave, which may also be a `.safetensors` file."""
    _check_path(weights)
    with _plain_errors(weights):
        if weights.suffix != ".safetensors":
            return YOLO(weights)
        with TemporaryDirectory() as scratch:
            checkpoints.write(safetensors.read(weights), Path(scratch, "model.pt"))
            return YOLO(Path(scratch, "model.pt"))


@contextmanager
def _plain_errors(weights: Path) -> Iterator[None]:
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


def our_network(yolo: YOLO) -> TrainedNetwork | None:
    """The layers of a checkpoint that has one of our heads, to run without `predict`. That uses `yolo` up."""
    model = yolo.model
    if (head := plugin_head(model)) is None:
        return None
    model.fuse(verbose=False)
    model.model[-1] = _RawMaps(model.model[-1])
    names = [model.names[number] for number in range(len(model.names))]
    return TrainedNetwork(model, head, model.yaml.get("soft_nms"), names, int(np.max(model.args["imgsz"])))


class _RawMaps(nn.Module):
    """A last layer that leaves the decoding to its caller."""

    export = True  # Our hooks then leave the forward pass as it is, so that it can be traced.

    def __init__(self, layer: Any) -> None:
        super().__init__()
        self.head, self.f, self.i = layer.head, layer.f, layer.i  # `f` and `i` are its inputs and its row.

    def forward(self, features: Sequence[Tensor] | Tensor) -> list[Tensor]:
        return self.head([features] if isinstance(features, Tensor) else features)


class YoloBackend:
    """The host's `predict`, as a quiet function of RGB pixels. See `inference.backends.Backend`."""

    def __init__(self, yolo: YOLO, weights: Path, device: str | int | None) -> None:
        self._yolo = yolo
        self._options = {"device": device, "verbose": False, "save": False}
        with _plain_errors(weights):  # An export is only loaded, and tells its classes and size, on first use.
            (trial,) = yolo.predict(Image.new("RGB", (64, 64)), **self._options)
        if trial.boxes is None:
            raise InsulatorError(f"{weights} does not find upright boxes: its task is {yolo.task!r}.")
        loaded = yolo.predictor.model
        self._is_checkpoint = loaded.format == "pt"
        # Left alone, the host would run a dynamic export at 640 pixels, whatever it was made for.
        self._own_shape = getattr(loaded, "imgsz", None) or yolo.predictor.imgsz
        self.classes: list[str] = list(trial.names.values())
        self.input_size, self.stride = int(np.max(self._own_shape)), int(loaded.stride)
        self.is_resizable = self._is_checkpoint or bool(getattr(loaded, "dynamic", False))
        metadata = export_metadata(loaded)
        has_nms = metadata.get("args", {}).get("nms")
        self.lowest_conf = float(metadata.get("conf", _USUAL_BUILT_IN_CONF) if has_nms else 0)
        self.runtime: str = _RUNTIMES.get(loaded.format, loaded.format)
        if self._is_checkpoint:
            self.runtime = f"PyTorch in float32 on {loaded.device}"

    def __call__(self, pictures: Sequence[np.ndarray], conf: float) -> list[np.ndarray]:
        shape = list(pictures[0].shape[:2] if self.is_resizable else self._own_shape)
        in_bgr = [picture[..., ::-1] for picture in pictures]
        batches = [in_bgr] if self._is_checkpoint else [[one] for one in in_bgr]  # An export may take one at a time.
        found = []
        for batch in batches:
            for result in self._yolo.predict(batch, conf=conf, imgsz=shape, **self._options):
                found.append(np.array(result.boxes.data.float().cpu().tolist()).reshape(-1, 6))
        return found
