"""A second run never writes over the first one's checkpoints, or over the config that goes with them."""

from pathlib import Path

from mmdet.registry import HOOKS, RUNNERS
from mmengine.hooks import Hook
from mmengine.runner import Runner, find_latest_checkpoint

from insulator_plugins.errors import InsulatorError
from insulator_plugins.mmdet.registry import register
from insulator_plugins.mmdet.runners import is_training


@register(HOOKS)
class KeepCheckpointsHook(Hook):
    """Stops a training whose work folder has checkpoints, unless it goes on from the latest of them."""

    priority = "HIGHEST"

    def before_run(self, runner: Runner) -> None:
        if not (is_training(runner) and _has_checkpoints(runner)):
            return
        latest = find_latest_checkpoint(runner.work_dir)
        start = runner._load_from or latest
        is_latest = latest and Path(start).resolve() == Path(runner.work_dir, Path(latest).name).resolve()
        if not (runner._resume and is_latest):
            raise InsulatorError(
                f"{runner.work_dir} holds the checkpoints of an earlier run, and they were left as they are. "
                "Give this run a folder of its own with --work-dir, or go on with that one with --resume."
            )


@register(RUNNERS)
class InsulatorRunner(Runner):
    """The host writes its config into the work folder before any hook runs, and in `mim test` too."""

    def dump_config(self) -> None:
        if not _has_checkpoints(self):
            super().dump_config()


def _has_checkpoints(runner: Runner) -> bool:
    return any(file.name.startswith(("epoch_", "iter_", "best_")) for file in Path(runner.work_dir).glob("*.pth"))
