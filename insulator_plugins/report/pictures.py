"""The pictures that a report keeps of a photo: a preview, a crop for each defect, and each damaged string."""

import hashlib
from dataclasses import replace
from io import BytesIO

from PIL import Image, ImageDraw

from insulator_plugins.imaging.photos import Photo
from insulator_plugins.imaging.rectangles import Rect
from insulator_plugins.inference.results import Detection, PhotoResult

PICTURES = "pictures"

Pictures = dict[str, bytes]  # JPEG files, by their paths in the report.

_PREVIEW_SIZE, _STRING_SIZE, _CROP_SIZE = 1024, 512, 256  # See `Photo.part`.
_CROP_OUTLINE = "#ffd60a"


def with_pictures(result: PhotoResult, photo: Photo) -> tuple[PhotoResult, Pictures]:
    """The result with the paths of its pictures filled in, and those pictures."""
    preview = picture_path(result.photo, "photo")
    pictures, defects = {preview: _jpeg(photo.part(photo.area, _PREVIEW_SIZE), quality=70)}, []
    for number, defect in enumerate(result.defects, 1):
        path = picture_path(result.photo, str(number))
        pictures[path] = crop_around(defect.box, photo)
        defects.append(replace(defect, crop=path))
    for number, string in enumerate(result.insulators, 1):
        if any(defect.insulator == number for defect in defects):
            area = string_area(string, photo.area)
            pictures[string_picture(preview, area)] = _jpeg(photo.part(area, _STRING_SIZE), quality=80)
    return replace(result, preview=preview, defects=defects), pictures


def crop_around(box: Rect, photo: Photo, string: Rect | None = None) -> bytes:
    """A JPEG of a box, outlined, with enough around it to judge it by. With its `string`, that is shown whole."""
    shown, size = (box, _CROP_SIZE) if string is None else (box | string, _STRING_SIZE)
    side = max(2 * box.length, _CROP_SIZE, shown.length * 9 // 8)
    area = shown.framed(side, side, within=photo.area)
    left, top = area[:2]
    picture = photo.part(area, size)
    outline = Rect(box.x1 - left, box.y1 - top, box.x2 - left, box.y2 - top)
    outline, width = outline.scaled(picture.width / area.width), 2
    if string:  # It is small there, so the line is heavier, and outside the box.
        outline, width = outline.grown(picture.width // 80), max(picture.width // 130, 2)
    ImageDraw.Draw(picture).rectangle(outline, outline=_CROP_OUTLINE, width=width)
    return _jpeg(picture, quality=88)


def string_area(string: Detection, photo: Rect) -> Rect:
    """A whole string, with its fittings and room for marks beside it."""
    box = string.box
    if string.axis:  # It may run on past the box.
        xs, ys = string.axis[::2], string.axis[1::2]
        box |= Rect(min(xs), min(ys), max(xs), max(ys))
    box = box.grown(box.length // 5 + 1)
    return box.framed(max(box.width, box.height), max(box.height, box.width * 3 // 5), within=photo)


def string_picture(preview: str, area: Rect) -> str:
    """Its name says what it shows, so no result has to record it."""
    return f"{preview.removesuffix('.jpg')}-{'-'.join(map(str, area))}.jpg"


def picture_path(photo: str, label: str) -> str:
    return f"{PICTURES}/{file_key(photo)}-{label}.jpg"


def file_key(photo: str) -> str:
    """A file name for a photo that is short, and safe in any file system and address."""
    return hashlib.sha256(photo.encode()).hexdigest()[:16]


def _jpeg(picture: Image.Image, quality: int) -> bytes:
    picture.save(file := BytesIO(), "JPEG", quality=quality)
    return file.getvalue()
