import csv
import math

import pytest
import torch
from ultralytics import YOLO
from yolo_support import Interrupted, tiny_yaml, with_statistics

from insulator_plugins.errors import InsulatorError
from insulator_plugins.ultralytics.layers import plugin_head


class Watcher:
    """Notes what each epoch of a run does."""

    def __init__(self, stop_after=None):
        self.stop_after, self.epochs = stop_after, []

    def train(self, source, **arguments):
        self.model = YOLO(source)
        self.model.add_callback("on_train_epoch_start", self.begin)
        self.model.add_callback("on_train_epoch_end", self.end)
        self.model.add_callback("on_model_save", self.saved)
        self.model.train(**arguments)

    def begin(self, trainer):
        self.before = {key: value.clone() for key, value in trainer.model.model[0].state_dict().items()}
        self.rates = []
        self.hook = trainer.optimizer.register_step_post_hook(
            lambda optimizer, *_: self.rates.append({g["param_group"]: g["lr"] for g in optimizer.param_groups})
        )

    def end(self, trainer):
        self.hook.remove()
        after = trainer.model.model[0].state_dict()
        frozen = all(torch.equal(self.before[key], value) for key, value in after.items())
        self.epochs.append({"frozen": frozen, "steps": len(self.rates), "rates": self.rates})

    def saved(self, trainer):
        if trainer.epoch + 1 == self.stop_after:
            raise Interrupted


@pytest.fixture
def shortened(short_run):
    return {key: short_run[key] for key in ("data", "project", "imgsz", "plots", "val")} | {
        "batch": 2,
        "nbs": 2,
    }


def test_the_mobilenet_recipe_keeps_its_phases_through_resume(shortened, tmp_path, host_log):
    watcher = Watcher(stop_after=1)
    arguments = shortened | {"epochs": 4, "freeze_epochs": 2, "freeze_batch": 4}
    with pytest.raises(Interrupted):
        watcher.train(with_statistics(tiny_yaml(tmp_path, "v4")), cfg="recipe_mobilenet.yaml", **arguments)
    watcher.stop_after = None
    watcher.train(watcher.model.trainer.last, resume=True)

    assert [(epoch["frozen"], epoch["steps"]) for epoch in watcher.epochs] == [(True, 2)] * 2 + [(False, 4)] * 2
    assert plugin_head(watcher.model.trainer.model).label_smoothing == 0.005
    with watcher.model.trainer.csv.open(encoding="utf-8") as log:
        rates = [float(row["lr/pg0"]) for row in csv.DictReader(log)]
    cosine = [0.0001 + 0.0099 * (1 + math.cos(math.pi * epoch / 4)) / 2 for epoch in range(4)]
    assert rates == pytest.approx(cosine, rel=1e-4)
    for line in ("Epoch 2: backbone frozen, batch 4", "Epoch 3: backbone training, batch 2"):
        assert line in host_log.text

    watcher.train(watcher.model.trainer.last, **shortened, epochs=1)  # fine-tuning inherits no recipe
    assert not watcher.epochs[-1]["frozen"]


def test_a_backbone_without_trained_weights_is_not_frozen_even_after_a_resume(shortened, tmp_path, host_log):
    watcher = Watcher(stop_after=1)
    with pytest.raises(Interrupted):
        watcher.train(tiny_yaml(tmp_path, "v4"), cfg="recipe_mobilenet.yaml", **shortened, epochs=2)
    watcher.stop_after = None
    watcher.train(watcher.model.trainer.last, resume=True)
    assert [(epoch["frozen"], epoch["steps"]) for epoch in watcher.epochs] == [(False, 4)] * 2
    assert "no trained weights, so it is not frozen" in host_log.text


@pytest.mark.parametrize("recipe", ["recipe_yolov5.yaml", "recipe_yolov5_baseline.yaml"])
def test_the_yolov5_recipes_warm_up_and_decay_biases_linearly(recipe, shortened, tmp_path):
    watcher = Watcher()
    baseline = {"freeze_epochs": 1, "freeze_batch": 4} if "baseline" in recipe else {}
    watcher.train(with_statistics(tiny_yaml(tmp_path)), cfg=recipe, **shortened, **baseline, epochs=4, warmup_epochs=1)

    assert [epoch["frozen"] for epoch in watcher.epochs] == [bool(baseline), False, False, False]
    assert watcher.epochs[0]["rates"][0] == pytest.approx({"weight": 0.0001, "bn": 0.0001, "bias": 0.01})
    cosine, linear = 0.0002 + 0.0008 * (1 + math.cos(math.pi * 3 / 4)) / 2, 0.001 - 0.0008 * 3 / 4
    assert watcher.epochs[3]["rates"][0] == pytest.approx({"weight": cosine, "bn": cosine, "bias": linear})


@pytest.mark.parametrize(
    "argument", [{"freeze_epochs": -1}, {"freeze_batch": 2}, {"smooth_labels": 5}, {"cpu_bf16": "yes"}]
)
def test_a_wrong_value_is_named(argument, short_run, tmp_path):
    with pytest.raises(InsulatorError, match=f"{next(iter(argument))} is"):
        YOLO(tiny_yaml(tmp_path)).train(**short_run, **argument)


def test_smoothing_is_not_dropped_silently_for_a_stock_head(short_run):
    with pytest.raises(InsulatorError, match="no smoothing"):
        YOLO("yolo11n.yaml").train(**short_run, smooth_labels=0.1)


def test_cpu_bf16_runs_the_network_in_bfloat16_and_keeps_float32_weights(short_run, tmp_path):
    model, seen = YOLO(tiny_yaml(tmp_path)), set()

    def watch(trainer):
        plugin_head(trainer.model).register_forward_hook(lambda _, __, maps: seen.add(maps[0].dtype))

    model.add_callback("on_train_start", watch)
    model.train(**short_run, cpu_bf16=True)
    assert seen == {torch.bfloat16}
    assert {parameter.dtype for parameter in model.trainer.model.parameters()} == {torch.float32}
