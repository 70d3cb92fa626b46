"""The host's optimizer, with the learning rates that the core declares."""

from collections.abc import Callable
from typing import Any

from insulator_plugins.nn import fine_tuning
from insulator_plugins.nn.layer_decay import apply_lr_scales, describe_lr_scales, layer_decay
from insulator_plugins.ultralytics.host import log
from insulator_plugins.zoo.lineage import descends_from_shipped

FINE_TUNING_KEY = "insulator_fine_tuning"  # in the model's YAML, so that a resumed run goes on as it began
KEPT_KEY = "insulator_kept_classes"  # likewise
FEW_PICTURES = 1000  # more than these can teach a model anew


def build_optimizer(build: Callable[..., Any], trainer: Any, model: Any, name: str) -> Any:
    """`build` is the host's call, with all of its arguments."""
    if not trainer.resume:
        in_full = str(name).lower() != "auto" or getattr(trainer, "trains_in_full", False)  # as a study's does
        _plan_the_run(trainer, model, may_be_gentle=not in_full)
    is_gentle, kept = FINE_TUNING_KEY in model.yaml, model.yaml.get(KEPT_KEY, {})
    free = fine_tuning.class_rows(model, kept.get("new", ()))
    if is_gentle:
        log("Fine-tuning gently, with BatchNorm's statistics held. To train in full, name an optimizer and its lr0.")
        optimizer = build(iterations=0)  # for a short run, `auto` takes AdamW
        scales = fine_tuning.fine_tuning_scales(model) | dict.fromkeys(free, fine_tuning.NEW_CLASS_LR_SCALE)
    else:
        optimizer, scales = build(), layer_decay(model)
    if kept:
        fine_tuning.keep_classes(model, kept["classes"])
        log(
            fine_tuning.describe_kept([trainer.data["names"][n] for n in kept["classes"]], is_gentle),
            warning=not is_gentle,
        )
        if is_gentle:  # a resumed run is tethered to where it was stopped
            fine_tuning.tether(optimizer, free)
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
        fine_tuning.hold_statistics(model)


def _plan_the_run(trainer: Any, model: Any, may_be_gentle: bool) -> None:
    for key in (FINE_TUNING_KEY, KEPT_KEY):  # of the run that made the weights
        model.yaml.pop(key, None)
    dataset, is_trained = trainer.train_loader.dataset, fine_tuning.is_trained_throughout(model)
    labelled = {int(number) for photo in getattr(dataset, "labels", ()) for number in photo["cls"].flat}
    if kept := fine_tuning.classes_to_keep(model, labelled):
        model.yaml[KEPT_KEY] = {"classes": kept, "new": fine_tuning.new_classes(model)}
    if may_be_gentle and (kept or (len(dataset) <= FEW_PICTURES and is_trained)) and descends_from_shipped(model):
        model.yaml[FINE_TUNING_KEY] = True


def _keep_muon_to_matrices(groups: list[dict[str, Any]]) -> None:
    """Older hosts also give it ECA's 3-D kernels, on which it fails."""
    for group in groups:
        if group.get("use_muon"):
            plain = next(one for one in groups if one.get("param_group") == "weight" and one["lr"] == group["lr"])
            plain["params"] += [parameter for parameter in group["params"] if parameter.ndim not in (2, 4)]
            group["params"] = [parameter for parameter in group["params"] if parameter.ndim in (2, 4)]
