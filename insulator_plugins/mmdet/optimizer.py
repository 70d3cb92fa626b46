"""The host's optimizer, with the learning rates that the core declares."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from mmdet.registry import HOOKS
from mmengine.hooks import Hook
from mmengine.optim import OptimWrapper
from mmengine.runner import Runner

from insulator_plugins.errors import InsulatorError
from insulator_plugins.mmdet.registry import register
from insulator_plugins.nn import fine_tuning
from insulator_plugins.nn.layer_decay import apply_lr_scales, describe_lr_scales, layer_decay

_KEPT = "insulator_kept_classes"  # in the runner's messages, which a resumed run gets back


@register(HOOKS)
@dataclass
class LearningRatesHook(Hook):
    """Not an optimizer's `constructor`, which a config loses when it replaces `optim_wrapper` with `_delete_`.

    Args:
        fine_tune: for trained weights and few photos: slow every layer down, and hold BatchNorm's statistics.
            It also keeps what they know of classes that have no box in those photos.
    """

    fine_tune: bool = False

    def before_run(self, runner: Runner) -> None:
        wrapper = runner.optim_wrapper  # a test leaves it unbuilt, and a test after training finds it done
        if not isinstance(wrapper, OptimWrapper) or wrapper is getattr(self, "done", None):
            return
        self.done = wrapper
        if not (scales := (fine_tuning.fine_tuning_scales if self.fine_tune else layer_decay)(runner.model)):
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
        if self.fine_tune and not fine_tuning.is_trained_throughout(runner.model):
            raise InsulatorError("fine_tune=True needs weights in load_from that have every layer and every class.")
        dataset, hub = runner.train_dataloader.dataset, runner.message_hub
        if runner.iter == 0 and runner.cfg.get("load_from"):
            hub.update_info(_KEPT, fine_tuning.classes_to_keep(runner.model, set(_labels(dataset))))
        if kept := hub.get_info(_KEPT):
            fine_tuning.keep_classes(runner.model, kept)
            line = fine_tuning.describe_kept([dataset.metainfo["classes"][n] for n in kept], self.fine_tune)
            if self.fine_tune:
                fine_tuning.tether(runner.optim_wrapper.optimizer, free={})
                runner.logger.info(line)
            else:
                runner.logger.warning(f"{line} To keep them, set default_hooks.learning_rates.fine_tune=True.")

    def before_train_iter(self, runner: Runner, batch_idx: int, data_batch: Any = None) -> None:
        if self.fine_tune:  # the loops call `train()` after their own hooks
            fine_tuning.hold_statistics(runner.model)


def _labels(dataset: Any) -> Iterator[int]:
    for index in range(len(dataset)):
        yield from (box["bbox_label"] for box in dataset.get_data_info(index).get("instances", ()))
