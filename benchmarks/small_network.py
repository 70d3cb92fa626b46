"""A network so small that either head trains on it in minutes."""

from pathlib import Path

import yaml
from ultralytics import YOLO


def small_model(head: str, folder: Path) -> YOLO:
    backbone = [[-1, 1, "YOLOv5Backbone", [{"width": 8}]]]
    rest = [[-1, 1, "BiFPN", [{"width": 48, "repeats": 1}]], [-1, 1, head, ["nc"]]]
    path = folder / "model.yaml"
    path.write_text(yaml.safe_dump({"nc": 1, "backbone": backbone, "head": rest}), encoding="utf-8")
    return YOLO(path)
