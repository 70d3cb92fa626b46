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
from insulator_plugins.inference.multiscale import close_look_areas
from insulator_plugins.inference.photo import insulator_under
from insulator_plugins.report.findings import Finding
from insulator_plugins.report.report import Report, counted
from insulator_plugins.report.store import ReportFolder
from insulator_plugins.report.tower_files import ListedTower
from insulator_plugins.report.towers import ListedTowers, group_photos, place_of
from insulator_plugins.terminal import printable, progress

_RELINK = "If they have moved, run: insulator review REPORT --photos FOLDER --no-serve"


def prepare_reports(paths: Sequence[Path], out: Path, options: Options, *, skip_invalid: bool = False) -> Prepared:
    """Each checked photo and its close looks. A rejected finding gets no box, so it is learnt as background."""
    require_empty_folder(out)
    reports = [report for path in paths if (report := Report(ReportFolder(path))).journal.checked]
    if not reports:
        raise InsulatorError("No photo is marked as checked. In `insulator review`, press K on each one that is right.")
    folders = [_photos_folder(report, out) for report in reports]
    remarks = Remarks(Path(os.path.commonpath(folders)) if len({f.anchor for f in folders}) == 1 else folders[0])
    towers = _tower_keys(reports)
    views: dict[str, list[Sample]] = {}  # By checksum: of a photo in several reports, the last one counts.
    for report, folder in zip(reports, folders, strict=True):
        for name, findings in progress(_checked_findings(report).items(), "Reading"):
            if any(report.is_defect(finding) and finding.verdict == "unreviewed" for finding in findings):
                remarks.note(folder / name, "is checked but has an unreviewed finding, so it is left out")
            elif photo := _measured(folder / name, report.photos[name].sha256, remarks):
                if photo.checksum in views:
                    remarks.note(photo.path, "was checked more than once; the last report's boxes are used")
                photo = replace(photo, group=towers[report, name])
                views[photo.checksum] = list(_with_close_looks(photo, findings, report, remarks))
    if remarks.problems and not (skip_invalid and views):
        file, cause = remarks.problems[0]
        raise InsulatorError(
            f"{counted(len(remarks.problems), 'checked photo')} cannot be used. {printable(file)} {cause}.\n{_RELINK}\n"
            "Or add --skip-invalid to go on without them."
        )
    samples = [view for own in views.values() for view in own]
    remarks.note(remarks.source, f"{len(views):,} checked photos gave {len(samples) - len(views):,} close looks")
    classes = [name for report in reports for name in report.manifest.model_classes]
    return prepare_samples(samples, out, remarks, options, classes, kept_classes=classes)


def _photos_folder(report: Report, out: Path) -> Path:
    if (folder := report.folder.photos_folder) is None:
        raise InsulatorError(f"{report.folder.path} does not say where its photos are. {_RELINK}")
    if out.resolve().is_relative_to(folder):
        raise InsulatorError(f"{out} lies among the photos, which are never changed. Choose a folder outside {folder}.")
    return folder


def _checked_findings(report: Report) -> dict[str, list[Finding]]:
    findings: dict[str, list[Finding]] = {name: [] for name in report.photos if name in report.journal.checked}
    for finding in report.findings.values():
        if finding.photo in findings and finding.verdict != "rejected":
            findings[finding.photo].append(finding)
    return findings


def _measured(path: Path, checksum: str | None, remarks: Remarks) -> Sample | None:
    try:
        if (photo := measure_photo(path)).checksum == checksum:
            return photo
        remarks.problem(path, "is not the photo that was inspected")
    except PhotoError as error:
        remarks.problem(path, error.cause)
    return None


def _with_close_looks(photo: Sample, findings: list[Finding], report: Report, remarks: Remarks) -> Iterator[Sample]:
    strings = [finding.box for finding in findings if not report.is_defect(finding)]
    defects = [finding.box for finding in findings if report.is_defect(finding)]
    if report.insulator_classes and any(insulator_under(box, strings) is None for box in defects):
        remarks.note(photo.path, "a defect lies on no insulator; draw its string, or that is learnt as background")
    yield (photo := replace(photo, boxes=tuple(Box(finding.name, *finding.box) for finding in findings)))
    yield from (crop(photo, area) for area in close_look_areas(strings, Rect(0, 0, photo.width, photo.height)))


def _tower_keys(reports: list[Report]) -> dict[tuple[Report, str], str]:
    """The same key for one tower in any report. Photos with no position and no folder to tell them apart get none."""
    keys: dict[tuple[Report, str], str] = {}
    listed = {}
    for report in reports:
        for tower in report.towers:
            if tower.grouped_by == "list" and tower.place:
                listed[str(tower.place)] = ListedTower(*tower.place)
            key = str(tower.place or tower.name) if tower.place or len(report.towers) > 1 else ""
            keys |= {(report, photo): key for photo in tower.photos}
    # Each report clustered and numbered its towers by itself, so photos with a position are grouped again, together.
    placed = [(report, photo) for report, photo in keys if place_of(report.photos[photo].camera)]
    cameras = {str(number): report.photos[photo].camera for number, (report, photo) in enumerate(placed)}
    for tower in group_photos(cameras, ListedTowers(listed)):
        keys |= {placed[int(number)]: tower.name for number in tower.photos}
    return keys
