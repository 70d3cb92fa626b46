"""Export models by the stock command, and compare each export with PyTorch.

    python -m benchmarks.accuracy.exports DATASET MODELS... [--only EXPORT...] [--fraction OF_TRAIN_TO_CALIBRATE_ON]

For every model, it compares the raw outputs for a photo. For weights, it also scores each export by `yolo val`.
It fails if an export does, if a float32 output is off by 0.001, or if mAP50 is by 0.002 (0.01 with less precision).

NCNN, Core ML, LiteRT and ExecuTorch need their converters, in an environment of their own:

    pip install ncnn pnnx==20260526 coremltools "numpy<2.4" litert-torch executorch
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from ultralytics import YOLO
from ultralytics.nn.autobackend import AutoBackend

from insulator_plugins.imaging.letterbox import letterbox
from insulator_plugins.imaging.photos import list_photos, open_photo
from insulator_plugins.ultralytics.layers import plugin_head

EXPORTS = {
    "ONNX": {"format": "onnx"},
    "ONNX, dynamic": {"format": "onnx", "dynamic": True},
    "ONNX, `nms=True`": {"format": "onnx", "nms": True, "conf": 0.001},
    "TorchScript": {"format": "torchscript"},
    "OpenVINO FP32": {"format": "openvino"},
    "OpenVINO INT8": {"format": "openvino", "quantize": 8, "split": "train"},  # not calibrated on what it is scored on
    "NCNN": {"format": "ncnn"},
    "Core ML": {"format": "coreml"},
    "LiteRT": {"format": "litert"},
    "ExecuTorch": {"format": "executorch"},
}
UNTRAINED_SIZE = 320


def lively(model: YOLO, images: torch.Tensor) -> YOLO:
    """Gives an untrained model outputs that depend on every layer, and scores that are not all near zero."""
    for layer in model.model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
            layer.bias.data.fill_(1.5)  # nearly linear activations; others turn rounding into visible errors
        elif hasattr(layer, "factors"):
            layer.weights.data.uniform_(0.5, 1.5)
    for layer in plugin_head(model.model).class_outputs():
        layer.bias.data.zero_()
    with torch.no_grad():
        model.model.train()(images)
    model.model.args["imgsz"] = UNTRAINED_SIZE
    model.ckpt = {"train_args": {"imgsz": UNTRAINED_SIZE, "task": "detect"}}
    return model


def read_images(folder: Path, size: int) -> torch.Tensor:
    frames = [letterbox(np.asarray(open_photo(path)), size)[0] for path in list_photos(folder)[:4]]
    return torch.from_numpy(np.stack(frames)).permute(0, 3, 1, 2).contiguous() / 255


def output_error(exported: Path, image: torch.Tensor, expected: torch.Tensor) -> float:
    """The largest difference in any score, or in any box as a share of its longer side."""
    if exported.suffix == ".mlpackage" and sys.platform != "darwin":
        from benchmarks.accuracy.coreml_graph import run_package

        found = run_package(exported, image)
    else:
        found = torch.as_tensor(AutoBackend(str(exported))(image))
    difference = (found - expected).abs()
    sides = expected[:, 2:4].amax(dim=1, keepdim=True).clamp(min=1)
    return float(torch.cat([difference[:, :4] / sides, difference[:, 4:]], dim=1).max())


def compare(source: str, dataset: Path, scratch: Path, names: list[str], fraction: float) -> bool:
    """Prints a row for each export. Returns whether all are within their limits."""
    torch.manual_seed(0)
    is_trained, data, photos = source.endswith(".pt"), dataset / "data.yaml", dataset / "images/val"
    checkpoint = scratch / "model.pt"  # exports land beside it
    (YOLO(source) if is_trained else lively(YOLO(source), read_images(photos, UNTRAINED_SIZE))).save(checkpoint)
    size = YOLO(checkpoint).overrides["imgsz"]
    image = read_images(photos, size)[:1]
    with torch.no_grad():
        expected = YOLO(checkpoint).model(image)[0]

    def map50(model: Path) -> float | None:
        if not is_trained or (model.suffix == ".mlpackage" and sys.platform != "darwin"):
            return None
        # Square, as a fixed-size export must be.
        options = {"data": data, "imgsz": size, "batch": 1, "rect": False, "plots": False, "project": scratch}
        return YOLO(model, task="detect").val(**options).box.map50

    def report(name: str, error: float | None, score: float | None) -> None:
        cells = ["" if error is None else f"{error:.0e}", "" if score is None else f"{score:.4f}"]
        print(f"| {source} | {name} | {' | '.join(cells)} |", flush=True)

    reference, passed = map50(checkpoint), True
    report("PyTorch", None, reference)
    for name in names:
        options = EXPORTS[name]
        calibration = {"data": data, "fraction": fraction} if "quantize" in options else {}
        exported = Path(YOLO(checkpoint).export(imgsz=size, **options, **calibration))
        error, score = None if "nms" in options else output_error(exported, image, expected), map50(exported)
        report(name, error, score)
        is_exact = options["format"] != "openvino" and "nms" not in options  # OpenVINO may compute in bfloat16
        passed &= not is_exact or error < 0.001
        passed &= score is None or abs(score - reference) <= (0.002 if is_exact else 0.01)
    return passed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("models", nargs="+", help="weights, or YAMLs")
    parser.add_argument("--only", nargs="+", choices=EXPORTS, default=list(EXPORTS))
    parser.add_argument("--fraction", type=float, default=1.0)
    given = parser.parse_args()
    print("| model | export | largest error | mAP50 |\n|---|---|--:|--:|")
    outcomes = []
    for source in given.models:
        with tempfile.TemporaryDirectory() as scratch:
            outcomes.append(compare(source, given.dataset.absolute(), Path(scratch), given.only, given.fraction))
    sys.exit(not all(outcomes))
