"""From a flight's photos to a report: list them once, infer, store each result as it comes, and export."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from insulator_plugins.imaging.camera import Camera, read_camera
from insulator_plugins.imaging.photos import Photo, PhotoError, PhotoFile, PhotoTooLarge
from insulator_plugins.inference.model import Model, load_model
from insulator_plugins.inference.photo import choose_settings, examine
from insulator_plugins.inference.results import (
    JUDGED,
    NOT_INSPECTED,
    NOT_JUDGED,
    STATUS_LABELS,
    PhotoResult,
    Settings,
    Status,
    insulator_classes,
)
from insulator_plugins.report.export import export_report
from insulator_plugins.report.findings import Finding
from insulator_plugins.report.flight import Flight, Match, as_text, keep_match, list_flight, match_photos, way_from
from insulator_plugins.report.pictures import Pictures, with_pictures
from insulator_plugins.report.repairs import Repair
from insulator_plugins.report.report import work_list
from insulator_plugins.report.store import Manifest, ReportFolder, earlier_report, open_for_run, refusal
from insulator_plugins.report.tower_files import TowerFile, read_towers
from insulator_plugins.report.towers import Tower
from insulator_plugins.terminal import progress
from insulator_plugins.zoo.weights import DEFAULT_FOR_INSPECTION

PHOTOS_AT_ONCE = 3  # Decoding takes longer than a small model, and each photo holds its pixels in memory.

_MOST_NAMED = 10


@dataclass(frozen=True)
class Inspection:
    """What a report says after a run, with any earlier review."""

    folder: Path
    manifest: Manifest  # The model and the settings.
    photos: list[PhotoResult]  # The rows of photos.csv: every photo, judged or not, and each file passed over.
    findings: list[Finding]  # The rows of defects.csv: each box of a defect, rejected ones too.
    repairs: list[Repair]  # The rows of repairs.csv: each physical defect that is not rejected.
    towers: list[Tower]  # The rows of towers.csv.
    warnings: list[str]
    unwritten: list[str]  # A sentence on each file that stays out of date, such as a table that is open in Excel.


def inspect_flight(
    photos: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    model: str | os.PathLike[str] | Model = DEFAULT_FOR_INSPECTION,
    towers: str | os.PathLike[str] | TowerFile | None = None,
    conf: float | None = None,
    defect_classes: Sequence[str] = (),
    close_look: bool | None = None,
    tile_size: int | None = None,
    read_discs: bool | None = None,
    device: str | int | None = None,
    float32: bool = False,
    executor: Executor | None = None,
    log: Callable[[str], object] = lambda line: None,
) -> Inspection:
    """Inspects each photo that is not done yet, and writes the report. This is `insulator inspect`.

    Args:
        photos: a folder with any subfolders, or one photo. They are only read.
        out: a new or empty folder, or a report to go on with.
        model: what `load_model` takes, or what it returned.
        towers: a file with the towers' names and positions, or a `TowerFile` that also says how to read it. The report
            keeps the list.
        conf, defect_classes, close_look, tile_size, read_discs: as for `inspect_photo`. Without `conf`, `close_look`
            or `read_discs`, an earlier report goes on as it began.
        device, float32: as for `load_model`, unless `model` is loaded already.
        executor: spreads the photos over threads, processes or a Dask cluster. Its workers must see the photos,
            and any weights that are not shipped, under the same paths. Only this process writes the report.
        log: is given a line on the list of towers, the model and an earlier run's photos, and when the run waits.

    Returns:
        The report's photos, findings, repairs and towers. A photo that cannot be read stops nothing: see its `status`.

    Raises:
        InsulatorError: for bad input, or a report on other photos or with other settings. Nothing is then changed.
    """
    source, out = Path(photos), Path(out)
    # Bad input stops the run before the model takes seconds to load.
    flight, earlier = list_flight(source), earlier_report(out)
    listed_towers = None if towers is None else read_towers(towers)
    for note in listed_towers.notes if listed_towers else ():
        log(note)
    if not isinstance(model, Model):
        model = load_model(model, device=device, float32=float32)
    log(f"Running {model.name} with {model.runtime}")

    if conf is None and earlier:
        conf = earlier.manifest.settings.conf
    if close_look is None:
        close_look = earlier.manifest.settings.close_look if earlier else True
    if read_discs is None:
        read_discs = earlier.manifest.settings.reader_sha256 is not None if earlier else True
    model = model if read_discs else replace(model, reader=None)
    settings = choose_settings(model, conf, defect_classes, close_look, tile_size)
    if earlier:  # Before anything is written to it.
        earlier.check_settings(settings)
        _match(earlier, flight)

    title, way = as_text(Path(source.resolve().name)), way_from(out, flight.folder)
    manifest = Manifest(settings, title, model.name, list(model.classes), _limits(model, settings), way)
    with open_for_run(out, manifest, log) as folder:
        match = _match(folder, flight)  # Another run may have added some.
        if match.found:
            log(match.account)
        folder.save_manifest(manifest)
        names = sorted([*match.found, *match.new])
        keep_match(folder, match)
        folder.save_listing(names, flight.left_out)  # So that an interrupted run shows what is missing.
        failed = _infer_and_store(match.new, model, folder, executor)
        folder.save_listing(names, [*flight.left_out, *failed])
        report, warnings, unwritten = export_report(folder, listed_towers)
    repairs = work_list(report)
    return Inspection(out, manifest, report.results, report.defects, repairs, report.towers, warnings, unwritten)


def _match(folder: ReportFolder, flight: Flight) -> Match:
    """A flight that has nothing in common with a report was most likely given the wrong `out`."""
    match = match_photos(folder, flight)
    if match.missing and not match.found:
        cause = f"is a report on other photos: none of its {len(match.missing):,}, such as {match.missing[0]}, is here"
        raise refusal(folder.path, cause, "To add these to it, give a folder that holds both. Or choose another --out.")
    return match


def _limits(model: Model, settings: Settings) -> str | None:
    if insulator_classes(model.classes, settings.defect_classes):
        return model.limits
    return f"{model.name} has no class for insulators, so it cannot tell a sound string from a photo that shows none."


def _infer_and_store(
    photos: Mapping[str, Path], model: Model, folder: ReportFolder, executor: Executor | None
) -> list[PhotoResult]:
    """Returns the photos that were not searched. They get no saved result, so the next run tries a better copy."""
    failed = {}
    with ExitStack() as stack:
        executor = executor or stack.enter_context(ThreadPoolExecutor(PHOTOS_AT_ONCE))
        pending = set()
        try:
            for name, path in photos.items():
                pending.add(executor.submit(_infer, name, path.absolute(), model, folder.manifest.settings))
            for _, future in zip(progress(photos, "Inspecting"), as_completed(pending), strict=True):
                pending.remove(future)  # That frees its pictures.
                result, pictures = future.result()
                if result.problem:
                    failed[result.photo] = result
                else:
                    folder.save_pictures(pictures)
                    folder.save_result(result)
        finally:
            for future in pending:
                future.cancel()
    return [failed[name] for name in photos if name in failed]


def _infer(name: str, path: Path, model: Model, settings: Settings) -> tuple[PhotoResult, Pictures]:
    """A worker's task. It may run on another computer, so it writes nothing."""
    camera = Camera()
    try:
        file = PhotoFile(path)
        camera = read_camera(file.stored)  # Even a cut photo tells where to fly again.
        photo = Photo(file)
        result = examine(name, photo, model, settings)
        return (result, {}) if result.problem else with_pictures(result, photo)
    except PhotoError as error:
        status: Status = "too_large" if isinstance(error, PhotoTooLarge) else "unreadable"
        return PhotoResult(name, status, camera, error.cause), {}


