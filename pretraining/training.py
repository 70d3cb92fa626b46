"""One run, from its first step to its file. It saves its state as it goes, and resumes from there."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.optim.lr_scheduler import LambdaLR
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from torch.utils.data import DataLoader

from insulator_plugins.detection.aligned_loss import aligned_loss
from insulator_plugins.detection.boxes import Targets
from insulator_plugins.errors import InsulatorError
from insulator_plugins.files import sha256, staged_file
from insulator_plugins.nn import PretrainedBackbone
from insulator_plugins.nn.cpu_kernels import in_fastest_layout
from insulator_plugins.zoo.factory import create_model
from insulator_plugins.zoo.specs import Detector
from pretraining.batches import Batches
from pretraining.distillation import StoredTeacher, Teacher
from pretraining.models import predict, restore, start_from, store, weights_file
from pretraining.optimizer import make_optimizer, rate_share
from pretraining.runs import Run
from pretraining.sources import Photo

GAINS = {"box": 7.5, "dfl": 1.5}  # That of the classes is each run's own.
MAX_GRADIENT_NORM = 5.0
_STEPS_PER_SAVE = 100


def train(
    run: Run,
    photos: list[Photo],
    out: Path,
    *,
    start: Path | None = None,
    device: str = "cpu",
    workers: int = 0,
    pretrained: bool = True,
) -> Path:
    """Trains, or resumes an interrupted run, and returns the file of its weights.

    Args:
        out: the folder for that file. The runs that this one starts or learns from must be there.
        start: weights to start from, in place of the run's own.
        pretrained: whether a new backbone takes its weights from the hub, if it has any there.
    """
    state_file = out / f"{run.name}.resume"
    settings = asdict(run) | {"photos": dict(Counter(one.source for one in photos)), "--start": start and sha256(start)}
    saved = _saved_state(state_file, settings)
    torch.manual_seed(run.seed)
    model = _model(run, out, start, pretrained and not saved)
    teacher = _teacher(run, out, model)
    learners = nn.ModuleList([model, teacher] if teacher else [model]).to(device)
    optimizer = make_optimizer(learners, run.learning_rate)
    schedule = LambdaLR(optimizer, lambda steps_done: rate_share(steps_done + 1, run.steps))
    average = AveragedModel(model, multi_avg_fn=get_ema_multi_avg_fn(1 - 1 / run.average_over), use_buffers=True)
    parts: dict[str, Any] = {"model": model, "optimizer": optimizer, "schedule": schedule, "average": average}
    if isinstance(teacher, Teacher):
        parts["projections"] = teacher.projections
    if saved:
        for name, part in parts.items():
            part.load_state_dict(saved[name])
        print(f"{run.name} resumes after step {schedule.last_epoch:,}", flush=True)

    done = schedule.last_epoch
    batches = DataLoader(Batches(run, photos), batch_size=None, sampler=range(done, run.steps), num_workers=workers)
    for step, (pictures, targets) in enumerate(batches, done + 1):
        torch.manual_seed(run.seed * run.steps + step)  # So that a resumed run drops the same paths.
        pictures = in_fastest_layout(pictures.to(device) / 255)
        terms = _losses(run, model, teacher, pictures, Targets(*(column.to(device) for column in targets)))
        optimizer.zero_grad()
        torch.stack(list(terms.values())).sum().backward()
        nn.utils.clip_grad_norm_(learners.parameters(), MAX_GRADIENT_NORM)
        optimizer.step()
        schedule.step()
        average.update_parameters(model)
        if step % _STEPS_PER_SAVE == 0 or step in (1, run.steps):
            _report(run, step, terms)  # It stops a run that has diverged, which keeps the state saved before.
            with staged_file(state_file) as draft:
                torch.save({name: part.state_dict() for name, part in parts.items()} | {"settings": settings}, draft)

    file = weights_file(out, run.name)
    store(cast(Detector, average.module), run.model, file)
    state_file.unlink()
    return file


def _saved_state(file: Path, settings: dict[str, Any]) -> dict[str, Any] | None:
    if not file.exists():
        return None
    saved = torch.load(file, map_location="cpu", weights_only=True)
    for name, value in settings.items():
        if (before := saved["settings"].get(name)) != value:
            raise InsulatorError(f"{file} began with {name} {before}, not {value}. Give the same, or delete that file.")
    return saved


def _model(run: Run, out: Path, start: Path | None, pretrained: bool) -> Detector:
    if start:
        return start_from(start, run.model)
    if run.start:
        return restore(weights_file(out, run.start))
    model = create_model(run.model)
    if pretrained and isinstance(model.backbone, PretrainedBackbone):
        model.backbone.load_pretrained(True)
    return model


def _teacher(run: Run, out: Path, student: Detector) -> Teacher | StoredTeacher | None:
    if run.teacher is None:
        return None
    file = weights_file(out, run.teacher)
    if run.stored_batches:
        return StoredTeacher(restore(file), out / f"taught_by_{sha256(file)[:8]}")
    return Teacher(restore(file), student.neck.levels, run.backbone_gain)


def _losses(
    run: Run, model: Detector, teacher: Teacher | StoredTeacher | None, pictures: Tensor, targets: Targets
) -> dict[str, Tensor]:
    prediction = predict(model, pictures)
    gains = GAINS | {"cls": run.class_gain}
    on_labels = aligned_loss(prediction.cells, targets, model.head.strides[0])
    terms = {name: run.label_gain * gains[name] * term for name, term in on_labels.items()}
    return terms | teacher.loss(pictures, prediction) if teacher else terms


def _report(run: Run, step: int, terms: dict[str, Tensor]) -> None:
    values = ", ".join(f"{name} {term.item():.3f}" for name, term in terms.items())
    line = f"{run.name}, step {step:,} of {run.steps:,}: {values}"
    if not all(term.isfinite() for term in terms.values()):
        raise InsulatorError(f"The loss is not finite. {line}")
    print(line, flush=True)
