"""A split's photos and labels, as Ultralytics reads them when it trains."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from ultralytics.data import YOLODataset
from ultralytics.data.utils import check_det_dataset
from ultralytics.utils.ops import xywhn2xyxy

from insulator_plugins.datasets.samples import DATA_YAML, REPORT
from insulator_plugins.errors import InsulatorError
from insulator_plugins.files import sha256
from insulator_plugins.imaging.detections import Detections
from insulator_plugins.imaging.photos import JPEG_END, JPEG_START
from insulator_plugins.spelling import name_key

_CURE = "`insulator prepare SOURCE OUT --keep-split` makes a dataset that works."


@dataclass(frozen=True)
class Split:
    data_yaml: Path
    name: str
    classes: list[str]
    photos: list[Path]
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
    return Split(data_yaml, name, classes, paths, labelled, _origins(data_yaml.parent, paths))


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
