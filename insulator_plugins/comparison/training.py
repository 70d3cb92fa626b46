"""Bringing one run to its end, from wherever it was stopped."""

import shutil
import zipfile
from pathlib import Path
from typing import Any
from unittest.mock import patch

from ultralytics import YOLO
from ultralytics.utils import downloads
from ultralytics.utils.torch_utils import strip_optimizer

from insulator_plugins.comparison.kept import forget_found
from insulator_plugins.comparison.models import building
from insulator_plugins.comparison.settings import OF_THE_MACHINE, Settings
from insulator_plugins.comparison.study import Run


def train(run: Run, data_yaml: Path, settings: Settings) -> None:
    place = {"data": str(data_yaml), "save_dir": str(run.folder)}
    # On a GPU the host would fetch a stock model to try out mixed precision. With no network, it does without.
    with building(), patch.object(downloads, "safe_download", side_effect=ConnectionError):
        if not _has_whole_checkpoint(run):
            forget_found(run)
            _seeded(YOLO(run.model.source), run.seed).train(**settings, **place, seed=run.seed)
            return
        stopped = YOLO(run.weights)
        epoch = stopped.ckpt["epoch"]  # -1 once the host has finished with it
        if epoch + 1 >= stopped.ckpt["train_args"]["epochs"]:
            strip_optimizer(run.weights)
        elif epoch >= 0:
            machine = {key: settings[key] for key in OF_THE_MACHINE if key in settings}
            _seeded(stopped, run.seed + epoch + 1).train(resume=True, **machine, **place)


def _has_whole_checkpoint(run: Run) -> bool:
    """The host writes last.pt in place, and then best.pt. A kill can cut only one of them short."""
    best = run.weights.with_name("best.pt")
    if not zipfile.is_zipfile(run.weights) and zipfile.is_zipfile(best):
        shutil.copy(best, run.weights)
    return zipfile.is_zipfile(run.weights)


def _seeded(model: YOLO, seed: int) -> YOLO:
    """Older hosts shuffle alike for every seed, which would make the runs from one checkpoint copies of each other."""

    def reshuffle(trainer: Any) -> None:
        trainer.train_loader.generator.manual_seed(seed)
        trainer.train_loader.reset()

    model.add_callback("on_pretrain_routine_end", reshuffle)
    return model
