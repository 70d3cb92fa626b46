"""`insulator inspect`: search each photo that is not done yet, then write the report."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from insulator_plugins.errors import InsulatorError
from insulator_plugins.files import sha256
from insulator_plugins.inspection.examining import examine, refresh
from insulator_plugins.inspection.flight import Flight, as_text, list_flight
from insulator_plugins.inspection.outputs import write_outputs
from insulator_plugins.inspection.report.claiming import check_settings, claim, earlier_report, refusal
from insulator_plugins.inspection.report.folder import ReportFolder
from insulator_plugins.inspection.report.results import Manifest, Result, Settings
from insulator_plugins.inspection.workers import workers
from insulator_plugins.runners.model import Model
from insulator_plugins.terminal import progress

CONF = 0.3


def inspect(
    source: Path,
    model: Model,
    out: Path,
    *,
    conf: float | None = None,
    tile_size: int | None = None,
    defect_classes: Sequence[str] = (),
    close_look: bool | None = None,
    towers: Path | None = None,
    warn: Callable[[str], object] = print,
) -> list[Result]:
    """Writes or completes the report in `out`. Returns a result for every photo, readable or not.

    Without `conf` or `close_look`, an earlier report goes on as it began.
    """
    flight, earlier = list_flight(source), earlier_report(out)
    usual = earlier.manifest.settings if earlier else Settings("", max(CONF, model.lowest_conf), None, [])
    conf = usual.conf if conf is None else conf
    close_look = usual.close_look if close_look is None else close_look
    _check_conf(conf, model)
    settings = Settings(model.sha256, conf, tile_size, model.defect_classes(defect_classes), close_look)
    checked: dict[str, Result] = {}
    if earlier:  # Before the claim, which writes to the folder.
        check_settings(earlier, settings)
        checked = _earlier_results(earlier, flight, checked)
    title, folder = as_text(Path(source.resolve().name)), way_from(out, flight.folder)
    manifest = Manifest(settings, title, model.name, list(model.classes), _limits(model, settings), folder)
    with claim(out, manifest) as report:
        done = _earlier_results(report, flight, checked)
        report.save_manifest(manifest)
        report.save_listing(flight.photos, flight.left_out)
        failed = [result for result in _search(flight, done, model, report) if result.problem]
        report.save_listing(flight.photos, [*flight.left_out, *failed])
        for warning in write_outputs(report, towers):
            warn(warning)
        return report.results()


def _check_conf(conf: float, model: Model) -> None:
    if conf < model.lowest_conf:
        raise InsulatorError(
            f"--conf {conf} would have no effect: {model.name} has NMS inside, which drops what is below "
            f"{model.lowest_conf}. Export it without nms=True."
        )


def _limits(model: Model, settings: Settings) -> str | None:
    if model.insulator_classes(settings.defect_classes):
        return model.limits
    return f"{model.name} has no class for insulators, so it cannot tell a sound string from a photo that shows none."


def _earlier_results(report: ReportFolder, flight: Flight, checked: dict[str, Result]) -> dict[str, Result]:
    """A report only grows. Cameras reuse names, so another card must not replace this one's findings."""
    saved = {result.photo: result for result in report.saved_results()}
    for name in progress([name for name in saved if name not in checked], "Checking earlier results"):
        if name not in flight.photos:
            raise refusal(report.path, f"is a report on {name!r}, which is not among these photos")
        if sha256(flight.photos[name]) != saved[name].sha256:
            raise refusal(report.path, f"is a report on a different photo called {name!r}")
    return saved


def _search(flight: Flight, done: dict[str, Result], model: Model, report: ReportFolder) -> list[Result]:
    for name, result in done.items():
        refresh(result, flight.photos[name], report)
    waiting = [name for name in flight.photos if name not in done]
    with workers(model) as (parallel_map, shared_model):
        found = parallel_map(lambda name: examine(name, flight.photos[name], shared_model, report), waiting)
        return [result for _, result in zip(progress(waiting, "Inspecting"), found, strict=True)]


def way_from(report: Path, photos: Path) -> str | None:
    """Relative, so that it holds when both are moved, and names none of the folders above them."""
    try:
        return Path(os.path.relpath(photos.resolve(), report.resolve())).as_posix()
    except ValueError:  # Windows has no way from one drive to another.
        return None
