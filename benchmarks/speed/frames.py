"""The time that `YOLO.predict` takes for a frame, from pixels in memory to boxes."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from PIL import Image
from ultralytics import YOLO

from benchmarks.speed.timing import peak_megabytes, spread, take_turns
from insulator_plugins.ultralytics.suppression import suppressed_rows
from insulator_plugins.zoo.specs import Detector, read_spec

HEADLINE, DENSE = "mnv1_yolov4_scse", "mnv1_yolov4"
MODELS = ("yolo11n", "yolov5su", "insulator_lite", HEADLINE, DENSE, "yolov5s_eca_bifpn")
SIZES = (416, 640)
PYTORCH, INT8, PLAIN = "PyTorch", "OpenVINO INT8", "plain module"
ROUNDS = 15


def square_frame(dataset: Path, size: int) -> np.ndarray:
    """Square, because an export pads every frame to a square and PyTorch does not."""
    return np.array(Image.open(min((dataset / "images/val").iterdir())).convert("RGB").resize((size, size)))


def as_batch(frame: np.ndarray) -> torch.Tensor:
    return (torch.from_numpy(frame).permute(2, 0, 1)[None] / 255).contiguous()


def save_untrained(name: str, dataset: Path, folder: Path) -> Path:
    """With BatchNorm statistics from a photo. Without them, a deep network's activations fade to denormals."""
    model = YOLO(f"{name}.yaml")
    with torch.no_grad():
        torch.optim.swa_utils.update_bn([as_batch(square_frame(dataset, 384))], model.model)
    model.save(folder / "model.pt")
    return folder / "model.pt"


def predictor(weights: Path, frame: np.ndarray, device: str) -> Callable:
    return partial(YOLO(weights, task="detect").predict, frame, imgsz=len(frame), device=device, verbose=False)


def predict_once(weights: Path, frame: np.ndarray, device: str) -> None:
    predictor(weights, frame, device)()


def plain_module(frame: np.ndarray, device: str) -> Callable:
    """The network and its decoding as written, with nothing folded, and no pre- or post-processing."""
    model, images = Detector(read_spec(HEADLINE)).to(device), as_batch(frame).to(device)
    with torch.no_grad():
        torch.optim.swa_utils.update_bn([images], model)
    model.eval()
    return torch.inference_mode()(lambda: model.head.decode(model(images)))


def time_frames(dataset: Path, scratch: Path, size: int, device: str) -> tuple[dict, dict]:
    """Milliseconds by model and format, and PyTorch's peak memory by model."""
    frame = square_frame(dataset, size)
    candidates, memory = {(HEADLINE, PLAIN): plain_module(frame, device)}, {}
    for name in MODELS:
        (folder := scratch / name).mkdir()
        weights = save_untrained(name, dataset, folder)
        int8 = YOLO(weights).export(format="openvino", imgsz=size, quantize=8, data=dataset / "data.yaml", fraction=0.1)
        candidates[name, PYTORCH] = predictor(weights, frame, device)
        candidates[name, INT8] = predictor(int8, frame, "cpu")
        memory[name] = peak_megabytes(predict_once, weights, frame, device)
    return take_turns(candidates, ROUNDS), memory


def frame_rows(size: int, times: dict, memory: dict) -> list[str]:
    return [
        f"| `{name}` | {size} | {spread(times[name, PYTORCH])} | {spread(times[name, INT8])} | {memory[name]} |"
        for name in MODELS
    ]


def frame_ratios(size: int, times: dict) -> dict[str, str]:
    plain, tuned = times[HEADLINE, PLAIN], times[HEADLINE, PYTORCH]
    return {
        f"`{HEADLINE}`, predict against the plain module, {size} px": spread(plain / tuned, ".2f"),
        f"the same in {INT8}, {size} px": spread(plain / times[HEADLINE, INT8], ".2f"),
        f"`{HEADLINE}` against `{DENSE}`, {size} px": spread(times[DENSE, PYTORCH] / tuned, ".2f"),
        f"`insulator_lite` against `yolo11n`, both in INT8, {size} px": spread(
            times["yolo11n", INT8] / times["insulator_lite", INT8], ".2f"
        ),
    }


def soft_nms_share(weights: Path, dataset: Path, device: str) -> dict[str, str]:
    """With the choice of its candidates. It needs trained weights, as an untrained model finds nothing."""
    milliseconds = []

    def timed(*args: object, **kwargs: object) -> object:
        start = time.perf_counter()
        found = suppressed_rows(*args, **kwargs)
        milliseconds.append(1000 * (time.perf_counter() - start))
        return found

    with patch("insulator_plugins.ultralytics.hooks.prediction.suppressed_rows", timed):
        results = YOLO(weights).predict(dataset / "images/val", soft_nms=True, device=device, verbose=False)
    shares = [part / sum(result.speed.values()) for part, result in zip(milliseconds, results, strict=True)]
    return {f"Soft-NMS as a share of a frame of `{weights.name}`": spread(shares, ".1%")}
