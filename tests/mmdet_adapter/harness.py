"""Small, real runs of the shipped configs."""

import os
from pathlib import Path
from unittest.mock import patch
from uuid import uuid4

from mmengine import Config
from mmengine.hooks import Hook
from mmengine.runner import Runner

from insulator_plugins.resources import MMDET_CONFIGS

NARROW = {"model.backbone.width": 8, "model.neck.width": 16, "model.neck.repeats": 1}  # of yolov5s_eca_bifpn
NO_WORKERS = {
    **{f"{split}_dataloader.num_workers": 0 for split in ("train", "val", "test")},
    **{f"{split}_dataloader.persistent_workers": False for split in ("train", "val", "test")},
}
NO_VALIDATION = {"val_cfg": None, "val_dataloader": None, "val_evaluator": None}


def load(name, dataset=None, options=None, **environment):
    """A config as `mim` would read it with these variables and `--cfg-options`."""
    environment = {"INSULATOR_DATA": str(dataset or ""), "INSULATOR_IMAGE_SIZE": "64", **environment}
    with patch.dict(os.environ, environment):
        config = Config.fromfile(MMDET_CONFIGS / name)
    config.merge_from_dict(options or {})
    return Config(config.to_dict(), format_python_code=False)  # formatting takes longer than a small run


def make_runner(name, dataset, work_dir, options=None, **environment):
    usual = {
        "work_dir": str(work_dir),
        "experiment_name": uuid4().hex,  # or runners made in the same second share the first one's log
        "train_cfg.max_epochs": 2,
        "train_dataloader.batch_size": 4,
        "default_hooks.logger.interval": 1,
        "randomness.seed": 0,
        **NO_WORKERS,
    }
    return Runner.from_cfg(load(name, dataset, {**usual, **(options or {})}, **environment))


def narrow_runner(dataset, work_dir, options=None, name="yolov5s_eca_bifpn.py"):
    options = {**NARROW, **(options or {})}
    return make_runner(name, dataset, work_dir, options, INSULATOR_MODEL="yolov5s_eca_bifpn")


def log_of(runner):
    return "".join(path.read_text(encoding="utf-8") for path in Path(runner.log_dir).glob("*.log"))


class EachStep(Hook):
    """Collects `probe(runner, batch)` after each training step."""

    def __init__(self, runner, probe):
        self.probe, self.seen = probe, []
        runner.register_hook(self, "HIGHEST")

    def after_train_iter(self, runner, batch_idx, data_batch=None, outputs=None):
        self.seen.append(self.probe(runner, data_batch))
