"""The parts of the training recipes that MMDetection has no hook for.

Each follows from the epoch and `max_epochs` alone, so it holds after a resume and in a shortened run.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from mmdet.datasets.transforms import Mosaic
from mmdet.registry import HOOKS
from mmengine.hooks import Hook
from mmengine.runner import Runner

from insulator_plugins.errors import InsulatorError
from insulator_plugins.mmdet.registry import register
from insulator_plugins.mmdet.runners import detector_of
from insulator_plugins.nn.pretrained import is_random

_NEVER_FROZEN = "insulator_random_backbone"  # in the runner's messages, which a resumed run gets back


@register(HOOKS)
@dataclass
class CloseMosaicHook(Hook):
    """Trains the last epochs, though never most of a run, on single photos."""

    last_epochs: int = 10

    def before_train_epoch(self, runner: Runner) -> None:
        if runner.max_epochs - runner.epoch > min(self.last_epochs, runner.max_epochs // 2):
            return
        loader = runner.train_dataloader
        for transform in _transforms(loader.dataset):
            if isinstance(transform, Mosaic) and transform.prob:
                transform.prob = 0
                loader._iterator = None  # persistent workers hold the old pipeline, and this restarts them
                runner.logger.info(f"Epoch {runner.epoch + 1}: mosaic off")


def _transforms(dataset: Any) -> Iterator[Any]:
    """Also those inside wrappers, such as RepeatDataset and ConcatDataset."""
    pipeline = getattr(dataset, "pipeline", ())
    yield from getattr(pipeline, "transforms", pipeline)
    for inner in [dataset.dataset] if hasattr(dataset, "dataset") else getattr(dataset, "datasets", ()):
        yield from _transforms(inner)


@register(HOOKS)
@dataclass
class FreezeBackboneHook(Hook):
    """Holds the backbone and its BatchNorm statistics for the first `epochs`, at their own `batch_size`.

    A backbone without trained weights is never held.
    """

    epochs: int
    batch_size: int | None = None

    def before_train(self, runner: Runner) -> None:
        if runner.distributed and not runner.model.find_unused_parameters:
            raise InsulatorError("a frozen phase on several ranks needs find_unused_parameters=True in the config")
        self.backbone = detector_of(runner).backbone
        self.trainable = [parameter for parameter in self.backbone.parameters() if parameter.requires_grad]
        self.usual_batch_size = runner.train_dataloader.batch_sampler.batch_size
        self.frozen: bool | None = None
        loaded = bool(runner.cfg.get("load_from") or getattr(self.backbone, "init_cfg", None))
        if self.epochs and runner.epoch == 0 and is_random(self.backbone, loaded):
            runner.logger.info("The backbone has no trained weights, so it is not frozen.")
            runner.message_hub.update_info(_NEVER_FROZEN, True)
        if runner.message_hub.get_info(_NEVER_FROZEN):
            self.epochs = 0

    def before_train_epoch(self, runner: Runner) -> None:
        if (frozen := runner.epoch < self.epochs) == self.frozen:
            return
        self.frozen = frozen
        # After DDP has wrapped the model. Parameters frozen before that are never synchronised.
        for parameter in self.trainable:
            parameter.requires_grad_(not frozen)
        batch_size = self.batch_size if frozen and self.batch_size else self.usual_batch_size
        runner.train_dataloader.batch_sampler.batch_size = batch_size
        phase = "frozen" if frozen else "training"
        runner.logger.info(f"Epoch {runner.epoch + 1}: backbone {phase}, batch {batch_size * runner.world_size}")

    def before_train_iter(self, runner: Runner, batch_idx: int, data_batch: Any = None) -> None:
        if self.frozen and batch_idx == 0:  # the loop calls `train()` after `before_train_epoch`
            self.backbone.eval()


@register(HOOKS)
@dataclass
class YOLOv5ScheduleHook(Hook):
    """The YOLOv5 paper's learning rates. The host's schedulers treat all parameters alike.

    Weights warm up from a share of their rate and decay on a cosine. Biases, which are the optimizer's
    groups marked `is_bias`, come down from a high rate and decay on a line.
    """

    priority = "HIGHEST"  # ahead of the hook that records the rates for the log

    final_ratio: float = 0.2
    warmup_epochs: float = 5
    warmup_start: float = 0.1
    warmup_bias_lr: float = 0.1

    def before_train_iter(self, runner: Runner, batch_idx: int, data_batch: Any = None) -> None:
        progress = runner.epoch / runner.max_epochs
        elapsed = runner.epoch + batch_idx / len(runner.train_dataloader)
        warmup_done = elapsed / self.warmup_epochs if elapsed < self.warmup_epochs else 1
        groups = runner.optim_wrapper.param_groups
        for group in groups:
            decay = progress if group.get("is_bias") else (1 - math.cos(math.pi * progress)) / 2
            target = group.setdefault("initial_lr", group["lr"]) * (1 - decay * (1 - self.final_ratio))
            start = self.warmup_bias_lr if group.get("is_bias") else self.warmup_start * target
            group["lr"] = start + warmup_done * (target - start)
        biases = next((group for group in groups if group.get("is_bias")), None)
        if biases is None:
            raise InsulatorError("no group is marked is_bias; keep the recipe's optim_wrapper.paramwise_cfg")
        runner.message_hub.update_scalar("train/bias_lr", biases["lr"])
