"""Bare tensors, with the model's YAML, class names and input size as JSON in the header. Loading runs no code."""

import json
from pathlib import Path

from safetensors import safe_open
from safetensors.torch import save

from insulator_plugins.errors import InsulatorError
from insulator_plugins.zoo.specs import ModelSpec
from insulator_plugins.zoo.trained_model import TrainedModel

HEADER_KEY = "insulator_plugins"
FORMAT = 1


def read(path: Path) -> TrainedModel:
    with safe_open(path, framework="pt") as file:
        header = json.loads((file.metadata() or {}).get(HEADER_KEY, "{}"))
        if header.get("format") != FORMAT:
            raise InsulatorError(f"it is not in format {FORMAT} of `insulator convert`, but from elsewhere or newer")
        names = file.keys()
        weights = {name: file.get_tensor(name) for name in names}
    return TrainedModel.checked(ModelSpec.from_yaml(header["model"]), weights, header["classes"], header["imgsz"])


def write(trained: TrainedModel, path: Path) -> None:
    header = {
        "format": FORMAT,
        "model": trained.spec.to_yaml(),
        "classes": trained.class_names,
        "imgsz": trained.image_size,
    }
    path.write_bytes(save(trained.weights, {HEADER_KEY: json.dumps(header)}))
