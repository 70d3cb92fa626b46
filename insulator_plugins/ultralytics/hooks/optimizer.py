"""Which of our layers learn how fast."""

from collections.abc import Callable
from functools import partial
from typing import Any

from insulator_plugins.ultralytics.host import wraps
from insulator_plugins.ultralytics.layers import detector_in, our_layers


def attach(trainer_module: Any) -> None:
    @wraps(trainer_module, "BaseTrainer.build_optimizer")
    def set_our_rates(stock: Callable[..., Any], trainer: Any, model: Any, name: Any, *args: Any, **kwargs: Any) -> Any:
        build = partial(stock, trainer, model, name, *args, **kwargs)
        if not our_layers(detector_in(model)):
            return build()
        from insulator_plugins.ultralytics.training.optimizer import build_optimizer

        return build_optimizer(build, trainer, detector_in(model), name)

    @wraps(trainer_module, "BaseTrainer._model_train")
    def hold_our_statistics(stock: Callable[..., Any], trainer: Any, *args: Any, **kwargs: Any) -> Any:
        result = stock(trainer, *args, **kwargs)
        if our_layers(model := detector_in(trainer.model)):
            from insulator_plugins.ultralytics.training.optimizer import begin_training

            begin_training(model)
        return result
