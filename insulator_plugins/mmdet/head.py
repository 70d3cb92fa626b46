"""Our heads as a detector's `bbox_head`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

import torch
from mmcv.ops import batched_nms
from mmdet.structures import DetDataSample
from mmdet.structures.bbox import get_box_tensor
from mmengine.dist import get_world_size
from mmengine.model import BaseModule
from mmengine.structures import InstanceData
from torch import Tensor

from insulator_plugins.detection.box_losses import BoxLoss, make_box_loss
from insulator_plugins.detection.boxes import Targets
from insulator_plugins.detection.postprocess import candidates, suppress
from insulator_plugins.detection.soft_nms import parse_soft_nms
from insulator_plugins.errors import InsulatorError
from insulator_plugins.imaging.detections import Detections
from insulator_plugins.mmdet.parts import levels, register_as
from insulator_plugins.mmdet.transforms import to_photo
from insulator_plugins.nn import HEADS, Head
from insulator_plugins.user_code import is_dotted

TEST_CFG = {
    "score_thr": 0.001,
    "nms": {"type": "nms"},
    "soft_nms": False,
    "nms_pre": 10_000,
    "max_per_img": 300,
    "multi_label": True,
}


class PluginHead(BaseModule):
    """Translates between data samples and one of `nn.HEADS`, which takes the `settings`.

    Args:
        box_loss: one of `BOX_LOSSES`, or a dotted name, in place of the head's own.
    """

    core: ClassVar[Any]

    def __init__(
        self,
        num_classes: int | None,
        in_channels: Sequence[int],
        strides: Sequence[int] | None = None,
        train_cfg: Any = None,  # detectors always pass it; assignment is part of each head
        test_cfg: dict[str, Any] | None = None,
        init_cfg: Any = None,
        box_loss: str | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(init_cfg)
        if num_classes is None:
            raise InsulatorError(
                "INSULATOR_DATA is not set. Set it to a folder made by `insulator prepare PHOTOS FOLDER`.\n"
                "For a COCO dataset of your own, set model.bbox_head.num_classes and the dataloaders.\n"
                "To predict without a dataset, give DetInferencer the weights alone: they hold their config."
            )
        self.head: Head = self.core(levels(in_channels, strides), num_classes, **settings)
        self.box_loss_name = box_loss
        if box_loss is not None and not is_dotted(box_loss):
            make_box_loss(box_loss)  # fail now, not at the first step
        self.num_classes = num_classes  # for the host's NumClassCheckHook
        self.test_cfg: dict[str, Any] = {**TEST_CFG, **(test_cfg or {})}
        if unknown := self.test_cfg.keys() - TEST_CFG.keys():
            raise InsulatorError(f"test_cfg has {', '.join(sorted(unknown))}; it takes {', '.join(TEST_CFG)}")
        self.test_cfg["nms"] = {"iou_threshold": self.head.nms_iou, **self.test_cfg["nms"]}
        parse_soft_nms(self.test_cfg["soft_nms"])  # fail now, not at the first validation

    @cached_property
    def box_loss(self) -> BoxLoss | None:
        """Made at the first step, so that prediction does without the user's file."""
        return None if self.box_loss_name is None else make_box_loss(self.box_loss_name)

    def forward(self, features: Sequence[Tensor]) -> list[Tensor]:
        return self.head(features)

    def loss(self, features: Sequence[Tensor], samples: Sequence[DetDataSample]) -> dict[str, Tensor]:
        truth = [sample.gt_instances for sample in samples]
        targets = Targets(
            torch.cat([torch.full_like(objects.labels, index) for index, objects in enumerate(truth)]),
            torch.cat([objects.labels for objects in truth]),
            torch.cat([get_box_tensor(objects.bboxes) for objects in truth]),
        )
        scale = self.head.loss_scale(len(samples) * get_world_size())  # the ranks' gradients are averaged
        terms = self.head.loss(self(features), targets, box_loss=self.box_loss)
        return {f"loss_{name}": scale * term for name, term in terms.items()}

    def predict(
        self, features: Sequence[Tensor], samples: Sequence[DetDataSample], rescale: bool = False
    ) -> list[InstanceData]:
        results = self._detect(*self.head.decode(self(features)))
        if rescale:
            for result, sample in zip(results, samples, strict=True):
                result.bboxes = to_photo(result.bboxes, sample.metainfo)
        return results

    def _detect(self, boxes: Tensor, scores: Tensor) -> list[InstanceData]:
        cfg = self.test_cfg
        chosen = candidates(boxes, scores, cfg["score_thr"], multi_label=cfg["multi_label"])
        if soft_nms := parse_soft_nms(cfg["soft_nms"]):
            # `nms` keeps its meaning: what it would remove as a duplicate goes here too.
            soft_nms = replace(soft_nms, duplicate_iou=cfg["nms"]["iou_threshold"])
            agnostic = cfg["nms"].get("class_agnostic", False)
            chosen = suppress(chosen, soft_nms, cfg["score_thr"], cfg["max_per_img"], agnostic=agnostic)
        each = [chosen.found[chosen.images == image] for image in range(len(boxes))]
        kept = each if soft_nms else map(self._hard_nms, each)
        return [InstanceData(bboxes=found.boxes, scores=found.scores, labels=found.labels) for found in kept]

    def _hard_nms(self, found: Detections[Tensor]) -> Detections[Tensor]:
        if not len(found):  # batched_nms fails on no boxes
            return found
        best = found[found.scores.argsort(descending=True)[: self.test_cfg["nms_pre"]]]
        rows, kept = batched_nms(best.boxes, best.scores, best.labels, self.test_cfg["nms"])
        return Detections(rows[:, :4], rows[:, 4], best.labels[kept])[: self.test_cfg["max_per_img"]]


for name, head in HEADS.items():
    register_as(name, type(name, (PluginHead,), {"core": head, "__module__": __name__}))
