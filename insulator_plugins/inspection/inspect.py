"""`insulator inspect`: search each photo that is not done yet, then write the report."""

from collections.abc import Sequence
from pathlib import Path

from insulator_plugins.files import sha256
from insulator_plugins.imaging.camera import Camera, read_camera
from insulator_plugins.imaging.photos import PhotoError, PhotoFile, PhotoTooLarge
from insulator_plugins.inspection.flight import list_flight
from insulator_plugins.inspection.report.folder import ReportFolder
from insulator_plugins.inspection.report.page import write_page
from insulator_plugins.inspection.report.results import Finding, Result, Settings, Status
from insulator_plugins.inspection.report.tables import write_tables
from insulator_plugins.inspection.search import insulator_under, search
from insulator_plugins.inspection.workers import workers
from insulator_plugins.runners.model import Model
from insulator_plugins.terminal import progress


def inspect(
    source: Path,
    model: Model,
    out: Path,
    *,
    conf: float = 0.25,
    tile_size: int | None = None,
    defect_classes: Sequence[str] = (),
) -> list[Result]:
    """Writes or completes the report in `out`. Returns a result for every photo, readable or not."""
    photos = list_flight(source)
    settings = Settings(model.sha256, conf, tile_size, model.defect_classes(defect_classes))
    report = ReportFolder(out, settings)
    done = _earlier_results(report, photos)
    waiting = [name for name in photos if name not in done]
    with workers(model) as (parallel_map, shared_model):
        found = parallel_map(
            lambda name: _inspect_and_save(name, photos[name], shared_model, settings, report), waiting
        )
        done.update(zip(progress(waiting, "Inspecting"), found, strict=True))
    results = [done[name] for name in photos]
    write_tables(report, results)
    write_page(report, results, source.resolve().name, model.name, settings)
    return results


def _earlier_results(report: ReportFolder, photos: dict[str, Path]) -> dict[str, Result]:
    """A report only grows. Cameras reuse names, so another card must not replace this one's findings."""
    saved = list(report.saved_results())
    for result in progress(saved, "Checking earlier results"):
        if result.photo not in photos:
            raise report.refusal(f"is a report on {result.photo!r}, which is not among these photos")
        if sha256(photos[result.photo]) != result.sha256:
            raise report.refusal(f"is a report on a different photo called {result.photo!r}")
    return {result.photo: result for result in saved if report.has_pictures(result)}


def _inspect_and_save(name: str, path: Path, model: Model, settings: Settings, report: ReportFolder) -> Result:
    try:
        result = _inspect_photo(name, path, model, settings, report)
    except PhotoError as error:  # Not saved, so the next run tries a better copy.
        status: Status = "too_large" if isinstance(error, PhotoTooLarge) else "unreadable"
        return Result(name, status, _camera(path), problem=error.cause)
    report.save_result(result)
    return result


def _inspect_photo(name: str, path: Path, model: Model, settings: Settings, report: ReportFolder) -> Result:
    photo, detections = search(path, model, settings.conf, settings.tile_size)
    insulator_classes = model.insulator_classes(settings.defect_classes)
    insulators = [Finding(*found) for found in detections if found.name in insulator_classes]
    defects = []
    for number, found in enumerate((one for one in detections if one.name in settings.defect_classes), 1):
        crop = report.save_picture(photo.crop(found.box), name, str(number), quality=88)
        insulator = insulator_under(found.box, [insulator.box for insulator in insulators])
        defects.append(Finding(*found, insulator, crop))
    return Result(
        name,
        "defects" if defects else "none_found",
        _camera(path),
        sha256=sha256(path),
        width=photo.area.width,
        height=photo.area.height,
        preview=report.save_picture(photo.preview(), name, "photo", quality=70),
        insulators=insulators,
        defects=defects,
    )


def _camera(path: Path) -> Camera:
    try:
        return read_camera(PhotoFile(path).stored)
    except PhotoError:
        return Camera()
