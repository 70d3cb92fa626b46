"""One run, from its first step to its file."""

from pathlib import Path
from typing import cast

import torch
from torch import Tensor, nn
from torch.optim.lr_scheduler import LambdaLR
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from torch.utils.data import DataLoader

from insulator_plugins.detection.aligned_loss import aligned_loss
from insulator_plugins.detection.boxes import Targets
from insulator_plugins.errors import InsulatorError
from insulator_plugins.nn.cpu_kernels import in_fastest_layout
from insulator_plugins.zoo.factory import create_model
from insulator_plugins.zoo.specs import Detector
from pretraining.batches import Batches
from pretraining.distillation import Teacher
from pretraining.models import predict, restore, store, weights_file
from pretraining.optimizer import make_optimizer, rate_share
from pretraining.runs import Run
from pretraining.sources import Photo

GAINS = {"box": 7.5, "dfl": 1.5}  # That of the classes is each run's own.
MAX_GRADIENT_NORM = 5.0
_STEPS_PER_LINE = 100


def train(
    run: Run, photos: list[Photo], out: Path, *, device: str = "cpu", workers: int = 0, pretrained: bool = True
) -> Path:
    """The runs that it starts or learns from must be in `out`. With `pretrained`, a new trunk comes from the hub."""
    torch.manual_seed(run.seed)
    model = restore(weights_file(out, run.start)) if run.start else create_model(run.model, pretrained=pretrained)
    teacher = Teacher(restore(weights_file(out, run.teacher)), model.neck.levels) if run.teacher else None
    learners = nn.ModuleList([model, teacher] if teacher else [model]).to(device)
    optimizer = make_optimizer(learners, run.learning_rate)
    schedule = LambdaLR(optimizer, lambda steps_done: rate_share(steps_done + 1, run.steps))
    average = AveragedModel(model, multi_avg_fn=get_ema_multi_avg_fn(1 - 1 / run.average_over), use_buffers=True)

    batches = DataLoader(Batches(run, photos), batch_size=None, num_workers=workers)
    for step, (pictures, targets) in enumerate(batches, 1):
        pictures = in_fastest_layout(pictures.to(device) / 255)
        terms = _losses(run, model, teacher, pictures, Targets(*(column.to(device) for column in targets)))
        optimizer.zero_grad()
        torch.stack(list(terms.values())).sum().backward()
        nn.utils.clip_grad_norm_(learners.parameters(), MAX_GRADIENT_NORM)
        optimizer.step()
        schedule.step()
        average.update_parameters(model)
        if step % _STEPS_PER_LINE == 0 or step in (1, run.steps):
            _report(run, step, terms)

    file = weights_file(out, run.name)
    store(cast(Detector, average.module), run.model, file)
    return file


def _losses(
    run: Run, model: Detector, teacher: Teacher | None, pictures: Tensor, targets: Targets
) -> dict[str, Tensor]:
    cells, features = predict(model, pictures)
    gains = GAINS | {"cls": run.class_gain}
    on_labels = aligned_loss(cells, targets, model.head.strides[0])
    terms = {name: run.label_gain * gains[name] * term for name, term in on_labels.items()}
    return terms | teacher.loss(pictures, cells, features) if teacher else terms


def _report(run: Run, step: int, terms: dict[str, Tensor]) -> None:
    values = ", ".join(f"{name} {term.item():.3f}" for name, term in terms.items())
    line = f"{run.name}, step {step:,} of {run.steps:,}: {values}"
    if not all(term.isfinite() for term in terms.values()):
        raise InsulatorError(f"The loss is not finite. {line}")
    print(line, flush=True)
