"""Two transforms that keep the photo centred, as Ultralytics does. The host's hold it to the top left."""

from typing import Any

import cv2
import numpy as np
import torch
from mmcv.transforms import BaseTransform
from mmdet.registry import TRANSFORMS
from mmdet.structures.bbox import autocast_box_type
from torch import Tensor

from insulator_plugins.imaging.letterbox import GREY, letterbox
from insulator_plugins.mmdet.registry import register


@register(TRANSFORMS)
class Letterbox(BaseTransform):
    """For testing: fit the photo into a grey square, so that weights see the same pixels in both hosts.

    It records `letterbox` and no `scale_factor`. A stock head, which would overlook the margin, then fails.
    """

    def __init__(self, size: int) -> None:
        self.size = size

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        results["img"], placement = letterbox(results["img"], self.size)
        results["img_shape"] = (self.size, self.size)
        results["letterbox"] = placement.scale, placement.area[:2]
        return results


def to_photo(boxes: Tensor, meta: dict[str, Any]) -> Tensor:
    """Boxes in the photo's own pixels, after `Letterbox` or the host's `Resize`."""
    scale, margin = meta.get("letterbox") or (meta["scale_factor"], (0, 0))
    corners = (boxes.view(-1, 2, 2) - boxes.new_tensor(margin)) / boxes.new_tensor(scale)
    height, width = meta["ori_shape"][:2]
    return torch.minimum(corners.clamp(min=0), boxes.new_tensor([width, height])).view(-1, 4)


@register(TRANSFORMS)
class RandomZoom(BaseTransform):
    """For training: scale a photo or a mosaic about its centre, shift it, and cut out a square.

    Args:
        shift: the largest shift, as a share of `size`.
        min_visible: a box is dropped when less than this share of it is left, or a side of under 2 px.
    """

    def __init__(
        self, size: int, zoom: tuple[float, float] = (0.5, 1.5), shift: float = 0.1, min_visible: float = 0.1
    ) -> None:
        self.size, self.zoom, self.shift, self.min_visible = size, zoom, shift, min_visible

    @autocast_box_type()
    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        zoom = np.random.uniform(*self.zoom)
        centre = self.size * (0.5 + np.random.uniform(-self.shift, self.shift, 2))
        offset = centre - zoom * np.array(results["img"].shape[1::-1]) / 2
        # OpenCV counts from the centres of pixels, and boxes from their corners.
        matrix = np.column_stack([zoom * np.eye(2), offset + (zoom - 1) / 2])
        results["img_shape"] = square = (self.size, self.size)
        results["img"] = cv2.warpAffine(results["img"], matrix, square, borderValue=GREY)

        boxes = results["gt_bboxes"]
        boxes.rescale_([zoom, zoom])
        boxes.translate_(offset.tolist())
        whole = boxes.areas
        boxes.clip_(square)
        kept = (boxes.areas >= self.min_visible * whole) & (torch.minimum(boxes.widths, boxes.heights) >= 2)
        for key in ("gt_bboxes", "gt_bboxes_labels", "gt_ignore_flags"):
            results[key] = results[key][kept.numpy()]
        return results
