"""What the plugin does when a training run starts, and before each epoch."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from insulator_plugins.errors import InsulatorError
from insulator_plugins.ultralytics.arguments import RECIPE_KEY, TRAINING_ARGUMENTS
from insulator_plugins.ultralytics.host import log, wraps
from insulator_plugins.ultralytics.layers import our_layers, plugin_head


def attach(trainer_module: Any) -> None:
    # Not `add_callback`: the workers of a multi-GPU run are new processes, and older hosts do not pass callbacks on.
    @wraps(trainer_module, "BaseTrainer.run_callbacks")
    def follow_the_run(stock: Callable[..., Any], trainer: Any, event: str) -> None:
        if event == "on_pretrain_routine_end":
            _start(trainer, trainer_module.unwrap_model(trainer.model))
        elif event == "on_train_epoch_start" and (recipe := getattr(trainer, "insulator_recipe", None)):
            recipe.begin_epoch()
        stock(trainer, event)


def _start(trainer: Any, model: Any) -> None:
    description = getattr(model, "yaml", {})
    if description:
        trainer.ema.ema.yaml = description  # checkpoints hold this copy, which older hosts do not update under DDP
    if imagenet := vars(trainer.args).pop("imagenet", False):
        _load_imagenet_trunk(imagenet, model, trainer.ema.ema)
    _move_arguments(trainer, description)
    if RECIPE_KEY in description:
        from insulator_plugins.ultralytics.recipe import Recipe

        trainer.insulator_recipe = Recipe(trainer, model, **description[RECIPE_KEY])
    for layer in our_layers(model):
        if getattr(layer, "pretrained", False):
            # From here on the checkpoint holds the trunk: resuming and fine-tuning must not fetch it again.
            _rewrite_setting(description, layer.i, "pretrained", layer.pretrained, False)
    head = plugin_head(model)
    if getattr(head, "auto_anchors", False) and not trainer.resume:
        log(head.fit_anchors(_box_sizes(trainer.train_loader.dataset.labels, trainer.args.imgsz)))
        plugin_head(trainer.ema.ema).anchor_sizes.copy_(head.anchor_sizes)
        _rewrite_setting(description, -1, "anchors", "auto", head.anchor_list())


def _load_imagenet_trunk(weights: bool | str, model: Any, average: Any) -> None:
    trunks = [layer for layer in our_layers(model) if hasattr(layer, "load_pretrained")]
    if not trunks:
        raise InsulatorError("`imagenet` needs a model with a MobileNetV1 or TimmBackbone row")
    for trunk in trunks:
        trunk.pretrained = weights
        trunk.load_pretrained()
        average.model[trunk.i].load_state_dict(trunk.state_dict())
        log(f"Loaded ImageNet weights into {trunk.name}")


def _move_arguments(trainer: Any, description: dict[str, Any]) -> None:
    """Into the model's YAML, which checkpoints keep and a host without the plugin ignores."""
    arguments = vars(trainer.args)
    if (soft_nms := arguments.pop("soft_nms", None)) is not None:
        from insulator_plugins.detection.soft_nms import parse_soft_nms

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
