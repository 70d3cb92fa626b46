"""Label Studio's JSON and JSON-MIN: a list of tasks, with sizes in per cent of the photo's sides."""

from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from insulator_plugins.datasets.reading.formats import shapes
from insulator_plugins.datasets.reading.formats.label_file import Contents, LabelFile
from insulator_plugins.datasets.reading.formats.labels import Labels, number, stated_size
from insulator_plugins.datasets.samples import Point
from insulator_plugins.imaging.photos import is_photo

Region = dict[str, Any]  # A result's value and the result's own keys together, as JSON-MIN has them.

_LABEL_KEYS = ("rectanglelabels", "polygonlabels", "ellipselabels", "brushlabels", "keypointlabels", "labels")
_SHAPE_KEYS = {"x", "points", "rle", "vertices"}


def read(file: LabelFile) -> Contents | None:
    match file.json:
        case [{"data": dict()}, *_] as tasks:
            found = [(task["data"], _regions(annotation)) for task in tasks for annotation in _finished(task)]
        case [dict(), *_] as tasks if any("annotation_id" in task for task in tasks):
            found = [(task, _short_regions(task)) for task in tasks if task.get("annotation_id")]
        case _:
            return None
    return Contents([_read_annotation(file.path, _photo_name(data), regions) for data, regions in found])


def _finished(task: dict[str, Any]) -> list[dict[str, Any]]:
    """A task that was skipped, or has only a model's predictions, is not a photo without objects."""
    done = [each for each in task.get("annotations") or task.get("completions") or [] if not each.get("was_cancelled")]
    return [each for each in done if each.get("ground_truth")] or done


def _regions(annotation: dict[str, Any]) -> list[Region]:
    """The results that share an id are one region: a shape, its labels and its choices."""
    regions: dict[Any, Region] = {}
    for position, result in enumerate(annotation["result"]):
        if result.get("type") != "relation":
            regions.setdefault(result.get("id") or position, {}).update(result, **result["value"])
    return list(regions.values())


def _short_regions(task: dict[str, Any]) -> list[Region]:
    return [item for value in task.values() if isinstance(value, list) for item in value if isinstance(item, dict)]


def _photo_name(data: dict[str, Any]) -> str:
    for value in (data.get("image"), *data.values()):
        if isinstance(value, str):
            address = urlsplit(value.strip())
            name = parse_qs(address.query.replace("+", "%2B")).get("d", [unquote(address.path)])[0]
            if is_photo(Path(name)):
                return Path(name).name if "/upload/" in name else name  # That folder is the project's number.
    raise ValueError("is from Label Studio, but a task's data names no photo")


def _read_annotation(path: Path, photo_name: str, regions: list[Region]) -> Labels:
    labels = Labels(path, photo_name, in_fractions=True, one_of_many=True)
    for position, region in enumerate(regions, 1):
        if region.keys().isdisjoint(_SHAPE_KEYS):  # A choice or a text about the whole photo.
            continue
        with labels.reading(f"{photo_name}, region {position}"):
            labels.size = stated_size(region.get("original_width"), region.get("original_height"))
            names = [name for key in _LABEL_KEYS for name in region.get(key) or []]
            for name in dict.fromkeys(names or [None]):
                labels.add(name, _points(region, labels.size))
    return labels


def _points(region: Region, size: tuple[float, float] | None) -> list[Point]:
    """In fractions. Angles hold in pixels, so shapes are turned there."""
    if "points" in region:
        return [(number(x) / 100, number(y) / 100) for x, y in region["points"]]
    if "radiusX" not in region and "height" not in region:
        raise ValueError("a brush stroke, a line or a key point gives no box")
    if number(region.get("rotation") or 0) and not size:
        raise ValueError("is turned, but 'original_width' or 'original_height' is missing")
    width, height = size or (1, 1)
    keys = ("x", "y", "radiusX", "radiusY") if "radiusX" in region else ("x", "y", "width", "height")
    x, y, across, down = (number(region[key]) * side / 100 for key, side in zip(keys, (width, height) * 2, strict=True))
    shape = shapes.ellipse if "radiusX" in region else shapes.rectangle_from_corner
    points = shapes.turned(shape(x, y, across, down), (x, y), region.get("rotation"))
    return [(x / width, y / height) for x, y in points]
