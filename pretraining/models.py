"""Running, storing and restoring a run's network."""

from pathlib import Path
from typing import cast

import torch
from torch import Tensor

from insulator_plugins.datasets.rendering.labels import CLASS_NAMES
from insulator_plugins.detection.aligned_loss import Cells
from insulator_plugins.errors import InsulatorError
from insulator_plugins.files import staged_file
from insulator_plugins.nn import AnchorFreeHead
from insulator_plugins.zoo import safetensors
from insulator_plugins.zoo.specs import Detector, read_spec
from insulator_plugins.zoo.trained_model import TrainedModel

IMAGE_SIZE = 640  # What the weights are run at. Training shows strings at many sizes, whatever its pictures' own.


def predict(model: Detector, pictures: Tensor) -> tuple[Cells, list[Tensor]]:
    """Each cell's prediction, and the neck's features."""
    # Only a GPU takes this precision, and that path has not been run.
    with torch.autocast(pictures.device.type, torch.bfloat16, enabled=pictures.is_cuda):
        features = model.neck(model.backbone(pictures))
        maps = model.head(features)
    return cast(AnchorFreeHead, model.head).cells(maps), [feature.float() for feature in features]


def weights_file(out: Path, run_name: str) -> Path:
    return out / f"{run_name}.safetensors"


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


def restore(file: Path) -> Detector:
    trained = safetensors.read(file)
    if tuple(trained.class_names) != CLASS_NAMES:
        raise InsulatorError(f"{file} has the classes {trained.class_names}, and not {list(CLASS_NAMES)}.")
    model = Detector(trained.spec)
    model.load_state_dict(trained.weights)
    return model
