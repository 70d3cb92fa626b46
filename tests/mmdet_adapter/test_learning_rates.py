"""The shipped weights in MMDetection, and which of their layers learn how fast."""

from copy import deepcopy

import pytest
import torch
from mmdet.apis import DetInferencer
from mmdet_adapter.harness import NO_VALIDATION, EachStep, log_of, make_runner
from support import REPOSITORY

from insulator_plugins import create_model
from insulator_plugins.conversion import convert
from insulator_plugins.datasets.prepare import Options, prepare, prepare_samples
from insulator_plugins.datasets.reading.source import read_source
from insulator_plugins.datasets.samples import Remarks
from insulator_plugins.errors import InsulatorError
from insulator_plugins.zoo.weights import WEIGHTS

FINE_TUNE = {"default_hooks.learning_rates.fine_tune": True}


def converted(name, folder):
    convert(WEIGHTS[f"{name}.pt"].file, folder / f"{name}.pth")
    return str(folder / f"{name}.pth")


def rates(runner, *parameters):
    groups = runner.optim_wrapper.optimizer.param_groups
    return [next(group["lr"] for group in groups if one in set(group["params"])) for one in parameters]


def test_base_predicts_as_it_does_without_a_host(tmp_path):
    inferencer = DetInferencer(weights=converted("insulator_base", tmp_path), device="cpu", show_progress=False)
    images = torch.rand(1, 3, 64, 96)
    with torch.no_grad():
        torch.testing.assert_close(
            inferencer.model(images), create_model("insulator_base.pt")(images), atol=1e-3, rtol=0
        )
    found = inferencer(str(REPOSITORY / "docs/images/heatmap.jpg"))["predictions"][0]
    assert found["labels"][0] == 0
    assert found["scores"][0] > 0.5


def test_dinos_blocks_keep_their_share_with_another_optimizer_and_after_a_resume(dataset, tmp_path):
    def probe(runner, _):
        model = runner.model
        return rates(runner, model.backbone.blocks[11].qkv.weight, model.neck.laterals[0].conv.weight)

    options = {
        "optim_wrapper": {"_delete_": True, "type": "OptimWrapper", "optimizer": {"type": "SGD", "lr": 0.01}},
        "train_dataloader.batch_size": 8,
        "model.backbone.pretrained": False,
        **NO_VALIDATION,
    }
    seen = []
    for more in ({"train_cfg.max_epochs": 1}, {"resume": True}):
        runner = make_runner(
            "insulator_base.py", dataset, tmp_path, deepcopy(options) | more
        )  # merging pops `_delete_`
        steps = EachStep(runner, probe)
        runner.train()
        seen += steps.seen
    assert len(seen) == 2
    assert seen[0] == pytest.approx([0.06 * 0.0001, 0.0001])  # the warm-up starts at a hundredth
    assert seen[1][0] == pytest.approx(0.06 * seen[1][1])


def test_fine_tuning_slows_every_layer_and_holds_the_statistics(scenes, tmp_path):
    prepare(scenes.parent, dataset := tmp_path / "known", Options(keep_split=True, renames={"missing disc": "broken"}))
    options = {"load_from": converted("insulator_lite", tmp_path), "train_cfg.max_epochs": 1}
    runner = make_runner("insulator_lite.py", dataset, tmp_path / "run", options | FINE_TUNE | NO_VALIDATION)
    lateral = runner.model.neck.laterals[0]
    steps = EachStep(runner, lambda runner, _: rates(runner, lateral.conv.weight))
    runner.train()
    assert steps.seen[0] == pytest.approx([0.1 * 0.0014 * 0.01])  # the warm-up starts at a hundredth
    assert torch.equal(lateral.norm.running_var, create_model("insulator_lite.pt").neck.laterals[0].norm.running_var)


def test_fine_tuning_keeps_a_class_without_a_box(scenes, tmp_path):
    samples, order = read_source(remarks := Remarks(scenes.parent))
    options = Options(keep_split=True, renames={"missing disc": "broken"})
    prepare_samples(samples, tmp_path / "data", remarks, options, order, ["pollution-flashover"])
    options = {"load_from": converted("insulator_lite", tmp_path), "train_cfg.max_epochs": 1}
    runner = make_runner("insulator_lite.py", tmp_path / "data", tmp_path / "run", options | FINE_TUNE | NO_VALIDATION)
    heads = runner.train().bbox_head.head, create_model("insulator_lite.pt").head
    after, before = (head.class_outputs()[0].bias for head in heads)
    assert (after == before).tolist()[-3:] == [False, False, True]
    assert "No training photo has a box of pollution-flashover: the run keeps" in log_of(runner)


def test_fine_tuning_without_weights_is_refused(dataset, tmp_path):
    with pytest.raises(InsulatorError, match="load_from"):
        make_runner("insulator_lite.py", dataset, tmp_path, FINE_TUNE | NO_VALIDATION).train()
