"""Checkpoints to time: the shipped ones as they are, and any other model untrained, with the dataset's classes."""

from pathlib import Path

import numpy as np
import torch
import yaml
from PIL import Image
from ultralytics.nn.tasks import DetectionModel

from insulator_plugins.conversion import convert
from insulator_plugins.zoo.weights import shipped

OURS, PEERS = "insulator_lite", ("yolo11n", "yolo26n")


def checkpoint(name: str, dataset: Path, folder: Path) -> Path:
    file = folder / "model.pt"
    if file.exists():
        return file
    if shipped(f"{name}.pt"):
        return convert(Path(f"{name}.pt"), file)[0]
    names = yaml.safe_load((dataset / "data.yaml").read_bytes())["names"]
    model = DetectionModel(f"{name}.yaml", nc=len(names), verbose=False)
    model.names = dict(enumerate(names))
    # Without BatchNorm statistics from a photo, a deep network's activations fade to slow denormals.
    photo = Image.open(min((dataset / "images/val").iterdir())).convert("RGB").resize((384, 384))
    with torch.no_grad():
        torch.optim.swa_utils.update_bn([torch.from_numpy(np.array(photo)).permute(2, 0, 1)[None] / 255], model)
    folder.mkdir(parents=True, exist_ok=True)
    torch.save({"model": model.eval(), "train_args": {"task": "detect", "imgsz": 640}}, file)
    return file
