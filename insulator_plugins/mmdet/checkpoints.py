"""Hooks around saving and loading."""

from typing import Any

import numpy as np
from mmdet.registry import HOOKS
from mmengine.hooks import Hook
from mmengine.runner import Runner, find_latest_checkpoint
from mmengine.utils import apply_to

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
        loads = runner.cfg.get("load_from") or (
            runner.cfg.get("resume") and find_latest_checkpoint(runner.work_dir)
        )
        if loads and isinstance(self.backbone, TimmBackbone):
            self.skipped, self.backbone.pretrained = self.backbone.pretrained, False

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        weights = checkpoint.get("state_dict", checkpoint)
        if self.skipped and any(key not in weights for key in self.backbone.state_dict(prefix="backbone.")):
            self.backbone.pretrained = self.skipped  # another model's checkpoint
            self.backbone.load_pretrained()


@HOOKS.register_module()
class CheckpointFitsHook(Hook):
    """Stops a test of weights that do not fit. The host only warns, and scores layers left at random."""

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        weights = checkpoint.get("state_dict", checkpoint)
        self.classes = list(checkpoint.get("meta", {}).get("dataset_meta", {}).get("classes", ()))
        ours, theirs = (
            {key: x.shape for key, x in s.items()} for s in (detector_of(runner).state_dict(), weights)
        )
        self.misfits = sorted({key for key, _ in ours.items() ^ theirs.items()})

    def before_run(self, runner: Runner) -> None:
        self.classes, self.misfits = [], []

    def before_test(self, runner: Runner) -> None:
        classes = list(runner.test_dataloader.dataset.metainfo["classes"])
        # A class may have another name in another dataset, but a shared name must keep its number.
        moved = any(
            ours != theirs and ours in self.classes
            for ours, theirs in zip(classes, self.classes, strict=False)
        )
        if self.classes and (moved or len(classes) != len(self.classes)):
            raise InsulatorError(
                f"the checkpoint's classes are {self.classes}, and the dataset's are {classes}"
            )
        if self.misfits:
            raise InsulatorError(
                f"the checkpoint does not fit the config: {len(self.misfits)} tensors differ, "
                f"such as {self.misfits[0]}. Training leaves the right config beside its checkpoints."
            )
