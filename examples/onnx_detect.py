"""Run an exported model with NumPy and ONNX Runtime alone, as on a drone's computer.

    yolo export model=best.pt format=onnx nms=True
    python onnx_detect.py best.onnx frame.npy

The frame is an RGB array shaped (height, width, 3), as a camera hands it over. A photo works too, with Pillow.
"""

import ast
import sys

import numpy as np
import onnxruntime


def detect(session: onnxruntime.InferenceSession, frame: np.ndarray) -> np.ndarray:
    """Rows of left, top, right, bottom, score and class, in the frame's pixels."""
    height, width = ast.literal_eval(session.get_modelmeta().custom_metadata_map["imgsz"])
    scale = min(height / frame.shape[0], width / frame.shape[1])
    small = resize(resize(frame, scale, axis=0), scale, axis=1)
    top, left = (height - small.shape[0]) // 2, (width - small.shape[1]) // 2
    canvas = np.full((height, width, 3), 114, dtype=np.float32)
    canvas[top : top + small.shape[0], left : left + small.shape[1]] = small

    rows = session.run(None, {"images": canvas.transpose(2, 0, 1)[None] / 255})[0][0]
    if rows.shape[1] != 6:
        raise SystemExit("This model has no NMS built in. Export it with nms=True.")
    rows = rows[rows[:, 4] > 0]  # the rest is padding
    rows[:, :4] = ((rows[:, :4] - [left, top] * 2) / scale).clip(0, frame.shape[1::-1] * 2)
    return rows


def resize(image: np.ndarray, scale: float, axis: int) -> np.ndarray:
    """Linear interpolation along one axis, as in training."""
    old, new = image.shape[axis], round(image.shape[axis] * scale)
    positions = ((np.arange(new) + 0.5) * old / new - 0.5).clip(0, old - 1)
    before, after = np.floor(positions).astype(int), np.ceil(positions).astype(int)
    share = (positions - before).reshape([-1] + [1] * (2 - axis))
    return image.take(before, axis) * (1 - share) + image.take(after, axis) * share


def read_frame(path: str) -> np.ndarray:
    if path.endswith(".npy"):
        return np.load(path)
    from PIL import Image, ImageOps

    return np.asarray(ImageOps.exif_transpose(Image.open(path)).convert("RGB"))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        raise SystemExit(__doc__)
    model = onnxruntime.InferenceSession(sys.argv[1])
    names = ast.literal_eval(model.get_modelmeta().custom_metadata_map["names"])
    for *box, score, label in detect(model, read_frame(sys.argv[2])):
        print(f"{names[int(label)]} {score:.2f}", *(round(float(edge)) for edge in box))
