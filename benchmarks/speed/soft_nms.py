"""Soft-NMS against the host's hard NMS on real predictions, and against torchvision's and mmcv's on many boxes.

taskset -c 0 python -m benchmarks.speed.soft_nms PHOTOS
"""

import argparse
import tracemalloc
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch
from torchvision.ops import nms
from ultralytics import YOLO
from ultralytics.utils.nms import non_max_suppression

from benchmarks.speed.peers import OURS
from benchmarks.speed.timing import spread
from insulator_plugins import soft_nms
from insulator_plugins.comparison.evaluate import take_turns
from insulator_plugins.detection.boxes import from_centres
from insulator_plugins.detection.soft_nms import SoftNMS
from insulator_plugins.imaging.letterbox import letterbox
from insulator_plugins.imaging.photos import list_photos, open_photo
from insulator_plugins.ultralytics.nms import suppressed_rows

BOXES_PER_OBJECT = 10
ROUNDS = {3_000: 25, 30_000: 5}  # by the number of boxes
ours = partial(soft_nms, max_detections=300)


@torch.inference_mode()
def batch_ratios(photos: Path) -> dict[str, str]:
    """From the network's output to each photo's rows, as `yolo predict` and `yolo val` ask for them."""
    model = YOLO(f"{OURS}.pt").model
    frames = [letterbox(np.asarray(open_photo(path)), 640)[0] for path in list_photos(photos)[:32]]
    dense = torch.cat([model(torch.from_numpy(frame).permute(2, 0, 1)[None] / 255)[0] for frame in frames])

    def hard(conf: float, multi_label: bool) -> object:
        return non_max_suppression(dense.clone(), conf, 0.7, multi_label=multi_label)  # older hosts write into it

    def soft(conf: float, multi_label: bool) -> object:
        options, settings = SimpleNamespace(conf=conf, max_det=300), SoftNMS(duplicate_iou=0.7)
        rows, _ = suppressed_rows(dense.clone(), settings, options, multi_label=multi_label, agnostic=False)
        return non_max_suppression(rows, conf, 0.7)  # which only filters them

    ratios = {}
    for conf, multi_label in ((0.25, False), (0.001, True)):
        times = take_turns({way: partial(way, conf, multi_label) for way in (hard, soft)}, 25)
        title = f"A batch of {len(dense)} at conf {conf}, in {np.median(times[soft]):.1f} ms, against the host's"
        ratios[title] = spread(times[hard] / times[soft], ".2f")
    return ratios


def candidates(count: int) -> tuple[torch.Tensor, torch.Tensor]:
    """As from a detector at a low confidence: one class, boxes in clusters, and mostly low scores."""
    torch.manual_seed(0)
    objects = torch.rand(count // BOXES_PER_OBJECT, 4).repeat(BOXES_PER_OBJECT, 1)
    size = 10 + 150 * objects[:, 2:] ** 2
    jitter = 0.1 * size.repeat(1, 2) * torch.randn(count, 4)
    boxes = from_centres(640 * objects[:, :2] + jitter[:, :2], size + jitter[:, 2:])
    return boxes, 0.001 + torch.rand(count) ** 4


def soft_nms_ratios(count: int) -> dict[str, str]:
    boxes, scores = candidates(count)
    rivals = {"torchvision's hard NMS": partial(nms, boxes, scores, 0.7)}
    if find_spec("mmcv"):
        from mmcv.ops import soft_nms as mmcv_soft_nms

        rivals["mmcv's Soft-NMS"] = partial(mmcv_soft_nms, boxes, scores, method="gaussian")
    times = take_turns({"ours": partial(ours, boxes, scores), **rivals}, ROUNDS[count], warmups=1)
    return {f"Soft-NMS against {rival}, {count:,} boxes": spread(times[rival] / times["ours"]) for rival in rivals}


def soft_nms_memory(count: int) -> dict[str, str]:
    boxes, scores = (x.double() for x in candidates(count))  # so that all its copies are NumPy's, and traced
    tracemalloc.start()
    ours(boxes, scores)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return {f"Soft-NMS working memory, {count:,} boxes": f"{peak / 1e6:.1f} MB"}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photos", type=Path, help="a folder of photos of insulators")
    results = batch_ratios(parser.parse_args().photos)
    for count in ROUNDS:
        results |= soft_nms_ratios(count)
    results |= soft_nms_memory(30_000) | soft_nms_memory(300_000)
    print("| measure | result |", "|---|--:|", *(f"| {name} | {value} |" for name, value in results.items()), sep="\n")
