"""Hooks around saving and loading."""

from typing import Any

import numpy as np
from mmdet.registry import HOOKS
from mmengine.hooks import Hook
from mmengine.runner import Runner, find_latest_checkpoint
from mmengine.utils import apply_to
from torch import Size, Tensor

from insulator_plugins.errors import InsulatorError
from insulator_plugins.mmdet.classes import match_checkpoint
from insulator_plugins.mmdet.registry import register
from insulator_plugins.mmdet.runners import detector_of, is_training, weights_in
from insulator_plugins.nn import PretrainedBackbone


@register(HOOKS)
class WeightsOnlyHook(Hook):
    """Keeps checkpoints loadable under `weights_only`, torch's default since 2.6.

    mmengine stores its log history as objects, and some metrics as NumPy values. Resuming needs no history.
    """

    priority = "LOWEST"

    def before_save_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        hub = checkpoint["message_hub"]
        hub["log_scalars"] = {}
        hub["resumed_keys"] = dict.fromkeys(hub["runtime_info"], True)
        for key in checkpoint.keys() & {"meta", "message_hub", "param_schedulers"}:
            checkpoint[key] = apply_to(
                checkpoint[key], lambda x: isinstance(x, (np.ndarray, np.generic)), lambda x: x.tolist()
            )


@register(HOOKS)
class SkipPretrainedHook(Hook):
    """The runner initialises weights even when a checkpoint will replace them. Spare it the download."""

    def before_run(self, runner: Runner) -> None:
        self.backbone = detector_of(runner).backbone
        self.skipped: bool | str | None = False
        loads = runner.cfg.get("load_from") or (runner.cfg.get("resume") and find_latest_checkpoint(runner.work_dir))
        if loads and is_training(runner) and isinstance(self.backbone, PretrainedBackbone):
            self.skipped, self.backbone.pretrained = self.backbone.pretrained, False

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        needed = _shapes(self.backbone.state_dict(prefix="backbone."))
        if self.skipped is not False and not needed <= _shapes(weights_in(checkpoint)):  # another model's checkpoint
            self.backbone.pretrained = self.skipped
            self.backbone.take_pretrained()


@register(HOOKS)
class CheckpointFitsHook(Hook):
    """Matches classes by name, and stops a test of weights that do not fit. The host would score them anyway."""

    priority = "HIGH"  # ahead of the moving average, which takes its own copy of the checkpoint

    def before_run(self, runner: Runner) -> None:
        self.misfits: list[str] = []

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        match_checkpoint(runner, checkpoint)
        differing = _shapes(detector_of(runner).state_dict()) ^ _shapes(weights_in(checkpoint))
        self.misfits = sorted({key for key, _ in differing})

    def before_test(self, runner: Runner) -> None:
        if self.misfits:
            raise InsulatorError(
                f"the checkpoint does not fit the config: {len(self.misfits)} tensors differ, "
                f"such as {self.misfits[0]}. Training leaves the right config beside its checkpoints."
            )


def _shapes(weights: dict[str, Tensor]) -> set[tuple[str, Size]]:
    return {(key, tensor.shape) for key, tensor in weights.items()}
