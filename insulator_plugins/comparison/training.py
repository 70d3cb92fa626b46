"""Bringing one run to its end, from wherever it was stopped."""

import shutil
import zipfile
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from ultralytics import YOLO
from ultralytics.utils import downloads
from ultralytics.utils.torch_utils import strip_optimizer

from insulator_plugins.comparison.kept import forget_found
from insulator_plugins.comparison.models import building, open_model
from insulator_plugins.comparison.settings import OF_THE_MACHINE, Settings
from insulator_plugins.comparison.study import Run, Study
from insulator_plugins.nn.pretrained import PretrainedBackbone


def train(study: Study, run: Run, data_yaml: Path, settings: Settings) -> None:
    place = {"data": str(data_yaml), "save_dir": str(run.folder)}
    # On a GPU the host would fetch a stock model to try out mixed precision. With no network, it does without.
    with building(), patch.object(downloads, "safe_download", side_effect=ConnectionError):
        if not _has_whole_checkpoint(run):
            forget_found(run)
            model = _opened(Path(run.model.source))
            _watch_trunks(model, study, run)
            model.train(**settings, **place, seed=run.seed)
            return
        stopped = _opened(run.weights)
        epoch = stopped.ckpt["epoch"]  # -1 once the host has finished with it
        if epoch + 1 >= stopped.ckpt["train_args"]["epochs"]:
            strip_optimizer(run.weights)
        elif epoch >= 0:
            machine = {key: settings[key] for key in OF_THE_MACHINE if key in settings}
            stopped.train(resume=True, **machine, **place)


def _has_whole_checkpoint(run: Run) -> bool:
    """The host writes last.pt in place, and then best.pt. A kill can cut only one of them short."""
    best = run.weights.with_name("best.pt")
    if not zipfile.is_zipfile(run.weights) and zipfile.is_zipfile(best):
        shutil.copy(best, run.weights)
    return zipfile.is_zipfile(run.weights)


def _watch_trunks(model: YOLO, study: Study, run: Run) -> None:
    """Those with no setting of their own, for which a missing network means random weights."""
    undecided = {trunk.name for trunk in _trunks(model.model) if trunk.pretrained is None}

    def note(trainer: Any) -> None:
        tried = [trunk for trunk in _trunks(trainer.model) if trunk.name in undecided and trunk.pretrained is not None]
        study.note_trunks(run, {trunk.name: bool(trunk.pretrained) for trunk in tried})

    if undecided:
        model.add_callback("on_pretrain_routine_end", note)


def _trunks(network: Any) -> list[PretrainedBackbone]:
    return [layer for layer in network.modules() if isinstance(layer, PretrainedBackbone)]


def _opened(source: Path) -> YOLO:
    model = open_model(source)
    model.add_callback("on_pretrain_routine_end", _shuffle_by_the_seed)
    return model


def _shuffle_by_the_seed(trainer: Any) -> None:
    """Older hosts shuffle alike for every seed, which would make the runs from one checkpoint copies of each other."""
    trainer.train_loader.generator.manual_seed(torch.initial_seed())
    trainer.train_loader.reset()