def summary(results: list[PhotoResult], manifest: Manifest) -> Iterator[str]:
    """What the user is told when an inspection ends, line by line."""
    counts = Counter(result.status for result in results)
    judged, not_judged, failed = (
        sum(counts[status] for status in kind) for kind in (JUDGED, NOT_JUDGED, NOT_INSPECTED)
    )
    yield from _named("Passed over", [f"{one.photo} {one.problem}" for one in results if one.status == "passed_over"])
    yield from _named("Not inspected", [f"{one.photo} {one.problem}" for one in results if one.status in NOT_INSPECTED])
    lost_positions = [(one.photo, one.camera.position_problem) for one in results if one.camera.position_problem]
    yield from _named("No position", [f"{photo}: {problem}" for photo, problem in lost_positions])
    yield f"Photos inspected: {judged + not_judged:,} of {judged + not_judged + failed:,}"
    if judged:
        found = Counter(defect.name for result in results for defect in result.defects)
        yield f"Photos with defects: {counts['defects']:,}"
        yield from (f"  {name}: {found[name]:,}" for name in manifest.settings.defect_classes)
        yield f"Photos judged, with no defect found: {counts['none_found']:,}"
    if not_judged:
        yield f"Photos not judged, which may show defects: {not_judged:,}"
        yield from (f"  {STATUS_LABELS[status]}: {counts[status]:,}" for status in NOT_JUDGED if counts[status])
    if strings := sum(bool(one.obstacle) for result in results for one in result.insulators):
        yield f"Strings not judged, which strings.csv lists: {strings:,}"
    if not judged:
        yield "No photo could be judged, so this report says nothing about the line."
    if manifest.model_limits:
        yield manifest.model_limits


def _named(heading: str, items: Sequence[str]) -> Iterator[str]:
    yield from (f"{heading}: {item}" for item in items[:_MOST_NAMED])
    if len(items) > _MOST_NAMED:
        yield f"{heading}: {len(items) - _MOST_NAMED:,} more, which photos.csv lists"
