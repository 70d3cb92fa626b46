"""Ultralytics checkpoints: a pickled model, whose three layers are the backbone, the neck and the head."""

import pkgutil
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import torch
from ultralytics.nn import tasks

from insulator_plugins import nn
from insulator_plugins.ultralytics.head import PluginDetect
from insulator_plugins.zoo import safetensors
from insulator_plugins.zoo.specs import ModelSpec
from insulator_plugins.zoo.trained_model import OUR_PREFIXES, TrainedModel, renamed
from insulator_plugins.zoo.weights import Weights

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


def shipped_checkpoint(weights: Weights) -> dict[str, Any]:
    with torch.random.fork_rng(devices=[]):  # building draws random weights; loading a checkpoint must not
        return checkpoint(safetensors.read(weights.file))


def pickled_classes() -> list[Any]:
    """All of ours that a checkpoint may name, for loading under `weights_only`."""
    modules = [import_module(f"{nn.__name__}.{module.name}") for module in pkgutil.iter_modules(nn.__path__)]
    classes = {value for module in modules for value in vars(module).values() if isinstance(value, type)}
    return [*(layer for layer in classes if issubclass(layer, torch.nn.Module)), nn.Level, PluginDetect]
