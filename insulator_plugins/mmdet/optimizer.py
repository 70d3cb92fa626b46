"""The host's optimizer, with the learning rates that the core declares."""

from dataclasses import dataclass
from typing import Any

from mmdet.registry import HOOKS
from mmengine.hooks import Hook
from mmengine.optim import OptimWrapper
from mmengine.runner import Runner

from insulator_plugins.errors import InsulatorError
from insulator_plugins.mmdet.registry import register
from insulator_plugins.nn.fine_tuning import fine_tuning_scales, hold_statistics, is_trained_throughout
from insulator_plugins.nn.layer_decay import apply_lr_scales, describe_lr_scales, layer_decay


@register(HOOKS)
@dataclass
class LearningRatesHook(Hook):
    """Not an optimizer's `constructor`, which a config loses when it replaces `optim_wrapper` with `_delete_`.

    Args:
        fine_tune: for trained weights and few photos: slow every layer down, and hold BatchNorm's statistics.
    """

    fine_tune: bool = False

    def before_run(self, runner: Runner) -> None:
        wrapper = runner.optim_wrapper  # a test leaves it unbuilt, and a test after training finds it done
        if not isinstance(wrapper, OptimWrapper) or wrapper is getattr(self, "done", None):
            return
        self.done = wrapper
        if not (scales := (fine_tuning_scales if self.fine_tune else layer_decay)(runner.model)):
            return
        for group in wrapper.param_groups:  # the schedulers have taken their first step, and start again below
            group["lr"] = group.pop("initial_lr", group["lr"])
        for group in apply_lr_scales(wrapper.optimizer, scales):
            if "is_bias" in group:  # the YOLOv5 recipe warms those up from a high rate, whatever their own
                group["is_bias"] = False
        if runner.param_schedulers:
            runner.param_schedulers = runner.build_param_scheduler(runner.cfg.param_scheduler)
        runner.logger.info(describe_lr_scales(scales))

    def before_train(self, runner: Runner) -> None:
        if self.fine_tune and not is_trained_throughout(runner.model):
            raise InsulatorError("fine_tune=True needs weights in load_from that have every layer and every class.")

    def before_train_iter(self, runner: Runner, batch_idx: int, data_batch: Any = None) -> None:
        if self.fine_tune:  # the loops call `train()` after their own hooks
            hold_statistics(runner.model)
