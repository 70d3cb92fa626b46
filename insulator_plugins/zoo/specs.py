"""The shipped models. `model_yamls/` describes them, and this module builds them without a host."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
import yaml
from torch import Tensor, nn

from insulator_plugins.errors import InsulatorError
from insulator_plugins.nn import BACKBONES, HEADS, NECKS
from insulator_plugins.nn.flops import count_flops
from insulator_plugins.resources import MODEL_YAMLS

# Ultralytics takes a YAML's task from the word "Detect" in its last row.
HEAD_ROWS = {name.replace("Head", "Detect"): name for name in HEADS}


class Part(NamedTuple):
    name: str
    settings: dict[str, Any]


@dataclass(frozen=True)
class ModelSpec:
    """A model as both hosts can name it."""

    backbone: Part
    neck: Part
    head: Part
    num_classes: int
    soft_nms: Any = False

    @classmethod
    def from_yaml(cls, model: dict[str, Any]) -> "ModelSpec":
        rows = [*model["backbone"], *model["head"]]
        kinds = (list(BACKBONES), list(NECKS), list(HEAD_ROWS))
        if len(rows) != 3 or any(row[2] not in kind for row, kind in zip(rows, kinds, strict=True)):
            raise InsulatorError("this model is not made of one backbone, one neck and one head of this package")
        backbone, neck, head = (Part(HEAD_ROWS.get(row[2], row[2]), _settings(row)) for row in rows)
        return cls(backbone, neck, head, model["nc"], model.get("soft_nms", False))

    def to_yaml(self) -> dict[str, Any]:
        head_row = next(row for row, name in HEAD_ROWS.items() if name == self.head.name)
        return {
            "nc": self.num_classes,
            "soft_nms": self.soft_nms,
            "backbone": [[-1, 1, self.backbone.name, [dict(self.backbone.settings)]]],
            "head": [
                [-1, 1, self.neck.name, [dict(self.neck.settings)]],
                [-1, 1, head_row, ["nc", dict(self.head.settings)]],
            ],
        }


class Detector(nn.Module):
    """The plain module: images in, the head's raw maps out."""

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__()
        self.backbone = BACKBONES[spec.backbone.name](**spec.backbone.settings)
        self.neck = NECKS[spec.neck.name](self.backbone.levels, **spec.neck.settings)
        self.head = HEADS[spec.head.name](self.neck.levels, spec.num_classes, **spec.head.settings)

    def forward(self, images: Tensor) -> list[Tensor]:
        return self.head(self.neck(self.backbone(images)))


class Size(NamedTuple):
    parameters: int
    bytes: int  # with the BatchNorm statistics
    flops: int


def measure(spec: ModelSpec, image_size: int) -> Size:
    model = Detector(spec).eval().to("meta")  # which works out shapes, and computes nothing
    return Size(
        parameters=sum(parameter.numel() for parameter in model.parameters()),
        bytes=sum(tensor.numel() * tensor.element_size() for tensor in model.state_dict().values()),
        flops=count_flops(model, torch.zeros(1, 3, image_size, image_size, device="meta")),
    )


def list_models() -> list[str]:
    return sorted(path.stem for path in MODEL_YAMLS.glob("*.yaml"))


def read_yaml(name: str) -> dict[str, Any]:
    return yaml.safe_load((MODEL_YAMLS / f"{name}.yaml").read_bytes())


def read_spec(name: str) -> ModelSpec:
    return ModelSpec.from_yaml(read_yaml(name))


def _settings(row: list[Any]) -> dict[str, Any]:
    arguments = [argument for argument in row[3] if argument != "nc"]
    if not all(isinstance(argument, dict) for argument in arguments):
        raise InsulatorError(f"give the settings of {row[2]} by name, as in [{{width: 128}}], not as {row[3]}")
    return dict(*arguments)
