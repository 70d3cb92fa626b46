"""Ultralytics checkpoints: a pickled model, whose three layers are the backbone, the neck and the head."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from ultralytics.nn import tasks

from insulator_plugins.zoo.specs import ModelSpec
from insulator_plugins.zoo.trained_model import OUR_PREFIXES, TrainedModel, renamed

PREFIXES = ("model.0.", "model.1.", "model.2.head.")


def read(path: Path) -> TrainedModel:
    model, _ = tasks.load_checkpoint(path)  # the moving average, if the run left one
    return TrainedModel.checked(
        ModelSpec.from_yaml(model.yaml),
        renamed(model.state_dict(), PREFIXES, OUR_PREFIXES),
        [model.names[number] for number in range(len(model.names))],
        int(np.max(model.args["imgsz"])),
    )


def write(trained: TrainedModel, path: Path) -> None:
    torch.save(checkpoint(trained), path)  # not `YOLO.save`, which rounds to half precision


def checkpoint(trained: TrainedModel) -> dict[str, Any]:
    model = tasks.DetectionModel(trained.spec.to_yaml(), verbose=False)
    model.load_state_dict(renamed(trained.weights, OUR_PREFIXES, PREFIXES))
    model.names = dict(enumerate(trained.class_names))
    arguments = {"task": "detect", "imgsz": trained.image_size}
    return {"model": model.eval(), "train_args": arguments, "epoch": -1}  # -1 marks a finished run
