"""Completing a study: each missing run is trained, from wherever it was stopped, and its detections are stored."""

import gc
import shutil
import zipfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import torch
from ultralytics import RTDETR
from ultralytics.models.rtdetr.train import RTDETRTrainer
from ultralytics.models.yolo.detect import DetectionTrainer
from ultralytics.nn.tasks import load_checkpoint
from ultralytics.utils import RANK
from ultralytics.utils.torch_utils import strip_optimizer

from insulator_plugins.comparison.evaluate import Split, detect, read_split, write_detections
from insulator_plugins.comparison.study import (
    OF_THE_MACHINE,
    Entry,
    Run,
    Settings,
    Start,
    Study,
    deciding,
    fingerprint,
    open_model,
)
from insulator_plugins.errors import InsulatorError
from insulator_plugins.nn.pretrained import PretrainedBackbone, is_untrained
from insulator_plugins.source_hash import source_hash
from insulator_plugins.terminal import printable
from insulator_plugins.ultralytics.hooks.offline import no_downloads
from insulator_plugins.ultralytics.host import log
from insulator_plugins.ultralytics.training.optimizer import FINE_TUNING_KEY
from insulator_plugins.ultralytics.transfer import load_paired


def complete_study(
    out: Path, dataset: Path, entries: Sequence[Entry], shared: Settings, seeds: int, split: Split
) -> tuple[Study, list[Run]]:
    """Train, and run on `split`, whatever `out` lacks. Returns the study, and a run for each entry and seed."""
    study = Study(out, deciding(shared), _dataset_fingerprint(dataset))
    runs = study.runs(entries, seeds)
    inputs = {entry: deciding(entry.settings) for entry in entries}
    start_of = cache(lambda entry: rehearse_start(entry, len(split.classes)))

    def finish(run: Run) -> None:
        if run.is_scored(split):
            return  # by another process
        entry = run.entry
        log(f"\nRun {runs.index(run) + 1} of {len(runs)}: {printable(entry.name)}, seed {run.seed}")
        _refuse_changes(entry, inputs[entry], dataset, study)
        if _has_whole_checkpoint(run):
            if "transferred" not in run.record:
                study.note_start(run, _start_in_format_1(run, len(split.classes)))
            _resume(run, split.data_yaml)
        else:
            study.note_start(run, start_of(entry))
            _train(run, split.data_yaml, start_of(entry))
        gc.collect()  # A trainer holds its cached photos in a cycle.
        for nms in entry.nms:
            if not run.detections(split, nms).exists():
                found = detect(run.weights, split, device=entry.settings.get("device"), **nms.arguments)
                write_detections(found, run.detections(split, nms))

    for run in runs:  # now, and not after hours of training
        if not run.weights.exists():
            start_of(run.entry)
    study.share_out([run for run in runs if not run.is_scored(split)], finish)
    return study, runs


def _dataset_fingerprint(dataset: Path) -> str:
    """Without test, which no run has seen."""
    return "-".join(read_split(dataset, name).fingerprint[:16] for name in ("train", "val"))


def _refuse_changes(entry: Entry, settings: Settings, dataset: Path, study: Study) -> None:
    """A study takes hours, in which its owner may edit what the later runs will read."""
    changes = {
        entry.model: fingerprint(Path(entry.model)) != entry.fingerprint,
        str(dataset): _dataset_fingerprint(dataset) != study.dataset,
        "A file in the settings": deciding(entry.settings) != settings,
        **{f"The source of {name}": source_hash(name) != digest for name, digest in entry.source_hashes.items()},
    }
    if changed := [name for name in changes if changes[name]]:
        raise InsulatorError(f"{changed[0]} changed while the study ran. Restore it, and run the command again.")


