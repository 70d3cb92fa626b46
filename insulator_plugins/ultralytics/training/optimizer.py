"""The host's optimizer, with the learning rates that the core declares."""

from collections.abc import Callable
from typing import Any

from insulator_plugins.nn.fine_tuning import fine_tuning_scales, hold_statistics, is_trained_throughout
from insulator_plugins.nn.layer_decay import apply_lr_scales, describe_lr_scales, layer_decay
from insulator_plugins.ultralytics.host import log
from insulator_plugins.zoo.lineage import descends_from_shipped

FINE_TUNING_KEY = "insulator_fine_tuning"  # in the model's YAML, so that a resumed run goes on as it began
FEW_PICTURES = 1000  # more than these can teach a model anew


def build_optimizer(build: Callable[..., Any], trainer: Any, model: Any, name: str) -> Any:
    """`build` is the host's call, with all of its arguments."""
    if not trainer.resume:
        model.yaml.pop(FINE_TUNING_KEY, None)
        if str(name).lower() == "auto" and _is_fine_tuning(trainer, model):
            model.yaml[FINE_TUNING_KEY] = True
    if FINE_TUNING_KEY in model.yaml:
        log("Fine-tuning gently, with BatchNorm's statistics held. To train in full, name an optimizer and its lr0.")
        optimizer, scales = build(iterations=0), fine_tuning_scales(model)  # for a short run, `auto` takes AdamW
    else:
        optimizer, scales = build(), layer_decay(model)
    _keep_muon_to_matrices(optimizer.param_groups)
    for group in apply_lr_scales(optimizer, scales):
        if group.get("param_group") == "bias":  # the host warms those up from `warmup_bias_lr`, whatever their rate
            group["param_group"] = "slow bias"
    if scales:
        log(describe_lr_scales(scales))
    return optimizer


def begin_training(model: Any) -> None:
    """Each time that the host has put the model into training mode."""
    if FINE_TUNING_KEY in model.yaml:
        hold_statistics(model)


def _is_fine_tuning(trainer: Any, model: Any) -> bool:
    is_few = len(trainer.train_loader.dataset) <= FEW_PICTURES
    return is_few and is_trained_throughout(model) and descends_from_shipped(model)


def _keep_muon_to_matrices(groups: list[dict[str, Any]]) -> None:
    """Older hosts also give it ECA's 3-D kernels, on which it fails."""
    for group in groups:
        if group.get("use_muon"):
            plain = next(one for one in groups if one.get("param_group") == "weight" and one["lr"] == group["lr"])
            plain["params"] += [parameter for parameter in group["params"] if parameter.ndim not in (2, 4)]
            group["params"] = [parameter for parameter in group["params"] if parameter.ndim in (2, 4)]
