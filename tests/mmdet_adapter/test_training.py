"""Training, resuming, testing and predicting with the base config."""

import json
from pathlib import Path

import pytest
import timm
import torch
from mmdet.apis import DetInferencer
from mmdet.registry import MODELS
from mmdet_adapter.harness import NO_VALIDATION, EachStep, load, log_of, make_runner, narrow_runner
from mmengine.evaluator import Evaluator
from mmengine.structures import InstanceData
from support import run

from insulator_plugins.errors import InsulatorError
from insulator_plugins.resources import MMDET_CONFIGS

ANCHORS = "bbox_head.head.anchor_sizes"


def checkpoint(runner, epoch=2):
    return str(Path(runner.work_dir) / f"epoch_{epoch}.pth")


def test_mim_trains_and_tests(dataset, tmp_path):
    config = MMDET_CONFIGS / "mnv1_yolov4_scse.py"
    variables = {"INSULATOR_DATA": str(dataset), "INSULATOR_IMAGE_SIZE": "64"}
    options = [
        "--cfg-options",
        "model.neck.width=8",
        "train_cfg.max_epochs=1",
        "train_dataloader.batch_size=4",
    ]
    assert "Epoch(train) [1][2/2]" in run("mim", "train", "mmdet", config, *options, cwd=tmp_path, **variables)
    weights = tmp_path / "work_dirs/mnv1_yolov4_scse/epoch_1.pth"
    output = run("mim", "test", "mmdet", config, "--checkpoint", weights, *options, cwd=tmp_path, **variables)
    assert "coco/bbox_mAP_50" in output


def test_fitted_anchors_are_in_the_model_its_average_and_the_log(trained):
    head = trained.model.bbox_head.head
    assert head.anchor_sizes.max() <= 64  # the defaults reach 512
    assert f"best possible recall 1.000: {head.anchor_list()}" in log_of(trained)
    saved = torch.load(checkpoint(trained), weights_only=True)
    assert torch.equal(saved["state_dict"][ANCHORS], head.anchor_sizes)
    assert torch.equal(saved["ema_state_dict"][f"module.{ANCHORS}"], head.anchor_sizes)


def test_the_average_follows_the_hosts_and_leaves_constants_alone():
    model = torch.nn.Linear(1, 1)
    model.register_buffer("constant", torch.arange(1.0, 500))
    ours, hosts = (
        MODELS.build({"type": kind, "model": model, "gamma": 20, "update_buffers": True})
        for kind in ("DriftFreeEMA", "ExpMomentumEMA")
    )
    for _ in range(100):
        model.weight.data += 0.1
        ours.update_parameters(model)
        hosts.update_parameters(model)
    torch.testing.assert_close(ours.module.weight, hosts.module.weight)
    assert torch.equal(ours.module.constant, model.constant)
    assert not torch.equal(hosts.module.constant, model.constant)


def test_resuming_continues_the_schedule_and_keeps_the_anchors(trained, dataset, tmp_path):
    options = {"model.bbox_head.anchors": "auto", "resume": True, "load_from": checkpoint(trained, 1)}
    runner = narrow_runner(dataset, tmp_path, {**options, **NO_VALIDATION})
    rates = EachStep(runner, lambda runner, _: runner.optim_wrapper.get_lr()["lr"][0])
    runner.train()
    assert rates.seen == pytest.approx(trained.message_hub.get_scalar("train/lr").data[0][2:].tolist())
    assert "Fitted anchors" not in log_of(runner)
    assert torch.equal(runner.model.state_dict()[ANCHORS], trained.model.state_dict()[ANCHORS])


def test_anchors_in_the_config_outlast_load_from(trained, dataset, tmp_path):
    anchors = [[side, side] * 3 for side in (8, 16, 32, 64)]
    options = {
        "model.bbox_head.anchors": anchors,
        "load_from": checkpoint(trained),
        "train_cfg.max_epochs": 1,
    }
    runner = narrow_runner(dataset, tmp_path, {**options, **NO_VALIDATION})
    assert runner.train().bbox_head.head.anchor_list() == anchors
    assert "keeping the ones given" in log_of(runner)


def test_mosaic_ends_inside_persistent_workers(dataset, tmp_path):
    options = {
        "train_dataloader.num_workers": 1,
        "train_dataloader.persistent_workers": True,
        "train_dataloader.dataset.pipeline.4.zoom": (0.5, 0.5),  # the whole mosaic stays in view
        "train_dataloader.dataset.pipeline.4.shift": 0,
    }
    runner = narrow_runner(dataset, tmp_path, {**options, **NO_VALIDATION})
    # A single photo at half its size leaves a plain border; a mosaic reaches into it.
    borders = EachStep(runner, lambda _, batch: any((x[:, :14] != x[:, :1, :1]).any() for x in batch["inputs"]))
    runner.train()
    assert borders.seen[1:] == [True, False, False]  # the mosaic's cache fills during the first step


