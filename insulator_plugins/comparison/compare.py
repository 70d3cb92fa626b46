"""The steps of `insulator compare`."""

import gc
from collections.abc import Sequence
from pathlib import Path

from insulator_plugins.comparison.dataset import read_split
from insulator_plugins.comparison.detecting import detect, suppressions
from insulator_plugins.comparison.kept import is_scored, write_found
from insulator_plugins.comparison.markup import Table
from insulator_plugins.comparison.models import read_models
from insulator_plugins.comparison.settings import Settings, deciding, for_scoring, read_settings
from insulator_plugins.comparison.study import Run, Study
from insulator_plugins.comparison.training import train
from insulator_plugins.comparison.writing import write_results
from insulator_plugins.errors import InsulatorError
from insulator_plugins.terminal import printable
from insulator_plugins.ultralytics.host import log


def compare(
    dataset: Path, models: Sequence[Path], out: Path, *, seeds: int, split: str = "val", pairs: Sequence[str] = ()
) -> tuple[Path, list[Table]]:
    """Trains the missing runs. Returns the folder with the results, and their tables."""
    settings, compared = read_settings(pairs), read_models(models)
    scored = read_split(dataset, split)
    study = Study(out, deciding(settings), _fingerprint(dataset))
    runs = study.runs(compared, seeds)

    def finish(run: Run) -> None:
        if is_scored(run, scored):
            return  # by another process
        log(f"\nRun {runs.index(run) + 1} of {len(runs)}: {printable(run.model.name)}, seed {run.seed}")
        _refuse_changes(study, run, dataset, settings)
        train(study, run, scored.data_yaml, settings)
        gc.collect()  # A trainer holds its cached photos in a cycle.
        ways, options = suppressions(run.weights), for_scoring(settings)
        write_found(run, scored, {name: detect(run.weights, scored, **options, **ways[name]) for name in ways})

    study.share_out([run for run in runs if not is_scored(run, scored)], finish)
    folder = study.folder if split == "val" else study.folder / split
    with study.lock:
        return folder, write_results(folder, runs, scored, settings)


def _fingerprint(dataset: Path) -> str:
    """Without test, which no run has seen."""
    return "-".join(read_split(dataset, name).fingerprint[:16] for name in ("train", "val"))


def _refuse_changes(study: Study, run: Run, dataset: Path, settings: Settings) -> None:
    """A study takes hours, in which its owner may edit what the later runs will read."""
    (model,) = read_models([Path(run.model.source)])
    changes = {
        run.model.source: model.fingerprint != run.model.fingerprint,
        str(dataset): _fingerprint(dataset) != study.dataset,
        "A file in the settings": deciding(settings) != study.settings,
    }
    if changed := [name for name in changes if changes[name]]:
        raise InsulatorError(f"{changed[0]} changed while the study ran. Restore it, and run the command again.")