def rehearse_start(entry: Entry, classes: int, *, as_in_format_1: bool = False) -> Start:
    """Build and load the entry's model as its trainer will, to see which weights arrive."""
    opened, pretrained = open_model(Path(entry.model)), entry.settings.get("pretrained", True)
    model = type(opened.model)(opened.model.yaml, nc=classes, verbose=False)
    transferred = 0.0
    if isinstance(pretrained, str) or (pretrained and opened.ckpt):
        source = load_checkpoint(pretrained)[0] if isinstance(pretrained, str) else opened.model
        for parameter in model.parameters():
            parameter.data.fill_(torch.nan)
        (type(model).load if as_in_format_1 else load_paired)(model, source, verbose=False)
        arrived = sum(int(parameter.isfinite().sum()) for parameter in model.parameters())
        size = min(sum(parameter.numel() for parameter in one.parameters()) for one in (model, source))
        transferred = min(arrived / size, 1.0)
        origin = entry.model if source is opened.model else pretrained
        log(printable(f"{entry.name} starts from {origin}, of which {transferred:.0%} is transferred."))

    backbones = {}
    if pretrained and "imagenet" not in entry.settings and not as_in_format_1:
        for layer in model.modules():
            if isinstance(layer, PretrainedBackbone) and layer.pretrained is None and is_untrained(layer):
                if warning := layer.try_pretrained():
                    log(warning, warning=True)
                backbones[layer.name] = bool(layer.pretrained)
    return Start(transferred, backbones)


def _start_in_format_1(run: Run, classes: int) -> Start:
    """Those runs did not record it. Their stock models were loaded by index, and some were fine-tuned gently."""
    transferred = rehearse_start(run.entry, classes, as_in_format_1=True).transferred
    return Start(transferred, run.record.get("trunks", {}), FINE_TUNING_KEY in open_model(run.weights).model.yaml)


def _train(run: Run, data_yaml: Path, start: Start) -> None:
    shutil.rmtree(run.folder / "detections", ignore_errors=True)  # of weights that are gone
    settings = run.entry.settings | {"seed": run.seed}
    if start.trunks and not any(start.trunks.values()):
        settings["imagenet"] = False  # or each worker of a run on several GPUs would wait for the hub again
    _run_trainer(open_model(Path(run.entry.model)), run, data_yaml, settings)


def _resume(run: Run, data_yaml: Path) -> None:
    stopped = open_model(run.weights)
    epoch = stopped.ckpt["epoch"]  # -1 once the host has finished with it
    if epoch + 1 >= stopped.ckpt["train_args"]["epochs"]:
        strip_optimizer(run.weights)
    elif epoch >= 0:
        machine = {key: value for key, value in run.entry.settings.items() if key in OF_THE_MACHINE}
        _run_trainer(stopped, run, data_yaml, machine | {"resume": True})


def _run_trainer(model: Any, run: Run, data_yaml: Path, settings: Settings) -> None:
    trainer = DetrStudyTrainer if isinstance(model, RTDETR) else StudyTrainer
    with no_downloads():  # On a GPU the host would fetch a stock model, to try out mixed precision.
        model.train(trainer, **settings, data=str(data_yaml), save_dir=str(run.folder))


def _has_whole_checkpoint(run: Run) -> bool:
    """The host writes last.pt in place, and then best.pt. A kill can cut only one of them short."""
    best = run.weights.with_name("best.pt")
    if not zipfile.is_zipfile(run.weights) and zipfile.is_zipfile(best):
        shutil.copy(best, run.weights)
    return zipfile.is_zipfile(run.weights)


class StudyTrainer(DetectionTrainer):
    """Treats every model alike. It is a class, since callbacks do not reach older hosts' workers on several GPUs."""

    trains_in_full = True  # Gentle fine-tuning would take hold of a baseline, and not of its copy with a new block.

    def get_model(self, cfg: Any = None, weights: Any = None, verbose: bool = True) -> Any:
        model = super().get_model(cfg, None, verbose)
        if weights:
            load_paired(model, weights, verbose=RANK <= 0)
        return model

    def run_callbacks(self, event: str) -> None:
        if event == "on_pretrain_routine_end":
            # Older hosts shuffle alike for every seed, which would make the runs from one checkpoint copies.
            self.train_loader.generator.manual_seed(torch.initial_seed())
            self.train_loader.reset()
        super().run_callbacks(event)


class DetrStudyTrainer(StudyTrainer, RTDETRTrainer):
    """The same for RT-DETR."""
