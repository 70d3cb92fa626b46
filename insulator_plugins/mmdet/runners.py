"""What hooks need from a runner."""

from typing import Any

from mmengine.model import is_model_wrapper
from mmengine.runner import BaseLoop, Runner
from torch import Tensor


def detector_of(runner: Runner) -> Any:
    return runner.model.module if is_model_wrapper(runner.model) else runner.model


def is_training(runner: Runner) -> bool:
    """A runner builds a loop only when it is about to run it."""
    return isinstance(runner._train_loop, BaseLoop) and not isinstance(runner._test_loop, BaseLoop)


def running_dataset(runner: Runner) -> Any:
    loops = (runner._test_loop, runner._train_loop, runner._val_loop)
    return next((loop.dataloader.dataset for loop in loops if isinstance(loop, BaseLoop)), None)


def weights_in(checkpoint: dict[str, Any]) -> dict[str, Tensor]:
    return checkpoint.get("state_dict", checkpoint)  # the host also loads a bare state dict
