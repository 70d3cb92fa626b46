"""The photos that a report was made from, where they are still at hand."""

from dataclasses import replace
from pathlib import Path

from insulator_plugins.errors import InsulatorError
from insulator_plugins.files import sha256
from insulator_plugins.imaging.photos import PhotoError, PhotoFile
from insulator_plugins.inspection.examining import refresh
from insulator_plugins.inspection.flight import list_flight
from insulator_plugins.inspection.inspect import way_from
from insulator_plugins.inspection.photo import Photo
from insulator_plugins.inspection.report.folder import ReportFolder
from insulator_plugins.inspection.report.results import Result
from insulator_plugins.inspection.report.survey.marks import Mark
from insulator_plugins.inspection.report.survey.survey import Survey
from insulator_plugins.terminal import progress


def open_original(report: ReportFolder, result: Result) -> PhotoFile | None:
    """Only the very photo that was inspected: cameras reuse names, and a report can name any path."""
    if report.photos_folder is None or not (path := report.photos_folder / result.photo).is_file():
        return None
    try:
        file = PhotoFile(path)
    except PhotoError:
        return None
    return file if file.sha256() == result.sha256 else None


def link_photos(report: ReportFolder, photos: Path) -> None:
    """Notes where the photos are now. A version 1 report also gains their cameras' poses."""
    flight, saved = list_flight(photos), list(report.saved_results())
    same = [
        result
        for result in progress(saved, "Checking the photos")
        if result.photo in flight.photos and sha256(flight.photos[result.photo]) == result.sha256
    ]
    if not same:
        raise InsulatorError(f"{photos} holds none of this report's photos. Give the folder that was inspected.")
    way = way_from(report.path, flight.folder) or flight.folder.resolve().as_posix()
    report.save_manifest(replace(report.manifest, photos_folder=way))
    for result in same:
        refresh(result, flight.photos[result.photo], report)


def with_crop(survey: Survey, mark: Mark) -> Mark:
    """A picture for a box that was drawn or moved: from the original, or else from the preview."""
    result = survey.photos[mark.photo]
    if file := open_original(survey.report, result):
        picture = Photo(file).crop(mark.box)
    elif preview := survey.picture(result.preview):
        photo = Photo(PhotoFile(preview))
        picture = photo.crop(mark.box.scaled(photo.area.width / (result.width or 1)))
    else:
        return replace(mark, crop=None)
    label = "-".join(map(str, mark.box))  # A new name, so that undo finds the old picture.
    return replace(mark, crop=survey.report.save_picture(picture, mark.photo, label, quality=88))
