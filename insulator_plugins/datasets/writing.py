"""Writing splits as a dataset that both hosts read. docs/datasets.md describes the layout."""

import json
import os
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import Any

import yaml
from PIL import Image

from insulator_plugins.datasets.samples import DATA_YAML, Box, Sample, Splits, Task
from insulator_plugins.imaging.photos import JPEG_END, JPEG_START, open_photo
from insulator_plugins.spelling import name_key
from insulator_plugins.terminal import progress

_MAX_NAME_BYTES = 255


def name_files(samples: list[Sample]) -> dict[str, Sample]:
    """Each sample under its photo's name: numbered where two would share a label file, and cut where too long."""
    stems = [_stem(sample) for sample in samples]
    taken = set(map(name_key, stems))
    numbers: dict[str, Iterator[int]] = {}
    named = {}
    for sample, stem in zip(samples, stems, strict=True):
        if name_key(stem) in numbers:
            numbered = (_stem(sample, f"_{number}") for number in numbers[name_key(stem)])
            stem = next(name for name in numbered if name_key(name) not in taken)
            taken.add(name_key(stem))
        else:
            numbers[name_key(stem)] = count(2)
        named[stem + sample.file_name.suffix] = sample
    return named


def _stem(sample: Sample, number: str = "") -> str:
    stem, ending = sample.path.stem, sample.corner_mark + number
    while len(os.fsencode(stem + ending + sample.file_name.suffix)) > _MAX_NAME_BYTES:
        stem = stem[:-1]
    return stem + ending


def write_split(folder: Path, split: str, files: dict[str, Sample], names: list[str], task: Task = Task.DETECT) -> None:
    images, labels, annotations = folder / "images" / split, folder / "labels" / split, folder / "annotations"
    for subfolder in (images, labels, annotations):
        subfolder.mkdir(parents=True, exist_ok=True)
    decode = lru_cache(maxsize=1)(open_photo)  # A photo's tiles follow one another.
    for file_name, sample in progress(files.items(), f"Writing {split}"):
        _write_photo(sample, images / file_name, decode)
        rows = "".join(_yolo_row(box, sample, names, task) for box in sample.boxes)
        (labels / file_name).with_suffix(".txt").write_text(rows, encoding="ascii")
    # ASCII with escapes, because pycocotools opens the file in the locale's encoding.
    (annotations / f"{split}.json").write_text(json.dumps(_coco(files, names)), encoding="ascii")


def write_data_yaml(folder: Path, splits: Splits, names: list[str]) -> None:
    # Without a `path` key, Ultralytics looks beside this file, so the dataset can be moved.
    data = {**{split: f"images/{split}" for split in splits}, "names": names}
    text = yaml.safe_dump(data, sort_keys=False, allow_unicode=True)
    (folder / DATA_YAML).write_text(text, encoding="utf-8")


def _write_photo(sample: Sample, target: Path, decode: Callable[[Path], Image.Image]) -> None:
    """A real copy, never a link: Ultralytics rewrites photos that it thinks are damaged."""
    if sample.tile or sample.orientation != 1 or sample.is_deep:
        # OpenCV follows the EXIF tag in some formats and versions only, and reads deep photos flat or not at all.
        options: dict[str, Any] = {} if target.suffix.lower() in (".tif", ".tiff") else {"quality": 95}
        decode(sample.path).crop(sample.tile).save(target, **options)
        return
    data = sample.path.read_bytes()
    if data.startswith(JPEG_START) and not data.endswith(JPEG_END):
        data += JPEG_END  # Cameras append data, for which Ultralytics would warn and re-encode the photo.
    target.write_bytes(data)


def _yolo_row(box: Box, sample: Sample, names: list[str], task: Task) -> str:
    centre_and_size = ((box.x1 + box.x2) / 2, (box.y1 + box.y2) / 2), (box.x2 - box.x1, box.y2 - box.y1)
    pairs = box.outline[0] if task is Task.OBB else centre_and_size
    columns = " ".join(f"{x / sample.width:.6f} {y / sample.height:.6f}" for x, y in pairs)
    return f"{names.index(box.name)} {columns}\n"


def _coco(files: dict[str, Sample], names: list[str]) -> dict[str, Any]:
    images = []
    annotations: list[dict[str, Any]] = []
    for image_id, (file_name, sample) in enumerate(files.items(), 1):
        images.append({"id": image_id, "file_name": file_name, "width": sample.width, "height": sample.height})
        for name, x1, y1, x2, y2, outline in sample.boxes:
            width, height = round(x2 - x1, 2), round(y2 - y1, 2)
            polygons = [[value for point in polygon for value in point] for polygon in outline]
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": image_id,
                    "category_id": names.index(name) + 1,
                    "bbox": [x1, y1, width, height],
                    "area": round(width * height, 2),
                    "iscrowd": 0,
                    **({"segmentation": polygons} if polygons else {}),
                }
            )
    categories = [{"id": number, "name": name} for number, name in enumerate(names, 1)]
    # Some pycocotools versions need "info" to load results.
    return {"info": {}, "images": images, "annotations": annotations, "categories": categories}
