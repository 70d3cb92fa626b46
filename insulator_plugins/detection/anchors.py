"""Anchor sizes: the defaults, checking a user's, and fitting them to a dataset."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from insulator_plugins.detection.boxes import area
from insulator_plugins.errors import InsulatorError

AnchorList = Sequence[Sequence[float]]  # for each level: width, height, width, height, ... in pixels

# Defaults, by the number of levels.
YOLOV4_ANCHORS: dict[int, AnchorList] = {
    3: [[12, 16, 19, 36, 40, 28], [36, 75, 76, 55, 72, 146], [142, 110, 192, 243, 459, 401]],
}
YOLOV5_ANCHORS: dict[int, AnchorList] = {
    3: [[10, 13, 16, 30, 33, 23], [30, 61, 62, 45, 59, 119], [116, 90, 156, 198, 373, 326]],
    4: [
        [9, 11, 21, 19, 17, 41],
        [43, 32, 39, 70, 86, 64],
        [65, 131, 134, 130, 120, 265],
        [282, 180, 247, 354, 512, 387],
    ],
}
MAX_SIZE_RATIO = 4.0  # the YOLOv5 head cannot predict a box more than four times its anchor


def anchor_tensor(anchors: Any, num_levels: int) -> Tensor:
    """What a user wrote for an `AnchorList`, checked and shaped (level, anchor, 2)."""
    problem = InsulatorError(
        f"anchors is {anchors!r}; write auto, or {num_levels} equally long lists (one for each level) "
        "of positive widths and heights, such as [10, 13, 16, 30, 33, 23]"
    )
    try:
        sizes = torch.tensor(anchors, dtype=torch.float32).view(len(anchors), -1, 2)
    except (TypeError, ValueError, RuntimeError):
        raise problem from None
    if len(sizes) != num_levels or sizes.numel() == 0 or not (sizes > 0).all():
        raise problem
    return sizes


def shape_iou(sizes: Tensor, anchors: Tensor) -> Tensor:
    """IoU of each box with each anchor when they share a centre."""
    intersection = area(torch.minimum(sizes[:, None], anchors))
    return intersection / (area(sizes)[:, None] + area(anchors) - intersection)


def size_ratio(sizes: Tensor, anchors: Tensor) -> Tensor:
    """The factor by which each box and each anchor differ, on their worse side."""
    ratio = sizes[:, None] / anchors
    return torch.maximum(ratio, 1 / ratio).amax(dim=2)


def best_possible_recall(sizes: Tensor, anchors: Tensor) -> float:
    """The share of boxes that some anchor fits."""
    return float((size_ratio(sizes, anchors.reshape(-1, 2)) < MAX_SIZE_RATIO).any(dim=1).float().mean())


def fit_anchors(sizes: Tensor, count: int) -> Tensor:
    """`count` anchors for boxes of these sizes, by k-means, smallest first.

    Clustering logarithms makes a factor of two count the same for a chipped disc as for a whole string.
    Whole pixels survive half-precision checkpoints exactly. The seed is fixed, so all ranks agree.
    """
    from scipy.cluster.vq import kmeans

    if len(sizes) == 0:
        raise InsulatorError("`anchors: auto` needs training labels, and there are no boxes")
    sizes = sizes.double().round().clamp(min=1)
    distinct = sizes.unique(dim=0)
    if len(distinct) > count:
        distinct = torch.from_numpy(kmeans(sizes.log().numpy(), count, seed=0)[0]).exp()
    # With fewer clusters than anchors, the spare ones cover the same shapes nearer and farther away.
    index = torch.arange(count)
    reuse = index // len(distinct)
    zoom = 1.5 ** ((reuse + 1) // 2 * torch.where(reuse % 2 == 1, 1, -1))
    anchors = (distinct[index % len(distinct)] * zoom[:, None]).round().clamp(min=1).float()
    return anchors[area(anchors).argsort(stable=True)]
