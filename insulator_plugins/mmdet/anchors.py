"""Which anchors a training run starts with."""

from typing import Any

import torch
from mmdet.registry import HOOKS
from mmengine.hooks import Hook
from mmengine.runner import Runner

from insulator_plugins.detection.boxes import sizes
from insulator_plugins.mmdet.registry import register
from insulator_plugins.mmdet.runners import detector_of
from insulator_plugins.nn import AnchorHead


@register(HOOKS)
class AnchorHook(Hook):
    """Fits `anchors="auto"` to the labels, and keeps anchors that the config spells out through `load_from`.

    Anchors are a buffer, so checkpoints hold them, and the moving average copies them at its first step.
    """

    def before_train(self, runner: Runner) -> None:
        if runner.iter > 0:  # resumed
            return
        for head in detector_of(runner).modules():
            if isinstance(head, AnchorHead) and head.auto_anchors:
                runner.logger.info(head.fit_anchors(_box_sizes(runner.train_dataloader.dataset)))
            elif isinstance(head, AnchorHead) and (warning := head.keep_given_anchors()):
                runner.logger.warning(warning)


def _box_sizes(dataset: Any) -> torch.Tensor:
    """In pixels, once each photo's longer side is as long as the pipeline's output."""
    image_size = max(dataset[0]["inputs"].shape[1:])
    boxes = [
        [x * image_size / max(photo["width"], photo["height"]) for x in instance["bbox"]]
        for photo in map(dataset.get_data_info, range(len(dataset)))
        for instance in photo["instances"]
        if not instance["ignore_flag"]
    ]
    return sizes(torch.tensor(boxes).view(-1, 4))
