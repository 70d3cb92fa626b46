"""Following a training run: as its model is built, as it starts, and before each epoch."""

from collections.abc import Callable
from typing import Any

from insulator_plugins.ultralytics.arguments import ARGUMENTS, RECIPE_KEY
from insulator_plugins.ultralytics.host import require_hooks, wraps
from insulator_plugins.ultralytics.layers import detector_in, our_layers


def attach(trainer_module: Any) -> None:
    @wraps(trainer_module, "BaseTrainer.setup_model")
    def prepare_our_model(stock: Callable[..., Any], trainer: Any, *args: Any, **kwargs: Any) -> Any:
        checkpoint = stock(trainer, *args, **kwargs)
        if _involves_the_plugin(trainer):
            require_hooks()
            from insulator_plugins.ultralytics.training.run_start import prepare_model

            prepare_model(trainer, detector_in(trainer.model))
        return checkpoint

    # Not `add_callback`: the workers of a multi-GPU run are new processes, and older hosts do not pass callbacks on.
    @wraps(trainer_module, "BaseTrainer.run_callbacks")
    def follow_the_run(stock: Callable[..., Any], trainer: Any, event: str, *args: Any, **kwargs: Any) -> Any:
        if event == "on_pretrain_routine_end" and _involves_the_plugin(trainer):
            from insulator_plugins.ultralytics.training.run_start import begin_run

            trainer.insulator_recipe = begin_run(trainer, detector_in(trainer.model))
        elif event == "on_train_epoch_start" and (recipe := getattr(trainer, "insulator_recipe", None)):
            recipe.begin_epoch()
        return stock(trainer, event, *args, **kwargs)


def _involves_the_plugin(trainer: Any) -> bool:
    model = detector_in(trainer.model)
    has_arguments = any(hasattr(trainer.args, name) for name in ARGUMENTS)
    return has_arguments or RECIPE_KEY in getattr(model, "yaml", ()) or bool(our_layers(model))
