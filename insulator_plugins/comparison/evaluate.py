"""Running a checkpoint on a split: the split's labels, the detections under each NMS, and the model's costs."""

import hashlib
import json
import time
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from scipy.cluster.hierarchy import DisjointSet
from ultralytics import YOLO
from ultralytics.data import YOLODataset
from ultralytics.data.utils import check_det_dataset
from ultralytics.utils import DEFAULT_CFG_DICT
from ultralytics.utils.ops import ltwh2xyxy, xywhn2xyxy

from insulator_plugins.comparison.statistics import coco_boxes, coco_dataset
from insulator_plugins.datasets.samples import DATA_YAML, REPORT
from insulator_plugins.detection.soft_nms import parse_soft_nms
from insulator_plugins.errors import InsulatorError
from insulator_plugins.files import sha256, staged_file
from insulator_plugins.imaging.detections import Detections, from_rows
from insulator_plugins.imaging.photos import JPEG_END, JPEG_START, open_photo
from insulator_plugins.nn.flops import count_flops
from insulator_plugins.spelling import name_key
from insulator_plugins.ultralytics.layers import plugin_head

NMS_NAMES = {"hard": "hard NMS", "soft": "Soft-NMS", "free": "NMS-free"}
NMS_SETTINGS = ("soft_nms", "iou", "max_det", "agnostic_nms")  # They change what is scored, and not what is learnt.
COSTS = {"parameters": ",.0f", "GFLOPs": ".2f", "megabytes": ".1f", "latency ms": ".1f"}  # with their formats
PHOTOS, ROUNDS = 5, 20  # for timing

_CURE = "`insulator prepare SOURCE OUT --keep-split` makes a dataset that works."

Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class Split:
    """Photos and labels, as Ultralytics reads them when it trains."""

    data_yaml: Path
    name: str
    classes: list[str]
    photos: list[Path]
    shapes: list[tuple[int, int]]  # heights and widths
    labelled: list[Detections]  # for each photo, with scores of 1
    origins: list[str]  # for each photo, its scene: tiles, copies and shots of one tower share one

    @property
    def scenes(self) -> int:
        return len(set(self.origins))

    @cached_property
    def fingerprint(self) -> str:
        """Of the classes, photos and boxes, wherever they lie."""
        digest = hashlib.sha256(json.dumps(self.classes).encode())
        for photo, labels in zip(self.photos, self.labelled, strict=True):
            digest.update(json.dumps([sha256(photo), labels.boxes.tolist(), labels.labels.tolist()]).encode())
        return digest.hexdigest()


def read_split(dataset: Path, name: str) -> Split:
    """`dataset` is a data.yaml or its folder."""
    try:
        data = check_det_dataset(str(dataset / DATA_YAML if dataset.is_dir() else dataset), autodownload=False)
        if not data.get(name):
            raise InsulatorError(f"{dataset} has no {name} split.")
        photos = _Untouched(data[name], data=data, augment=False)
    except InsulatorError:
        raise
    except Exception as error:  # The host has an error of another type for each fault.
        raise InsulatorError(f"Ultralytics cannot read {dataset} as a dataset: {error}\n{_CURE}") from error
    classes = list(data["names"].values())
    if len(set(map(name_key, classes))) < len(classes):
        raise InsulatorError(f"Two classes of {dataset} have one name. {_CURE}")
    paths = [Path(photo["im_file"]) for photo in photos.labels]
    if unread := sorted(set(photos.listed) - set(paths)):
        raise InsulatorError(f"Ultralytics would leave out {unread[0]}: it or its labels cannot be read. {_CURE}")
    labelled = list(map(_boxes, photos.labels))
    if not any(labelled):
        raise InsulatorError(f"The {name} split of {dataset} has no labelled box.")
    data_yaml = Path(data["yaml_file"]).resolve()
    shapes = [photo["shape"] for photo in photos.labels]
    return Split(data_yaml, name, classes, paths, shapes, labelled, _origins(data_yaml.parent, paths))


class _Untouched(YOLODataset):
    """Stops before the host's scan would re-encode a user's photo in place."""

    def get_img_files(self, *args: Any, **kwargs: Any) -> list[str]:
        files = super().get_img_files(*args, **kwargs)
        self.listed = list(map(Path, files))
        for photo in self.listed:
            data = photo.read_bytes()
            if data.startswith(JPEG_START) and not data.endswith(JPEG_END):
                raise InsulatorError(f"Ultralytics would overwrite {photo}, which it takes for damaged. {_CURE}")
        return files


def _boxes(photo: dict[str, Any]) -> Detections:
    height, width = photo["shape"]
    boxes = xywhn2xyxy(photo["bboxes"], width, height)
    return Detections(boxes, np.ones(len(boxes)), photo["cls"].ravel().astype(int))


def _origins(folder: Path, photos: list[Path]) -> list[str]:
    """A prepared dataset's report says which pictures are tiles or copies of one photo, or shots of one tower."""
    report = json.loads((folder / REPORT).read_bytes()) if (folder / REPORT).is_file() else {}
    if "photos" not in report:
        return list(map(str, photos))
    sources = {folder / picture: source for picture, source in report["photos"].items()}
    origins = [sources.get(photo, str(photo)) for photo in photos]
    groups = report["copies"] + report.get("scenes", [])
    alike = DisjointSet([*origins, *chain.from_iterable(groups)])
    for first, *others in groups:
        for other in others:
            alike.merge(first, other)
    return [alike[origin] for origin in origins]


