"""From one photo's file to its result and pictures in the report."""

from dataclasses import replace
from pathlib import Path

from insulator_plugins.imaging.camera import Camera, read_camera
from insulator_plugins.imaging.photos import PhotoError, PhotoFile, PhotoTooLarge
from insulator_plugins.inspection.judging import obstacle, photo_status
from insulator_plugins.inspection.photo import Photo
from insulator_plugins.inspection.report.folder import ReportFolder
from insulator_plugins.inspection.report.results import Finding, Result
from insulator_plugins.inspection.search import insulator_under, search
from insulator_plugins.runners.model import Model


def examine(name: str, path: Path, model: Model, report: ReportFolder) -> Result:
    """A photo that cannot be read gets no saved result, so the next run tries a better copy."""
    camera = Camera()
    try:
        file = PhotoFile(path)
        camera = read_camera(file.stored)
        photo = Photo(file)
        insulators, defects = _findings(photo, model, report)
        status = photo_status(insulators, defects)
        checksum = file.sha256()
        result = Result(name, status, camera, None, checksum, *file.size, insulators=insulators, defects=defects)
        result = _with_pictures(result, photo, report)
    except PhotoError as error:
        return Result(name, "too_large" if isinstance(error, PhotoTooLarge) else "unreadable", camera, error.cause)
    report.save_result(result)
    return result


def refresh(result: Result, path: Path, report: ReportFolder) -> None:
    """Adds what an earlier run's result lacks. Its findings stay, since a review may refer to them."""
    file = PhotoFile(path)
    if (camera := read_camera(file.stored)) != result.camera:
        report.save_camera(result.photo, camera)
    if not report.has_pictures(result):
        _with_pictures(result, Photo(file), report)


def _findings(photo: Photo, model: Model, report: ReportFolder) -> tuple[list[Finding], list[Finding]]:
    settings = report.manifest.settings
    found, looks = search(photo, model, settings)
    rows = zip(found.labels, found.scores, found.rects(), strict=True)
    findings = [Finding(model.classes[label], round(float(score), 4), box) for label, score, box in rows]
    strings = [one for one in findings if one.name in model.insulator_classes(settings.defect_classes)]
    insulators = [replace(string, obstacle=obstacle(string.box, photo, looks)) for string in strings]
    boxes = [insulator.box for insulator in insulators]
    defects = [one for one in findings if one.name in settings.defect_classes]
    return insulators, [replace(defect, insulator=insulator_under(defect.box, boxes)) for defect in defects]


def _with_pictures(result: Result, photo: Photo, report: ReportFolder) -> Result:
    defects = [
        replace(defect, crop=report.save_picture(photo.crop(defect.box), result.photo, str(number), quality=88))
        for number, defect in enumerate(result.defects, 1)
    ]
    preview = report.save_picture(photo.preview(), result.photo, "photo", quality=70)
    return replace(result, preview=preview, defects=defects)
