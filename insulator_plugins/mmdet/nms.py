"""Our Soft-NMS for any detector: `test_cfg.nms = dict(type="insulator_soft_nms")`."""

from importlib import import_module
from typing import Any

import torch
from torch import Tensor

from insulator_plugins.detection.soft_nms import SoftNMS


def insulator_soft_nms(
    boxes: Tensor, scores: Tensor, min_score: float = 0.001, max_num: int = -1, **settings: Any
) -> tuple[Tensor, Tensor]:
    """Rows of corners and decayed score, and their indices. `settings` are those of `SoftNMS`."""
    kept, decayed = SoftNMS(**settings)(boxes, scores, None, min_score, max_num if max_num > 0 else None)
    return torch.column_stack([boxes[kept], decayed]), kept


# mmcv has no registry for these: `batched_nms` looks the type up among its own module's names.
vars(import_module("mmcv.ops.nms"))[insulator_soft_nms.__name__] = insulator_soft_nms