@dataclass(frozen=True)
class NMS:
    """One way to run a checkpoint."""

    kind: str  # a key of `NMS_NAMES`
    arguments: dict[str, Any]  # of `yolo val` and `yolo predict`

    @property
    def name(self) -> str:
        return NMS_NAMES[self.kind]

    @property
    def iou(self) -> float | None:
        """Above this overlap a box is removed, by Soft-NMS too."""
        return self.arguments.get("iou")

    def __str__(self) -> str:
        """With the threshold, on which any verdict between two kinds rests."""
        return self.name if self.iou is None else f"{self.name} at IoU {self.iou:g}"


def choose_nms(network: Any, kinds: Sequence[str], settings: Mapping[str, Any]) -> list[NMS]:
    """An NMS for each of `kinds` that the network can run, or else its nearest. `soft_nms` in `settings` wins."""
    head = network.model[-1]
    limits = {key: settings[key] for key in ("max_det", "agnostic_nms") if key in settings}
    if "RTDETR" in type(head).__name__:
        if settings.get("soft_nms"):
            raise InsulatorError("RT-DETR runs no NMS, so it takes no soft_nms.")
        return [NMS("free", limits)]
    if "soft_nms" in settings:
        kinds = ["soft" if parse_soft_nms(settings["soft_nms"]) else "hard"]
    own_iou = getattr(plugin_head(network), "nms_iou", DEFAULT_CFG_DICT["iou"])
    dense, choices = limits | {"iou": settings.get("iou", own_iou)}, {}
    if getattr(head, "one2one_cv2", None) is not None:
        # YOLO26 and YOLOv10 have a head for each. The host changed the argument that picks one, and its default.
        is_default = "end2end" in DEFAULT_CFG_DICT
        dense |= {"end2end": False} if is_default else {}
        choices["free"] = limits if is_default else limits | {"nms": False}
    choices["hard"] = dense | {"soft_nms": False}
    choices["soft"] = dense | {"soft_nms": settings.get("soft_nms", True)}
    return [NMS(kind, choices[kind]) for kind in dict.fromkeys(kind if kind in choices else "hard" for kind in kinds)]


def detect(weights: Path | str, split: Split, **options: Any) -> list[Detections]:
    """What `yolo val` finds in each photo. Classes are matched by name, and those that the split lacks are left out."""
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


def write_detections(found: Sequence[Detections], path: Path) -> None:
    """In COCO's results format, with the ids of `write_labels`."""
    rows = coco_boxes(found)
    for row in rows:
        row.update(bbox=[round(value, 3) for value in row["bbox"]], score=round(row["score"], 9))
    with staged_file(path) as draft:
        draft.write_text(json.dumps(rows, separators=(",", ":")), encoding="ascii")


def read_detections(path: Path, split: Split) -> list[Detections]:
    """What `write_detections` stored, for each of the split's photos."""
    photos: list[list[list[float]]] = [[] for _ in split.photos]
    for row in json.loads(path.read_bytes()):
        x, y, width, height = row["bbox"]
        photos[row["image_id"] - 1].append([x, y, x + width, y + height, row["score"], row["category_id"] - 1])
    return list(map(from_rows, photos))


def write_labels(split: Split, path: Path) -> None:
    """The ground truth as COCO JSON, for other tools to score the detections against."""
    coco = coco_dataset(split.labelled, len(split.classes))
    for image, photo, (height, width) in zip(coco["images"], split.photos, split.shapes, strict=True):
        folder = split.data_yaml.parent
        name = photo.relative_to(folder) if photo.is_relative_to(folder) else photo
        image.update(file_name=name.as_posix(), width=width, height=height)
    for category, class_name in zip(coco["categories"], split.classes, strict=True):
        category["name"] = class_name
    for annotation in coco["annotations"]:
        del annotation["score"]
    with staged_file(path) as draft:
        draft.write_text(json.dumps(coco), encoding="ascii")


def measure_costs(candidates: Sequence[tuple[Path, dict[str, Any]]], split: Split) -> list[dict[str, float]]:
    """`COSTS` for each checkpoint with its arguments to `predict`. They are timed now, and side by side."""
    photos = [open_photo(path) for path in split.photos[:: max(len(split.photos) // PHOTOS, 1)][:PHOTOS]]
    costs, predictors = [], {}
    for number, (weights, arguments) in enumerate(candidates):
        model = YOLO(weights)
        predictors[number] = _predictor(model, photos, arguments)
        predictors[number]()
        network = model.predictor.model.model  # with BatchNorm folded, and no head that it does not use
        parameters = sum(parameter.numel() for parameter in network.parameters())
        square = next(network.parameters()).new_zeros(1, network.yaml.get("channels", 3), *model.predictor.imgsz)
        costs.append([parameters, count_flops(network, square) / 1e9, weights.stat().st_size / 1e6])
    times = take_turns(predictors, ROUNDS, warmups=len(photos))
    return [dict(zip(COSTS, [*sizes, np.median(times[number])], strict=True)) for number, sizes in enumerate(costs)]


def _predictor(model: YOLO, photos: list[Image.Image], options: dict[str, Any]) -> Callable[[], object]:
    frames = cycle([np.ascontiguousarray(np.asarray(photo)[..., ::-1]) for photo in photos])  # BGR, as from OpenCV
    return lambda: model.predict(next(frames), verbose=False, save=False, **options)


def take_turns(candidates: Mapping[Key, Callable[[], object]], rounds: int, warmups: int = 2) -> dict[Key, NDArray]:
    """Each candidate's milliseconds in each round. They take turns, so that a slow spell hits them all."""
    times: dict[Key, list[float]] = {name: [] for name in candidates}
    for _ in range(warmups + rounds):
        for name, run in candidates.items():
            start = time.perf_counter()
            run()
            if torch.cuda.is_initialized():
                torch.cuda.synchronize()
            times[name].append(1000 * (time.perf_counter() - start))
    return {name: np.array(values[warmups:]) for name, values in times.items()}
