"""Hooks around saving and loading."""

import ast
from typing import Any

import numpy as np
from mmdet.registry import HOOKS
from mmengine.hooks import Hook
from mmengine.runner import Runner, find_latest_checkpoint
from mmengine.utils import apply_to
from torch import Size, Tensor

from insulator_plugins.errors import InsulatorError
from insulator_plugins.mmdet.checkpoints import PREFIXES, read_spec
from insulator_plugins.mmdet.classes import match_checkpoint
from insulator_plugins.mmdet.level_blocks import LevelBlocks
from insulator_plugins.mmdet.registry import register
from insulator_plugins.mmdet.runners import detector_of, is_training, weights_in
from insulator_plugins.nn import PretrainedBackbone
from insulator_plugins.nn.level_pairing import level_strides, paired_by_stride
from insulator_plugins.zoo.specs import Detector

STRIDES_KEY = "insulator_strides"  # in a checkpoint's `meta`: those of each neck and head, by its weights' prefix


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
    """Pairs levels by stride and classes by name, and stops a test of weights that do not fit.

    The host would score those anyway.
    """

    priority = "HIGH"  # ahead of the moving average, which takes its own copy of the checkpoint

    def before_run(self, runner: Runner) -> None:
        self.misfits: list[str] = []

    def before_save_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        checkpoint["meta"][STRIDES_KEY] = _strides_by_prefix(detector_of(runner))

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        if is_training(runner):  # a test must have the levels that were trained
            _pair_levels(runner, checkpoint)
        match_checkpoint(runner, checkpoint)
        differing = _shapes(detector_of(runner).state_dict()) ^ _shapes(weights_in(checkpoint))
        self.misfits = sorted({key for key, _ in differing})

    def before_test(self, runner: Runner) -> None:
        if self.misfits:
            raise InsulatorError(
                f"the checkpoint does not fit the config: {len(self.misfits)} tensors differ, "
                f"such as {self.misfits[0]}. Training leaves the right config beside its checkpoints."
            )


def _pair_levels(runner: Runner, checkpoint: dict[str, Any]) -> None:
    """Renumbers the levels in the checkpoint's necks and heads, so that each loads into that of its stride."""
    detector, weights = detector_of(runner), weights_in(checkpoint)
    if _shapes(detector.state_dict()) <= _shapes(weights):
        return
    meta = checkpoint.get("meta", {})
    stored = meta.get(STRIDES_KEY) or _strides_in_config(meta.get("cfg", ""))
    for prefix, wanted in _strides_by_prefix(detector).items():
        # `LevelBlocks` takes the weights of the neck that it wraps from one step further out.
        theirs = prefix if prefix in stored else prefix.removesuffix("neck.")
        if (trained := stored.get(theirs, wanted)) == wanted:
            continue
        part = {key.removeprefix(theirs): weights.pop(key) for key in list(weights) if key.startswith(theirs)}
        paired = paired_by_stride(detector.get_submodule(prefix[:-1]), part, trained, wanted)
        weights.update({theirs + key: tensor for key, tensor in paired.items()})
        runner.logger.info(f"{prefix[:-1]} was trained at strides {trained}, and has {wanted}. Pairing by stride.")


def _strides_by_prefix(detector: Any) -> dict[str, list[int]]:
    found = {}
    for name, part in detector.named_modules():
        if isinstance(part, LevelBlocks) and part.levels:
            found[f"{name}.blocks."] = [level.stride for level in part.levels]
        elif strides := level_strides(part):
            found[f"{name}."] = strides
    return found


def _strides_in_config(text: str) -> dict[str, list[int]]:
    """For a checkpoint that `insulator convert` or release 0.2 wrote. Its config is read, and never run."""

    def value(node: ast.expr) -> Any:
        if isinstance(node, ast.Call):  # mmengine spells mappings as `dict(...)`
            return {keyword.arg: value(keyword.value) for keyword in node.keywords}
        return ast.literal_eval(node)

    try:
        assigned = {
            ast.unparse(one.targets[0]): one.value for one in ast.parse(text).body if isinstance(one, ast.Assign)
        }
        detector = Detector(read_spec(value(assigned["model"])))
    except (KeyError, SyntaxError, TypeError, ValueError):  # no config, or not three parts of this package
        return {}
    return {PREFIXES[1]: level_strides(detector.neck), PREFIXES[2]: level_strides(detector.head)}


def _shapes(weights: dict[str, Tensor]) -> set[tuple[str, Size]]:
    return {(key, tensor.shape) for key, tensor in weights.items()}
