"""`insulator prepare REPORT... OUT`: the photos that a reviewer has checked, as a dataset."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from insulator_plugins.datasets.measuring import measure_photo
from insulator_plugins.datasets.prepare import Options, Prepared, prepare_samples
from insulator_plugins.datasets.samples import Box, Remarks, Sample
from insulator_plugins.datasets.tile_samples import crop
from insulator_plugins.errors import InsulatorError
from insulator_plugins.files import require_empty_folder
from insulator_plugins.imaging.photos import PhotoError
from insulator_plugins.imaging.rectangles import Rect
from insulator_plugins.inspection.close_looks import close_look_areas
from insulator_plugins.inspection.report.folder import ReportFolder
from insulator_plugins.inspection.report.survey.marks import Mark
from insulator_plugins.inspection.report.survey.survey import Survey
from insulator_plugins.inspection.report.survey.tally import counted
from insulator_plugins.inspection.search import insulator_under
from insulator_plugins.inspection.towers.grouping import group_photos, place_of
from insulator_plugins.terminal import printable, progress

_RELINK = "If they have moved, run: insulator review REPORT --photos FOLDER --no-serve"


def prepare_reports(reports: Sequence[Path], out: Path, options: Options, *, skip_invalid: bool = False) -> Prepared:
    """Each checked photo and its close looks. A rejected finding gets no box, so it is learnt as background."""
    require_empty_folder(out)
    surveys = [survey for report in reports if (survey := Survey(ReportFolder(report))).journal.checked]
    if not surveys:
        raise InsulatorError("No photo is marked as checked. In `insulator review`, press K on each one that is right.")
    folders = [_photos_folder(survey, out) for survey in surveys]
    remarks = Remarks(Path(os.path.commonpath(folders)) if len({f.anchor for f in folders}) == 1 else folders[0])
    towers = _tower_keys(surveys)
    views: dict[str, list[Sample]] = {}  # By checksum: of a photo in several reports, the last one counts.
    for survey, folder in zip(surveys, folders, strict=True):
        for name, marks in progress(_checked_marks(survey).items(), "Reading"):
            if any(survey.is_defect(mark) and mark.verdict == "unreviewed" for mark in marks):
                remarks.note(folder / name, "is checked but has an unreviewed finding, so it is left out")
            elif photo := _measured(folder / name, survey.photos[name].sha256, remarks):
                if photo.checksum in views:
                    remarks.note(photo.path, "was checked more than once; the last report's boxes are used")
                photo = replace(photo, group=towers[survey, name])
                views[photo.checksum] = list(_with_close_looks(photo, marks, survey, remarks))
    if remarks.problems and not (skip_invalid and views):
        file, cause = remarks.problems[0]
        raise InsulatorError(
            f"{counted(len(remarks.problems), 'checked photo')} cannot be used. {printable(file)} {cause}.\n{_RELINK}\n"
            "Or add --skip-invalid to go on without them."
        )
    samples = [view for own in views.values() for view in own]
    remarks.note(remarks.source, f"{len(views):,} checked photos gave {len(samples) - len(views):,} close looks")
    return prepare_samples(samples, out, remarks, options, [name for survey in surveys for name in _classes(survey)])


def _photos_folder(survey: Survey, out: Path) -> Path:
    if (folder := survey.report.photos_folder) is None:
        raise InsulatorError(f"{survey.report.path} does not say where its photos are. {_RELINK}")
    if out.resolve().is_relative_to(folder):
        raise InsulatorError(f"{out} lies among the photos, which are never changed. Choose a folder outside {folder}.")
    return folder


def _classes(survey: Survey) -> list[str]:
    """In the model's order. One that `--defect` left out was not reviewed."""
    reviewed = (*survey.insulator_classes, *survey.defect_classes)
    return [name for name in survey.manifest.model_classes if name in reviewed]


def _checked_marks(survey: Survey) -> dict[str, list[Mark]]:
    marks: dict[str, list[Mark]] = {name: [] for name in survey.photos if name in survey.journal.checked}
    for mark in survey.marks.values():
        if mark.photo in marks and mark.verdict != "rejected":
            marks[mark.photo].append(mark)
    return marks


def _measured(path: Path, checksum: str | None, remarks: Remarks) -> Sample | None:
    try:
        if (photo := measure_photo(path)).checksum == checksum:
            return photo
        remarks.problem(path, "is not the photo that was inspected")
    except PhotoError as error:
        remarks.problem(path, error.cause)
    return None


def _with_close_looks(photo: Sample, marks: list[Mark], survey: Survey, remarks: Remarks) -> Iterator[Sample]:
    strings = [mark.box for mark in marks if not survey.is_defect(mark)]
    defects = [mark.box for mark in marks if survey.is_defect(mark)]
    if survey.insulator_classes and any(insulator_under(box, strings) is None for box in defects):
        remarks.note(photo.path, "a defect lies on no insulator; draw its string, or that is learnt as background")
    yield (photo := replace(photo, boxes=tuple(Box(mark.name, *mark.box) for mark in marks)))
    yield from (crop(photo, area) for area in close_look_areas(strings, Rect(0, 0, photo.width, photo.height)))


def _tower_keys(surveys: list[Survey]) -> dict[tuple[Survey, str], str]:
    """The same key for one tower in any report. Photos with no position and no folder to tell them apart get none."""
    keys: dict[tuple[Survey, str], str] = {}
    listed = {}
    for survey in surveys:
        for tower in survey.towers:
            if tower.grouped_by == "list" and tower.place:
                listed[str(tower.place)] = tower.place
            key = str(tower.place or tower.name) if tower.place or len(survey.towers) > 1 else ""
            keys |= {(survey, photo): key for photo in tower.photos}
    # Each report clustered and numbered its towers by itself, so photos with a position are grouped again, together.
    placed = [(survey, photo) for survey, photo in keys if place_of(survey.photos[photo].camera)]
    cameras = {str(number): survey.photos[photo].camera for number, (survey, photo) in enumerate(placed)}
    for tower in group_photos(cameras, listed):
        keys |= {placed[int(number)]: tower.name for number in tower.photos}
    return keys
