"""What the plugin does as a training run starts."""

from typing import Any

import numpy as np
import torch
from ultralytics.utils import DEFAULT_CFG_DICT

from insulator_plugins.detection.soft_nms import parse_soft_nms
from insulator_plugins.errors import InsulatorError
from insulator_plugins.nn.pretrained import PretrainedBackbone, is_untrained
from insulator_plugins.ultralytics.arguments import RECIPE_KEY, TRAINING_ARGUMENTS
from insulator_plugins.ultralytics.host import log
from insulator_plugins.ultralytics.layers import detector_in, our_layers, plugin_head
from insulator_plugins.ultralytics.training.box_loss import box_loss_of
from insulator_plugins.ultralytics.training.recipe import Recipe


def prepare_model(trainer: Any, model: Any) -> None:
    """Before the host copies the model for its moving average, and from the first GPU to the others."""
    if our_layers(model):
        _check_arguments(trainer.args, model)
    if trainer.resume or getattr(trainer.args, "box_loss", None) is not None:
        box_loss_of(model, getattr(trainer.args, "box_loss", None))  # fail now, before the photos are scanned
    asked = vars(trainer.args).pop("imagenet", None)
    trunks: list[Any] = [layer for layer in our_layers(model) if isinstance(layer, PretrainedBackbone)]
    if asked and not trunks:
        raise InsulatorError("`imagenet` needs a model with a MobileNetV1 or TimmBackbone row, or a DinoBackbone")
    by_default = asked is None and trainer.args.pretrained is not False and not trainer.resume
    for trunk in trunks:
        setting = trunk.pretrained
        if asked:
            trunk.load_pretrained(asked)
        elif by_default and setting is None and is_untrained(trunk) and (warning := trunk.try_pretrained()):
            log(warning, warning=True)
        if trunk.pretrained:
            log(f"Loaded pretrained weights into {trunk.name}")
        # From here on the checkpoint holds the trunk: resuming and fine-tuning must not fetch it again.
        _rewrite_setting(model.yaml, trunk.i, "pretrained", setting, False)


def begin_run(trainer: Any, model: Any) -> Recipe | None:
    """Once the data and the optimizer are ready. Returns the recipe to follow, if the run has one."""
    average = detector_in(trainer.ema.ema)
    average.yaml = model.yaml  # checkpoints hold this copy, which older hosts do not update under DDP
    _move_arguments(trainer, model.yaml)
    head = plugin_head(model)
    if getattr(head, "auto_anchors", False) and not trainer.resume:
        log(head.fit_anchors(_box_sizes(trainer.train_loader.dataset.labels, trainer.args.imgsz)))
        plugin_head(average).anchor_sizes.copy_(head.anchor_sizes)
        _rewrite_setting(model.yaml, -1, "anchors", "auto", head.anchor_list())
    return Recipe(trainer, model, **model.yaml[RECIPE_KEY]) if RECIPE_KEY in model.yaml else None


def _check_arguments(args: Any, model: Any) -> None:
    rows, backbone = len(model.model), len(model.yaml["backbone"])
    frozen = [args.freeze] if isinstance(args.freeze, int) else args.freeze or []
    if any(isinstance(row, int) and row >= rows for row in frozen):
        raise InsulatorError(
            f"freeze={args.freeze} counts the rows of the model's YAML, and this one has only {rows}. Write "
            f"freeze={backbone} to freeze its backbone, or freeze_epochs=N to do so for the first N epochs."
        )
    if getattr(args, "quantize", None) == 8:
        raise InsulatorError(
            "quantize=8 cannot train this package's layers, which the host's quantisation-aware checkpoints do not "
            "know. Train without it, and give it to `yolo export`."
        )
    head = plugin_head(model)
    if head is not None and "dfl" not in getattr(head, "gains", ()) and args.dfl != DEFAULT_CFG_DICT["dfl"]:
        # Not an error, since the host's own search for hyperparameters varies it for every model.
        log(f"dfl={args.dfl} has nothing to weigh: this head predicts no distribution of box sides.", warning=True)


def _move_arguments(trainer: Any, description: dict[str, Any]) -> None:
    """Into the model's YAML, which checkpoints keep and a host without the plugin ignores."""
    arguments = vars(trainer.args)
    if (soft_nms := arguments.pop("soft_nms", None)) is not None:
        parse_soft_nms(soft_nms)
        description["soft_nms"] = soft_nms
    training = {name: arguments.pop(name) for name in TRAINING_ARGUMENTS if name in arguments}
    if not trainer.resume:
        description.pop(RECIPE_KEY, None)  # of the run that made the weights which this one starts from
        if training:
            description[RECIPE_KEY] = training


def _rewrite_setting(description: dict[str, Any], row: int, name: str, old: Any, new: Any) -> None:
    """Change one argument of a row, whether it is given by name or by position."""
    arguments = (description["backbone"] + description["head"])[row][3]
    for index, argument in enumerate(arguments):
        if isinstance(argument, dict) and name in argument:
            argument[name] = new
        elif argument == old:
            arguments[index] = new


def _box_sizes(labels: list[dict[str, Any]], image_size: int) -> torch.Tensor:
    """In pixels, once each photo's longer side is `image_size`."""
    sizes = [photo["bboxes"][:, 2:] * photo["shape"][::-1] * image_size / max(photo["shape"]) for photo in labels]
    return torch.from_numpy(np.concatenate(sizes))
