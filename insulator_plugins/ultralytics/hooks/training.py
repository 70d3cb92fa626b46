"""Following a training run, its learning rates, and distillation."""

from collections.abc import Callable
from functools import partial
from typing import Any

from insulator_plugins.errors import InsulatorError
from insulator_plugins.ultralytics.arguments import ARGUMENTS, RECIPE_KEY
from insulator_plugins.ultralytics.hooks.patch import wraps
from insulator_plugins.ultralytics.host import require_hooks
from insulator_plugins.ultralytics.layers import detector_in, is_our_layer, needs_plugin, our_layers


def run_events(trainer_module: Any) -> None:
    @wraps(trainer_module, "BaseTrainer.setup_model")
    def prepare_our_model(stock: Callable[..., Any], trainer: Any, *args: Any, **kwargs: Any) -> Any:
        checkpoint = stock(trainer, *args, **kwargs)
        if _involves_the_plugin(trainer):
            require_hooks("train")
            if getattr(trainer.args, "distill_model", None):
                require_hooks("distill")
            from insulator_plugins.ultralytics.training.run_start import prepare_model

            prepare_model(trainer, detector_in(trainer.model))
        return checkpoint

    # Not `add_callback`: the workers of a multi-GPU run are new processes, and older hosts do not pass callbacks on.
    @wraps(trainer_module, "BaseTrainer.run_callbacks")
    def follow_the_run(stock: Callable[..., Any], trainer: Any, event: str, *args: Any, **kwargs: Any) -> Any:
        if event == "on_pretrain_routine_end" and _involves_the_plugin(trainer):
            from insulator_plugins.ultralytics.training.run_start import begin_run

            _check_distillation(trainer.model)
            trainer.insulator_recipe = begin_run(trainer, detector_in(trainer.model))
        elif event == "on_train_epoch_start" and (recipe := getattr(trainer, "insulator_recipe", None)):
            recipe.begin_epoch()
        elif event == "on_train_batch_start" and our_layers(model := detector_in(trainer.model)):
            from insulator_plugins.ultralytics.training.optimizer import begin_training

            begin_training(model)  # no earlier event follows the host's switch to training mode
        return stock(trainer, event, *args, **kwargs)


def learning_rates(trainer_module: Any) -> None:
    @wraps(trainer_module, "BaseTrainer.build_optimizer")
    def set_our_rates(stock: Callable[..., Any], trainer: Any, model: Any, name: Any, *args: Any, **kwargs: Any) -> Any:
        build = partial(stock, trainer, model, name, *args, **kwargs)
        if not our_layers(detector_in(model)):
            return build()
        from insulator_plugins.ultralytics.training.optimizer import build_optimizer

        return build_optimizer(build, trainer, detector_in(model), name)


def distillation(distill: Any) -> None:
    """`distill_model=` where one row holds all of a neck's levels, or the head is ours."""

    @wraps(distill, "DistillationModel.get_distill_layers")
    def find_our_levels(stock: Callable[..., Any], model: Any, *args: Any, **kwargs: Any) -> Any:
        if (row := _neck_row(model)) is None:
            return stock(model, *args, **kwargs)
        return [row] * model.model[-1].nl + [model.model[-1].i]

    @wraps(distill, "FeatureHook.__call__")
    def store_each_level(stock: Callable[..., Any], hook: Any, layer: Any, inputs: Any, output: Any) -> Any:
        if is_our_layer(layer) and isinstance(output, list):
            return hook.feat_dict.update(enumerate(output))  # the host keeps one hook on a row
        return stock(hook, layer, inputs, output)


def _involves_the_plugin(trainer: Any) -> bool:
    model = detector_in(trainer.model)
    has_arguments = any(hasattr(trainer.args, name) for name in ARGUMENTS)
    return has_arguments or RECIPE_KEY in getattr(model, "yaml", ()) or needs_plugin(model)


def _check_distillation(model: Any) -> None:
    pair = getattr(model, "module", model)
    if (
        hasattr(pair, "student_model")
        and _neck_row(pair.student_model) is not None
        and not hasattr(pair, "teacher_feats_idx")
    ):
        raise InsulatorError(
            "distill_model= needs a newer Ultralytics for this model: this one takes a single level from each "
            "row. Run: pip install --upgrade ultralytics"
        )


def _neck_row(model: Any) -> int | None:
    """The row that feeds the head, if one row gives it all its levels."""
    head = model.model[-1] if our_layers(model) else None
    return head.f % head.i if head is not None and isinstance(head.f, int) else None
