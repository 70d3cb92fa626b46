"""Export checkpoints by the stock command, and score each export by `yolo val` beside its checkpoint.

    python -m benchmarks.accuracy.exports DATASET WEIGHTS...

It fails if an export's mAP50 is further from PyTorch's than 0.002, or 0.02 for INT8.
"""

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


def score_exports(weights: Path, data: Path, scratch: Path) -> dict[str, float]:
    checkpoint = scratch / "model.pt"  # exports land beside it
    YOLO(weights).save(checkpoint)
    size = YOLO(checkpoint).overrides["imgsz"]

    def map50(model: str | Path) -> float:
        # Square, as a fixed-size export must be.
        options = {"data": data, "imgsz": size, "batch": 1, "rect": False, "plots": False, "project": scratch}
        return YOLO(model, task="detect").val(**options).box.map50

    scores = {"PyTorch": map50(checkpoint)}
    for name, options in EXPORTS.items():
        calibration = {"data": data} if "quantize" in options else {}
        scores[name] = map50(YOLO(checkpoint).export(imgsz=size, **options, **calibration))
    return scores


if __name__ == "__main__":
    results = {}
    for weights in sys.argv[2:]:
        with tempfile.TemporaryDirectory() as scratch:
            results[weights] = score_exports(Path(weights), Path(sys.argv[1], "data.yaml").absolute(), Path(scratch))
    print(f"| mAP50 | PyTorch | {' | '.join(EXPORTS)} |\n|---|{'--:|' * (1 + len(EXPORTS))}")
    for weights, scores in results.items():
        print(f"| {weights} | {' | '.join(f'{score:.4f}' for score in scores.values())} |")
    sys.exit(
        any(
            abs(scores[name] - scores["PyTorch"]) > (0.02 if "quantize" in options else 0.002)
            for scores in results.values()
            for name, options in EXPORTS.items()
        )
    )
