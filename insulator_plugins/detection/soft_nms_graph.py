"""Soft-NMS as a loop of tensor operations, for ONNX and TorchScript, which cannot hold the NumPy one."""

from functools import cache
from typing import Any

import torch
from torch import Tensor

from insulator_plugins.detection.soft_nms import SoftNMS


def soft_nms_graph(
    boxes: Tensor,
    scores: Tensor,
    settings: SoftNMS,
    confidence: float,
    max_detections: int,
    *,
    agnostic: bool,
) -> Tensor:
    """From (batch, slot, 4) and (batch, slot, class) to (batch, max_detections, 6), padded with zeros.

    A row is a box, its decayed score and its best class.
    """
    best, labels = scores.float().max(dim=2)
    rows = torch.cat([boxes.float(), best.unsqueeze(2), labels.unsqueeze(2).float()], dim=2)
    # The loop sees only slots that matter in some image, and the first one so that it never sees none.
    matters = (best.amax(dim=0) > confidence) | (torch.ones_like(labels[0]).cumsum(0) == 1)
    rows = rows.index_select(1, matters.nonzero()[:, 0])
    groups = rows[:, :, 5] * (0.0 if agnostic else 1.0)
    numbers = (confidence, settings.sigma, settings.iou_threshold, settings.duplicate_iou)
    kept = _scripted_loop()(rows, groups, max_detections, settings.method == "gaussian", *map(float, numbers))
    padding = torch.zeros_like(rows[:, :1]).repeat(1, max_detections, 1)
    return torch.cat([kept, padding], dim=1)[:, 1 : max_detections + 1].to(boxes.dtype)


@cache
def _scripted_loop() -> Any:
    return torch.jit.script(_loop)  # tracing would unroll the loop for the example input


def _loop(
    rows: Tensor,
    groups: Tensor,
    limit: int,
    gaussian: bool,
    confidence: float,
    sigma: float,
    iou_threshold: float,
    duplicate_iou: float,
) -> Tensor:
    starts, ends, scores = rows[:, :, 0:2], rows[:, :, 2:4], rows[:, :, 4]
    areas = (ends - starts).prod(dim=2)
    kept = torch.zeros_like(rows[:, :1])  # a spare first row: some runtimes refuse an empty loop variable
    count = 0
    while count < limit and bool(scores.max() > confidence):
        score, index = scores.max(dim=1, keepdim=True)
        row = rows.gather(1, index.unsqueeze(2).repeat(1, 1, 6))
        found = torch.cat([row[:, :, :4], score.unsqueeze(2), row[:, :, 5:]], dim=2)
        kept = torch.cat([kept, found * (score > confidence).unsqueeze(2).float()], dim=1)

        shared = (torch.minimum(ends, row[:, :, 2:4]) - torch.maximum(starts, row[:, :, 0:2])).relu().prod(dim=2)
        overlap = shared / (areas + areas.gather(1, index) - shared + 1e-9)
        overlap = overlap * (groups == groups.gather(1, index)).float()
        decay = torch.exp(-overlap * overlap / sigma) if gaussian else 1.0 - overlap
        decay = torch.where(overlap < iou_threshold, torch.ones_like(decay), decay)
        scores = (scores * decay * (overlap <= duplicate_iou).float()).scatter(1, index, torch.zeros_like(score))
        count += 1
    return kept
