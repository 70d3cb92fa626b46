"""Inspecting one photo: search it, read its strings disc by disc, and say whether it could be judged."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from insulator_plugins.errors import InsulatorError
from insulator_plugins.imaging.camera import is_thermal, read_camera
from insulator_plugins.imaging.photos import Photo, PhotoFile
from insulator_plugins.imaging.tiles import SMALLEST_TILE_SIZE
from insulator_plugins.inference.model import Model
from insulator_plugins.inference.multiscale import search
from insulator_plugins.inference.quality import obstacle, photo_status
from insulator_plugins.inference.results import Detection, PhotoResult, Settings, insulator_classes, missing_disc_class
from insulator_plugins.inference.strings import insulator_under, read_strings

CONF = 0.3


def inspect_photo(
    photo: str | os.PathLike[str],
    model: Model,
    *,
    conf: float | None = None,
    defect_classes: Sequence[str] = (),
    close_look: bool = True,
    tile_size: int | None = None,
    read_discs: bool = True,
) -> PhotoResult:
    """Finds the insulators and defects in one photo. Nothing is written.

    Args:
        photo: a JPEG, PNG, BMP, TIFF or WebP file.
        model: from `load_model`.
        conf: the lowest confidence to report. By default 0.3, or an export's own threshold if that is higher.
        defect_classes: the classes that are defects. By default, all but the insulators.
        close_look: whether each small string is searched again, enlarged.
        tile_size: with a side in pixels, such as 1280, overlapping tiles are searched too.
        read_discs: whether each string is read disc by disc, which finds missing discs and counts the others.

    Returns:
        The photo's status, camera, insulators and defects.

    Raises:
        InsulatorError: if the file cannot be read as a photo, or a setting does not suit the model.
    """
    model = model if read_discs else replace(model, reader=None)
    settings = choose_settings(model, conf, defect_classes, close_look, tile_size)
    path = Path(photo)
    return examine(path.name, Photo(PhotoFile(path)), model, settings)


def choose_settings(
    model: Model, conf: float | None, defect_classes: Sequence[str], close_look: bool, tile_size: int | None
) -> Settings:
    """Checks what the user gave, and fills in the rest."""
    if conf is None:
        conf = max(CONF, model.lowest_conf)
    if not 0 < conf < 1:
        raise InsulatorError(f"--conf {conf}: give a confidence between 0 and 1.")
    if conf < model.lowest_conf:
        raise InsulatorError(
            f"--conf {conf} would have no effect: {model.name} has NMS inside, which drops what is below "
            f"{model.lowest_conf}. Export it without nms=True."
        )
    if tile_size is not None and tile_size < SMALLEST_TILE_SIZE:
        raise InsulatorError(f"A tile's side must be at least {SMALLEST_TILE_SIZE} pixels, not {tile_size}.")
    wanted = [defect_classes] if isinstance(defect_classes, str) else defect_classes
    reader = model.reader.sha256 if model.reader else None
    return Settings(model.sha256, float(conf), tile_size, model.defect_classes(wanted), close_look, reader)


def examine(name: str, photo: Photo, model: Model, settings: Settings) -> PhotoResult:
    """`inspect_photo`, for a photo that is open and settings that are checked."""
    if is_thermal(photo.file.stored, Path(name).name):
        return PhotoResult(name, "passed_over", read_camera(photo.file.stored), "is a thermal picture")
    found, views = search(photo, model, settings)
    rows = []
    for label, score, box in zip(found.labels, found.scores, found.rects(), strict=True):
        rows.append(Detection(model.classes[label], round(float(score), 4), box))
    string_classes = insulator_classes(model.classes, settings.defect_classes)
    insulators = [one for one in rows if one.name in string_classes]
    defects = [one for one in rows if one.name in settings.defect_classes]

    if model.reader:
        missing = missing_disc_class(model.classes)
        reported = missing if missing in settings.defect_classes else None
        insulators, defects = read_strings(photo, insulators, defects, model.reader.read, reported, settings.conf)
    else:
        boxes = [insulator.box for insulator in insulators]
        defects = [replace(defect, insulator=insulator_under(defect.box, boxes)) for defect in defects]
    insulators = [replace(one, obstacle=obstacle(one.box, photo, views) or one.obstacle) for one in insulators]

    file, status = photo.file, photo_status(insulators, defects)
    camera = read_camera(file.stored)
    return PhotoResult(name, status, camera, None, file.sha256(), *file.size, insulators=insulators, defects=defects)
