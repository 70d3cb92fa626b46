"""CreateML JSON: a list of photos with boxes by their centres. LabelImg writes a list of one for each photo."""

from typing import Any

from insulator_plugins.datasets.reading.formats import shapes
from insulator_plugins.datasets.reading.formats.label_file import Contents, LabelFile
from insulator_plugins.datasets.reading.formats.labels import Labels


def read(file: LabelFile) -> Contents | None:
    match file.json:
        case [{"image": str(), "annotations": _} | {"imagefilename": str()}, *others] as photos:
            one_of_many = bool(others) or not file.has_photo
            return Contents([_read_photo(file, photo, one_of_many) for photo in photos])
    return None


def _read_photo(file: LabelFile, photo: dict[str, Any], one_of_many: bool) -> Labels:
    name = (photo.get("imagefilename") or photo["image"]).strip()
    labels = Labels(file.path, name, one_of_many=one_of_many)
    for position, item in enumerate(photo["annotation" if "annotation" in photo else "annotations"], 1):
        with labels.reading(f"{name}, annotation {position}"):
            box = item["coordinates"]
            labels.add(item["label"], shapes.rectangle_from_centre(box["x"], box["y"], box["width"], box["height"]))
    return labels
