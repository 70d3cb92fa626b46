"""Our heads as an Ultralytics detection layer, and their losses as its criterion."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from ultralytics.nn.modules.head import Detect
from ultralytics.utils import DEFAULT_CFG_DICT

from insulator_plugins.activation import register
from insulator_plugins.detection.box_losses import BoxLoss
from insulator_plugins.detection.boxes import Targets, centres, from_centres, sizes
from insulator_plugins.nn import Head
from insulator_plugins.ultralytics.host import require_supported

# Unpickling a checkpoint imports this module, and it must not then run without its Soft-NMS and its loss.
register()
require_supported()

GAINS = ("box", "cls", "dfl")


class PluginDetect(Detect):
    """The host finds strides, exports and tracks only through a `Detect`. None of its layers is wanted."""

    def __init__(self, head: Head) -> None:
        nn.Module.__init__(self)
        self.head = head
        self.nc, self.nl = head.num_classes, len(head.strides)
        self.stride = torch.tensor(head.strides, dtype=torch.float32)
        # The host's `fuse` and `load` look into `cv2`. `cv3` must be absent: releases fail on None, or on empty.
        self.cv2 = nn.ModuleList()

    @property
    def end2end(self) -> bool:
        return False

    @end2end.setter
    def end2end(self, wanted: bool) -> None:
        """`nms=False` asks for an NMS-free branch where there is one. These heads always need NMS."""

    def bias_init(self) -> None:
        """The head has set its own biases."""

    def forward(self, features: Sequence[Tensor] | Tensor) -> Any:
        maps = self.head([features] if isinstance(features, Tensor) else features)
        if self.training:
            return {"feats": maps}
        output = self.decode(maps)
        if self.export:
            return output.to(maps[0].dtype)
        raw: dict[str, Any] = {"feats": maps}
        if self._forward_hooks:  # activation maps and distillation listen here for (batch, class, cell) logits
            cells = sum(level.shape[2:].numel() for level in maps)
            raw["scores"] = output[:, 4:].unflatten(2, (cells, -1)).amax(dim=3).logit(eps=1e-7)
        return output, raw

    def decode(self, maps: Sequence[Tensor]) -> Tensor:
        """Shaped (batch, 4 + classes, slot). Boxes are centre and size, unless the exporter wants corners."""
        boxes, scores = self.head.decode(maps)
        if "_get_decode_boxes" in vars(self):  # the host patches that in where a format wants shares of the image
            boxes = boxes / boxes.new_tensor(maps[0].shape[:1:-1] * 2) / self.head.strides[0]
        columns = [boxes] if self.xyxy else [centres(boxes), sizes(boxes)]
        return torch.cat([*columns, scores], dim=2).transpose(1, 2)


class Criterion:
    """The host's gains scale the head's own, so that their defaults change nothing."""

    def __init__(
        self,
        head: Head,
        arguments: Mapping[str, Any],
        class_weights: Tensor | None = None,
        box_loss: BoxLoss | None = None,
    ) -> None:
        self.head, self.class_weights, self.box_loss = head, class_weights, box_loss
        self.gains = {name: arguments[name] / DEFAULT_CFG_DICT[name] for name in GAINS if name in arguments}

    def __call__(self, predictions: Any, batch: dict[str, Tensor]) -> tuple[Tensor, dict[str, Tensor]]:
        maps = (predictions if isinstance(predictions, dict) else predictions[1])["feats"]
        device = maps[0].device
        batch_size, _, height, width = batch["img"].shape
        boxes = batch["bboxes"].to(device).float() * torch.tensor([width, height] * 2, device=device)
        targets = Targets(
            batch["batch_idx"].to(device).long().flatten(),
            batch["cls"].to(device).long().flatten(),
            from_centres(boxes[:, :2], boxes[:, 2:]),
        )
        class_weights = None if self.class_weights is None else self.class_weights.to(device)
        terms = self.head.loss(maps, targets, class_weights, self.box_loss)
        terms = {name: term * self.gains.get(name, 1) for name, term in terms.items()}
        # The trainer multiplies by the number of ranks, as if every loss grew with the batch.
        ranks = torch.distributed.get_world_size() if _is_distributed() else 1
        loss = torch.stack(list(terms.values())) * self.head.loss_scale(batch_size * ranks) / ranks
        return loss, {f"{name}_loss": term.detach() for name, term in terms.items()}


def _is_distributed() -> bool:
    return torch.distributed.is_available() and torch.distributed.is_initialized()
