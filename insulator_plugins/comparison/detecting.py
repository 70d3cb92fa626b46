"""What a checkpoint finds in a split, exactly as `yolo val` runs it."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from ultralytics import YOLO
from ultralytics.utils import DEFAULT_CFG_DICT
from ultralytics.utils.ops import ltwh2xyxy

from insulator_plugins.comparison.dataset import Split
from insulator_plugins.imaging.detections import Detections
from insulator_plugins.spelling import name_key

HARD, SOFT, NMS_FREE = "hard NMS", "Soft-NMS", "NMS-free"


def suppressions(weights: Path) -> dict[str, dict[str, Any]]:
    """The ways in which a checkpoint can be run, each with its arguments to `yolo val` and `yolo predict`."""
    head = YOLO(weights).model.model[-1]
    if "RTDETR" in type(head).__name__:
        return {NMS_FREE: {}}
    ways: dict[str, dict[str, Any]] = {HARD: {"soft_nms": False}, SOFT: {"soft_nms": True}}
    if getattr(head, "one2one_cv2", None) is None:
        return ways
    # YOLO26 and YOLOv10 have a head for each. The host changed the argument that picks one, and its default.
    dense, one_to_one = ({"end2end": False}, {}) if "end2end" in DEFAULT_CFG_DICT else ({}, {"nms": False})
    return {name: options | dense for name, options in ways.items()} | {NMS_FREE: one_to_one}


def detect(weights: Path | str, split: Split, **options: Any) -> list[Detections]:
    """For each of the split's photos. Classes are matched by name, and those that the split lacks are left out."""
    model, found = YOLO(weights), {}
    numbers = {name_key(name): number for number, name in enumerate(split.classes)}
    validator: Any = model.task_map[model.task]["validator"]

    class Collector(validator):
        def update_metrics(self, preds: list[dict[str, Any]], batch: dict[str, Any]) -> None:
            (pred,), photo = preds, self._prepare_batch(0, batch)
            self.jdict: list[dict[str, Any]] = []
            self.pred_to_json(self.scale_preds(pred, photo), photo)  # RT-DETR's boxes reach the photo's scale only here
            boxes = ltwh2xyxy(np.array([row["bbox"] for row in self.jdict]).reshape(-1, 4))
            labels = np.array(
                [numbers.get(name_key(self.names[label]), -1) for label in pred["cls"].long().tolist()], int
            )
            found[Path(photo["im_file"])] = Detections(boxes, pred["conf"].float().cpu().numpy(), labels)[labels >= 0]

        def get_stats(self) -> dict[str, Any]:
            return {}

        def print_results(self) -> None:
            """pycocotools does the scoring."""

    with TemporaryDirectory() as scratch:
        # One photo at a time: when a batch's NMS runs past a time limit, the host drops the other photos' boxes.
        place = {"data": str(split.data_yaml), "split": split.name, "project": scratch}
        model.val(Collector, batch=1, plots=False, verbose=False, **place, **options)
    return [found[photo] for photo in split.photos]
