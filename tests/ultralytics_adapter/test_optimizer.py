"""Which layers learn how fast."""

from pathlib import Path

import pytest
import torch
import yaml
from ultralytics import YOLO
from yolo_support import Interrupted, tiny_yaml, train_until_interrupted

from insulator_plugins.ultralytics.training import optimizer

STEADY = {"warmup_epochs": 0, "lrf": 1.0}
FULL_RATE = 0.001667  # what optimizer=auto takes for two classes
NAMED = {"optimizer": "AdamW", "lr0": FULL_RATE}


@pytest.fixture
def known_run(short_run, scenes, tmp_path):
    """On two classes that the shipped weights have."""
    data = yaml.safe_load(scenes.read_bytes()) | {"path": str(scenes.parent), "names": ["insulator", "broken"]}
    (tmp_path / "known.yaml").write_text(yaml.safe_dump(data), encoding="utf-8")
    return short_run | {"data": str(tmp_path / "known.yaml"), "imgsz": 64}


def rates_at_each_step(model, pick, steps, **arguments):
    """The learning rates of the parameters that `pick` takes from the rows, as the optimizer is about to use them."""
    seen = []

    def record(trainer):
        rates = {parameter: group["lr"] for group in trainer.optimizer.param_groups for parameter in group["params"]}
        assert len(rates) == len(list(trainer.model.parameters()))
        seen.append([rates[parameter] for parameter in pick(trainer.model.model)])
        if len(seen) == steps:
            raise Interrupted

    model.add_callback("on_train_batch_end", record)
    with pytest.raises(Interrupted):
        model.train(**arguments)
    return seen


def of_base(rows):
    return rows[0].blocks[11].qkv.weight, rows[0].blocks[0].qkv.bias, rows[1].laterals[0].conv.weight


def of_lite(rows):
    return rows[0].stages[0][0].weight, rows[1].laterals[0].norm.bias, rows[2].head.class_outputs()[0].weight


def statistics(model):
    return [buffer.float() for name, buffer in model.named_buffers() if name.endswith("running_mean")]


@pytest.mark.parametrize("name", ["auto", "SGD"])
def test_dinos_blocks_get_their_share_while_warming_up(name, known_run):
    arguments = known_run | {"epochs": 4, "optimizer": name}
    steps = rates_at_each_step(YOLO("insulator_base.pt"), of_base, 2, **arguments)
    assert steps[-1][2] > 0
    for last_block, first_bias, neck in steps:
        assert [last_block, first_bias] == pytest.approx([0.06 * neck, 0.06 * 0.85**11 * neck])


def test_trained_weights_are_fine_tuned_gently_also_after_a_resume(known_run):
    stopped = train_until_interrupted("insulator_lite.pt", 1, **known_run | STEADY | {"epochs": 3})
    resumed = YOLO(stopped)
    assert rates_at_each_step(resumed, of_lite, 1, resume=True)[0] == pytest.approx([0.1 * FULL_RATE] * 3)
    assert resumed.trainer.start_epoch == 1
    torch.testing.assert_close(statistics(resumed.trainer.model), statistics(YOLO("insulator_lite.pt").model))

    # The next run decides for itself.
    assert rates_at_each_step(YOLO(stopped), of_lite, 1, **known_run, **STEADY, **NAMED) == [[FULL_RATE] * 3]


@pytest.mark.parametrize(
    ("name", "arguments", "few"),
    [("insulator_lite.yaml", {}, 8), ("insulator_lite.pt", NAMED, 8), ("insulator_lite.pt", {}, 7)],
    ids=["untrained", "named optimizer", "many pictures"],
)
def test_other_runs_train_in_full(name, arguments, few, known_run, monkeypatch):
    monkeypatch.setattr(optimizer, "FEW_PICTURES", few)
    model = YOLO(name)
    before = statistics(model.model)[0].clone()
    assert rates_at_each_step(model, of_lite, 1, **known_run, **STEADY, **arguments) == [[FULL_RATE] * 3]
    assert not torch.equal(statistics(model.trainer.model)[0], before)


def flashover_row(model):
    return model.model[2].head.class_outputs()[0].weight[-1].float()


def test_a_class_without_a_box_is_kept_beside_a_new_one_and_after_a_resume(known_run, host_log):
    data = Path(known_run["data"])
    names = ["insulator", "nest", "pollution-flashover"]
    data.write_text(yaml.safe_dump(yaml.safe_load(data.read_bytes()) | {"names": names}), encoding="utf-8")
    resumed = YOLO(train_until_interrupted("insulator_lite.pt", 1, **known_run | STEADY | {"epochs": 3}))
    backbone, _, classes = rates_at_each_step(resumed, of_lite, 1, resume=True)[0]
    assert backbone == pytest.approx(0.1 / 5 * classes)
    torch.testing.assert_close(flashover_row(resumed.trainer.model), flashover_row(YOLO("insulator_lite.pt").model))
    assert host_log.text.count("No training photo has a box of pollution-flashover: the run keeps") == 2


def test_weights_that_were_trained_from_scratch_go_on_in_full(known_run):
    model = YOLO("insulator_lite.yaml")
    model.train(**known_run)
    assert rates_at_each_step(YOLO(model.trainer.last), of_lite, 1, **known_run, **STEADY) == [[FULL_RATE] * 3]


def test_descendants_of_the_shipped_weights_are_fine_tuned_gently(known_run):
    model = YOLO("insulator_lite.pt")
    model.train(**known_run, **STEADY, **NAMED)
    rates = rates_at_each_step(YOLO(model.trainer.last), of_lite, 1, **known_run, **STEADY)
    assert rates[0] == pytest.approx([0.1 * FULL_RATE] * 3)


def test_a_class_of_a_new_name_trains_in_full(short_run):
    model = YOLO("insulator_lite.pt")
    assert rates_at_each_step(model, of_lite, 1, **short_run, **STEADY) == [[FULL_RATE] * 3]
    assert list(model.trainer.data["names"].values()) == ["insulator", "missing disc"]


def test_muon_steps_past_ecas_kernels(short_run, tmp_path):
    def kernels(rows):
        return [parameter for parameter in rows.parameters() if parameter.ndim == 3]

    arguments = short_run | {"optimizer": "MuSGD", "warmup_epochs": 0}
    assert min(rates_at_each_step(YOLO(tiny_yaml(tmp_path)), kernels, 1, **arguments)[0]) == 0.01
