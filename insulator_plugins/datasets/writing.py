"""Writing splits as a dataset that both hosts read. docs/datasets.md describes the layout."""

import json
from collections.abc import Callable
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import Any

import yaml
from PIL import Image

from insulator_plugins.datasets.samples import DATA_YAML, Sample, Splits
from insulator_plugins.imaging.photos import JPEG_END, JPEG_START, open_photo
from insulator_plugins.spelling import name_key
from insulator_plugins.terminal import progress


def name_files(samples: list[Sample]) -> dict[str, Sample]:
    """Each sample under its photo's name, numbered where two would share a label file."""
    wanted = {name_key(sample.file_name.stem) for sample in samples}
    given: set[str] = set()
    named = {}
    for sample in samples:
        stem = sample.file_name.stem
        if name_key(stem) in given:
            numbered = (f"{sample.file_name.stem}_{number}" for number in count(2))
            stem = next(name for name in numbered if name_key(name) not in wanted and name_key(name) not in given)
        given.add(name_key(stem))
        named[stem + sample.path.suffix] = sample
    return named


def write_split(folder: Path, split: str, files: dict[str, Sample], names: list[str]) -> None:
    images, labels, annotations = folder / "images" / split, folder / "labels" / split, folder / "annotations"
    for subfolder in (images, labels, annotations):
        subfolder.mkdir(parents=True, exist_ok=True)
    decode = lru_cache(maxsize=1)(open_photo)  # A photo's tiles follow one another.
    for file_name, sample in progress(files.items(), f"Writing {split}"):
        _write_photo(sample, images / file_name, decode)
        (labels / file_name).with_suffix(".txt").write_text(_yolo_rows(sample, names), encoding="ascii")
    # ASCII with escapes, because pycocotools opens the file in the locale's encoding.
    (annotations / f"{split}.json").write_text(json.dumps(_coco(files, names)), encoding="ascii")


def write_data_yaml(folder: Path, splits: Splits, names: list[str]) -> None:
    # Without a `path` key, Ultralytics looks beside this file, so the dataset can be moved.
    data = {**{split: f"images/{split}" for split in splits}, "names": names}
    text = yaml.safe_dump(data, sort_keys=False, allow_unicode=True)
    (folder / DATA_YAML).write_text(text, encoding="utf-8")


def _write_photo(sample: Sample, target: Path, decode: Callable[[Path], Image.Image]) -> None:
    """A real copy, never a link: Ultralytics rewrites photos that it thinks are damaged."""
    if sample.tile or sample.orientation != 1:
        # Turned for good, since OpenCV follows the EXIF tag in some formats and versions only.
        options: dict[str, Any] = {} if target.suffix.lower() in (".tif", ".tiff") else {"quality": 95}
        decode(sample.path).crop(sample.tile).save(target, **options)
        return
    data = sample.path.read_bytes()
    if data.startswith(JPEG_START) and not data.endswith(JPEG_END):
        data += JPEG_END  # Cameras append data, for which Ultralytics would warn and re-encode the photo.
    target.write_bytes(data)


def _yolo_rows(sample: Sample, names: list[str]) -> str:
    width, height = sample.width, sample.height
    return "".join(
        f"{names.index(name)} {(x1 + x2) / 2 / width:.6f} {(y1 + y2) / 2 / height:.6f} "
        f"{(x2 - x1) / width:.6f} {(y2 - y1) / height:.6f}\n"
        for name, x1, y1, x2, y2 in sample.boxes
    )


def _coco(files: dict[str, Sample], names: list[str]) -> dict[str, Any]:
    images = []
    annotations: list[dict[str, Any]] = []
    for image_id, (file_name, sample) in enumerate(files.items(), 1):
        images.append({"id": image_id, "file_name": file_name, "width": sample.width, "height": sample.height})
        for name, x1, y1, x2, y2 in sample.boxes:
            width, height = round(x2 - x1, 2), round(y2 - y1, 2)
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": image_id,
                    "category_id": names.index(name) + 1,
                    "bbox": [x1, y1, width, height],
                    "area": round(width * height, 2),
                    "iscrowd": 0,
                }
            )
    categories = [{"id": number, "name": name} for number, name in enumerate(names, 1)]
    # Some pycocotools versions need "info" to load results.
    return {"info": {}, "images": images, "annotations": annotations, "categories": categories}
