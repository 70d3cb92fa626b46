"""Export checkpoints by the stock command, and score each export by `yolo val` beside its checkpoint.

    python -m benchmarks.accuracy.exports DATASET WEIGHTS... [--only EXPORT...] [--fraction OF_TRAIN_TO_CALIBRATE_ON]

It fails if an export's mAP50 is further from PyTorch's than 0.002, or 0.01 for INT8.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from ultralytics import YOLO

EXPORTS = {
    "ONNX": {"format": "onnx"},
    "ONNX, dynamic": {"format": "onnx", "dynamic": True},
    "ONNX, `nms=True`": {"format": "onnx", "nms": True, "conf": 0.001},
    "TorchScript": {"format": "torchscript"},
    "OpenVINO FP32": {"format": "openvino"},
    "OpenVINO INT8": {"format": "openvino", "quantize": 8, "split": "train"},  # not calibrated on what it is scored on
}


def score_exports(weights: Path, data: Path, scratch: Path, names: list[str], fraction: float) -> dict[str, float]:
    checkpoint = scratch / "model.pt"  # exports land beside it
    YOLO(weights).save(checkpoint)
    size = YOLO(checkpoint).overrides["imgsz"]

    def map50(model: str | Path) -> float:
        # Square, as a fixed-size export must be.
        options = {"data": data, "imgsz": size, "batch": 1, "rect": False, "plots": False, "project": scratch}
        return YOLO(model, task="detect").val(**options).box.map50

    scores = {"PyTorch": map50(checkpoint)}
    for name in names:
        options = EXPORTS[name]
        calibration = {"data": data, "fraction": fraction} if "quantize" in options else {}
        scores[name] = map50(YOLO(checkpoint).export(imgsz=size, **options, **calibration))
    return scores


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("dataset", type=Path)
    parser.add_argument("weights", nargs="+")
    parser.add_argument("--only", nargs="+", choices=EXPORTS, default=list(EXPORTS))
    parser.add_argument("--fraction", type=float, default=1.0)
    given = parser.parse_args()
    data, results = given.dataset.absolute() / "data.yaml", {}
    for weights in given.weights:
        with tempfile.TemporaryDirectory() as scratch:
            results[weights] = score_exports(Path(weights), data, Path(scratch), given.only, given.fraction)
    print(f"| mAP50 | PyTorch | {' | '.join(given.only)} |\n|---|{'--:|' * (1 + len(given.only))}")
    for weights, scores in results.items():
        print(f"| {weights} | {' | '.join(f'{score:.4f}' for score in scores.values())} |")
    sys.exit(
        any(
            abs(scores[name] - scores["PyTorch"]) > (0.01 if "quantize" in EXPORTS[name] else 0.002)
            for scores in results.values()
            for name in given.only
        )
    )