def test_true_boxes_score_one(trained):
    """The evaluator has no annotation file of its own, so this checks what the pipeline hands it."""
    evaluator = Evaluator(trained.cfg.test_evaluator)
    evaluator.dataset_meta = trained.test_dataloader.dataset.metainfo
    for batch in trained.test_dataloader:
        for sample in batch["data_samples"]:
            truth = sample.gt_instances
            scores = torch.ones(len(truth))
            sample.pred_instances = InstanceData(bboxes=truth.bboxes.tensor, labels=truth.labels, scores=scores)
        evaluator.process(batch["data_samples"])
    assert evaluator.evaluate(4)["coco/bbox_mAP"] == 1


def test_the_inferencer_needs_the_weights_alone(trained, dataset, tmp_path):
    inferencer = DetInferencer(weights=checkpoint(trained), device="cpu", show_progress=False)
    photo = next((dataset / "images/val").iterdir())
    found = inferencer(str(photo), out_dir=str(tmp_path), pred_score_thr=0)["predictions"][0]
    assert inferencer.model.dataset_meta["classes"] == trained.train_dataloader.dataset.metainfo["classes"]
    assert torch.tensor(found["bboxes"]).max() > 64  # in the photo's pixels
    assert (tmp_path / "vis" / photo.name).is_file()


def test_weights_of_another_model_are_not_scored(trained, dataset, tmp_path):
    runner = narrow_runner(dataset, tmp_path, {"load_from": checkpoint(trained), "model.backbone.eca": False})
    with pytest.raises(InsulatorError, match="does not fit the config: 4 tensors differ"):
        runner.test()


def test_a_users_coco_dataset_needs_only_the_usual_overrides(dataset, tmp_path):
    coco = json.loads((dataset / "annotations/train.json").read_bytes())
    for entry in coco["categories"]:
        entry["id"] *= 7
    for entry in coco["annotations"]:
        entry["category_id"] *= 7
    (tmp_path / "mine.json").write_text(json.dumps(coco), encoding="utf-8")
    classes = tuple(entry["name"] for entry in coco["categories"])
    mine = {
        "data_root": str(dataset),
        "ann_file": str(tmp_path / "mine.json"),
        "data_prefix": {"img": "images/train"},
        "metainfo": {"classes": classes},
    }
    options = {
        "model.bbox_head.num_classes": len(classes),
        "train_dataloader.dataset": mine,
        "val_dataloader.dataset": mine,
        "val_evaluator.ann_file": mine["ann_file"],
        "train_cfg.max_epochs": 1,
    }
    runner = narrow_runner(None, tmp_path, options)
    runner.train()
    assert runner.message_hub.get_scalar("val/coco/bbox_mAP").current() >= 0


def test_a_pretrained_trunk_is_loaded_at_the_start_and_not_on_resume(dataset, tmp_path):
    trunk, file = timm.create_model("mobilenetv1_100"), tmp_path / "trunk.pth"
    torch.save(trunk.state_dict(), file)
    options = {"model.backbone.pretrained": str(file), "model.neck.width": 8, "resume": True, **NO_VALIDATION}
    options |= {
        "default_hooks.freeze": {"type": "FreezeBackboneHook", "epochs": 2},
        "train_cfg.max_epochs": 1,
    }
    model = make_runner("mnv1_yolov4_scse.py", dataset, tmp_path, options).train()
    assert torch.equal(next(model.backbone.parameters()), trunk.conv_stem.weight)

    file.unlink()
    model = make_runner("mnv1_yolov4_scse.py", dataset, tmp_path, {**options, "train_cfg.max_epochs": 2}).train()
    assert torch.equal(next(model.backbone.parameters()), trunk.conv_stem.weight)


def test_a_missing_trunk_stops_the_run(trained, dataset, tmp_path):
    options = {"model.backbone.pretrained": str(tmp_path / "gone.pth"), "model.neck.width": 8}
    with pytest.raises(InsulatorError, match=r"gone\.pth"):
        MODELS.build(load("mnv1_yolov4_scse.py", dataset, options).model).init_weights()
    with pytest.raises(InsulatorError, match=r"gone\.pth"):  # this checkpoint has no such trunk to offer
        make_runner("mnv1_yolov4_scse.py", dataset, tmp_path, {**options, "load_from": checkpoint(trained)}).train()
