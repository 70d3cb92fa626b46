"""Soft-NMS to 300 detections, against torchvision's hard NMS and mmcv's Soft-NMS, which cannot stop early."""

import tracemalloc
from functools import partial
from importlib.util import find_spec

import torch
from torchvision.ops import nms

from benchmarks.speed.timing import spread, take_turns
from insulator_plugins import soft_nms
from insulator_plugins.detection.boxes import from_centres

BOXES_PER_OBJECT = 10
ROUNDS = {3_000: 25, 30_000: 5}  # by the number of boxes
ours = partial(soft_nms, max_detections=300)


def candidates(count: int, device: str) -> tuple[torch.Tensor, torch.Tensor]:
    """As from a detector at a low confidence: one class, boxes in clusters, and mostly low scores."""
    torch.manual_seed(0)
    objects = torch.rand(count // BOXES_PER_OBJECT, 4).repeat(BOXES_PER_OBJECT, 1)
    size = 10 + 150 * objects[:, 2:] ** 2
    jitter = 0.1 * size.repeat(1, 2) * torch.randn(count, 4)
    boxes = from_centres(640 * objects[:, :2] + jitter[:, :2], size + jitter[:, 2:])
    return boxes.to(device), (0.001 + torch.rand(count) ** 4).to(device)


def soft_nms_ratios(count: int, device: str) -> dict[str, str]:
    boxes, scores = candidates(count, device)
    rivals = {"torchvision's hard NMS": partial(nms, boxes, scores, 0.7)}
    if find_spec("mmcv"):
        from mmcv.ops import soft_nms as mmcv_soft_nms

        rivals["mmcv's Soft-NMS"] = partial(mmcv_soft_nms, boxes, scores, method="gaussian")
    times = take_turns({"ours": partial(ours, boxes, scores), **rivals}, ROUNDS[count], warmups=1)
    return {f"Soft-NMS against {rival}, {count:,} boxes": spread(times[rival] / times["ours"]) for rival in rivals}


def soft_nms_memory(count: int) -> dict[str, str]:
    boxes, scores = (x.double() for x in candidates(count, "cpu"))  # so that all its copies are NumPy's, and traced
    tracemalloc.start()
    ours(boxes, scores)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return {f"Soft-NMS working memory, {count:,} boxes": f"{peak / 1e6:.1f} MB"}
