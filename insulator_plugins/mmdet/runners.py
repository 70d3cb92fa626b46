"""What hooks need from a runner."""

from typing import Any

from mmengine.model import is_model_wrapper
from mmengine.runner import Runner


def detector_of(runner: Runner) -> Any:
    return runner.model.module if is_model_wrapper(runner.model) else runner.model
