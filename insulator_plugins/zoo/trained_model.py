"""A trained model apart from either host."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from insulator_plugins.errors import InsulatorError
from insulator_plugins.nn import AnchorHead, Head, PretrainedBackbone
from insulator_plugins.zoo.specs import Detector, ModelSpec, Part

OUR_PREFIXES = ("backbone.", "neck.", "head.")  # as in `specs.Detector`


class TrainedNetwork(NamedTuple):
    """A trained model, built and ready to run."""

    network: nn.Module  # from images to raw maps
    head: Head  # its last part, which decodes those
    soft_nms: Any  # as in its YAML
    class_names: list[str]
    image_size: int


@dataclass(frozen=True)
class TrainedModel:
    spec: ModelSpec
    weights: dict[str, Tensor]
    class_names: list[str]
    image_size: int

    @classmethod
    def checked(
        cls, spec: ModelSpec, weights: dict[str, Tensor], class_names: list[str], image_size: int
    ) -> "TrainedModel":
        """Load strictly, and rewrite the settings that would fetch a trunk or fit anchors anew."""
        detector = _to_load_into(spec)
        try:
            detector.load_state_dict(weights)
        except RuntimeError as error:
            raise InsulatorError(f"its weights do not fit its own description: {str(error)[:300]}") from error
        if len(class_names) != spec.num_classes:
            raise InsulatorError(f"it has {spec.num_classes} classes, and the names {class_names}")
        if isinstance(detector.backbone, PretrainedBackbone):
            spec = replace(spec, backbone=_with(spec.backbone, pretrained=False))
        if isinstance(detector.head, AnchorHead):
            spec = replace(spec, head=_with(spec.head, anchors=detector.head.anchor_list()))
        return cls(spec, detector.state_dict(), class_names, image_size)

    def network(self) -> TrainedNetwork:
        detector = _to_load_into(self.spec)
        detector.load_state_dict(self.weights)
        return TrainedNetwork(detector.eval(), detector.head, self.spec.soft_nms, self.class_names, self.image_size)


def _to_load_into(spec: ModelSpec) -> Detector:
    with torch.random.fork_rng(devices=[]), _WithoutDrawing():  # loading must not move the random generator
        return Detector(spec)


class _WithoutDrawing(TorchFunctionMode):
    """Starts torch's layers at zero. Drawing their weights takes most of the time of building."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is nn.init.kaiming_uniform_:
            return kwargs["tensor"].detach().zero_()
        return func(*args, **(kwargs or {}))


def renamed(weights: dict[str, Tensor], old: tuple[str, ...], new: tuple[str, ...]) -> dict[str, Tensor]:
    """Swap the prefixes of backbone, neck and head. Other keys stay, for a strict load to refuse."""

    def rename(key: str) -> str:
        swaps = (to + key.removeprefix(prefix) for prefix, to in zip(old, new, strict=True) if key.startswith(prefix))
        return next(swaps, key)

    return {rename(key): tensor for key, tensor in weights.items()}


def _with(part: Part, **settings: object) -> Part:
    return Part(part.name, {**part.settings, **settings})
