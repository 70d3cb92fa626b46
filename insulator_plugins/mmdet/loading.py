"""Hooks around saving and loading."""

from typing import Any

import numpy as np
from mmdet.registry import HOOKS
from mmengine.hooks import Hook
from mmengine.runner import Runner, find_latest_checkpoint
from mmengine.utils import apply_to
from torch import Size, Tensor

from insulator_plugins.errors import InsulatorError
from insulator_plugins.mmdet.runners import detector_of
from insulator_plugins.nn import TimmBackbone


@HOOKS.register_module()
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


@HOOKS.register_module()
class SkipPretrainedHook(Hook):
    """The runner initialises weights even when a checkpoint will replace them. Spare it the download."""

    def before_run(self, runner: Runner) -> None:
        self.backbone = detector_of(runner).backbone
        self.skipped: bool | str = False
        loads = runner.cfg.get("load_from") or (runner.cfg.get("resume") and find_latest_checkpoint(runner.work_dir))
        if loads and isinstance(self.backbone, TimmBackbone):
            self.skipped, self.backbone.pretrained = self.backbone.pretrained, False

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        if self.skipped and not _shapes(self.backbone.state_dict(prefix="backbone.")) <= _shapes(_weights(checkpoint)):
            self.backbone.pretrained = self.skipped  # another model's checkpoint
            self.backbone.load_pretrained()


@HOOKS.register_module()
class CheckpointFitsHook(Hook):
    """Stops a test of weights that do not fit. The host only warns, and scores layers left at random."""

    def before_run(self, runner: Runner) -> None:
        self.trained_classes: list[str] = []
        self.misfits: list[str] = []

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        self.trained_classes = list(checkpoint.get("meta", {}).get("dataset_meta", {}).get("classes", ()))
        differing = _shapes(detector_of(runner).state_dict()) ^ _shapes(_weights(checkpoint))
        self.misfits = sorted({key for key, _ in differing})

    def before_test(self, runner: Runner) -> None:
        trained, tested = self.trained_classes, list(runner.test_dataloader.dataset.metainfo["classes"])
        # A class may have another name in another dataset, but a shared name must keep its number.
        moved = any(trained.index(name) != tested.index(name) for name in set(trained) & set(tested))
        if trained and (moved or len(trained) != len(tested)):
            raise InsulatorError(f"the checkpoint's classes are {trained}, and the dataset's are {tested}")
        if self.misfits:
            raise InsulatorError(
                f"the checkpoint does not fit the config: {len(self.misfits)} tensors differ, "
                f"such as {self.misfits[0]}. Training leaves the right config beside its checkpoints."
            )


def _weights(checkpoint: dict[str, Any]) -> dict[str, Tensor]:
    return checkpoint.get("state_dict", checkpoint)  # the host also loads a bare state dict


def _shapes(weights: dict[str, Tensor]) -> set[tuple[str, Size]]:
    return {(key, tensor.shape) for key, tensor in weights.items()}
