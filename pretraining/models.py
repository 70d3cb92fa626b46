"""Running, storing and restoring a run's network."""

import re
from pathlib import Path
from typing import NamedTuple, cast

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from insulator_plugins.datasets.rendering.labels import CLASS_NAMES
from insulator_plugins.detection.aligned_loss import Cells
from insulator_plugins.errors import InsulatorError
from insulator_plugins.files import staged_file
from insulator_plugins.inference.backends import has_bfloat16
from insulator_plugins.nn import AnchorFreeHead
from insulator_plugins.nn.cpu_kernels import cpu_bfloat16
from insulator_plugins.zoo import safetensors
from insulator_plugins.zoo.specs import Detector, read_spec
from insulator_plugins.zoo.trained_model import TrainedModel
from insulator_plugins.zoo.weights import WEIGHTS

IMAGE_SIZE = 640  # What the weights are run at. Training shows strings at many sizes, whatever its pictures' own.


class Prediction(NamedTuple):
    cells: Cells
    neck: list[Tensor]  # Features, as are the backbone's.
    backbone: list[Tensor]


def predict(model: Detector, pictures: Tensor) -> Prediction:
    """The layers run in bfloat16 on a GPU, which has not been tried, and on a CPU that has instructions for it."""
    other_device = torch.autocast(pictures.device.type, torch.bfloat16, enabled=pictures.is_cuda)
    with cpu_bfloat16() if pictures.is_cpu and has_bfloat16() else other_device:
        backbone = model.backbone(pictures)
        neck = model.neck(backbone)
        maps = model.head(neck)
    cells = cast(AnchorFreeHead, model.head).cells(maps)
    return Prediction(cells, [level.float() for level in neck], [level.float() for level in backbone])


def weights_file(out: Path, name: str) -> Path:
    """Of a run, or of shipped weights."""
    return WEIGHTS[name].file if name in WEIGHTS else out / f"{name}.safetensors"


def store(model: Detector, model_name: str, file: Path) -> None:
    """In float16, and in the format of `insulator convert`."""
    weights = {
        key: (tensor.half() if tensor.is_floating_point() else tensor).cpu().contiguous()
        for key, tensor in model.state_dict().items()
    }
    if not all(tensor.isfinite().all() for tensor in weights.values()):
        raise InsulatorError(f"Some weights are not finite in float16, so {file} was not written.")
    with staged_file(file) as draft:
        safetensors.write(TrainedModel(read_spec(model_name), weights, list(CLASS_NAMES), IMAGE_SIZE), draft)


def start_from(file: Path, model_name: str) -> Detector:
    """That model, with the tensors in `file`. They need no header, and may name nano's first stage `stem`."""
    model = Detector(read_spec(model_name))
    try:
        weights = load_file(file)
        if "backbone.stem.0.weight" in weights:
            weights = {_with_the_stem_as_a_stage(key): tensor for key, tensor in weights.items()}
        model.load_state_dict(weights)
    except (RuntimeError, SafetensorError) as error:
        raise InsulatorError(f"{file} does not hold weights of {model_name}: {str(error)[:200]}") from error
    return model


def _with_the_stem_as_a_stage(key: str) -> str:
    key = re.sub(r"(?<=^backbone\.stages\.)\d", lambda stage: str(int(stage[0]) + 1), key)
    return key.replace("backbone.stem.", "backbone.stages.0.")


def restore(file: Path) -> Detector:
    trained = safetensors.read(file)
    if tuple(trained.class_names) != CLASS_NAMES:
        raise InsulatorError(f"{file} has the classes {trained.class_names}, and not {list(CLASS_NAMES)}.")
    model = Detector(trained.spec)
    model.load_state_dict(trained.weights)
    return model
