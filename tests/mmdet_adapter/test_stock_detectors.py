"""Our parts inside MMDetection's own detectors."""

import pytest
import torch
from mmdet.registry import MODELS
from mmdet.testing import demo_mm_inputs
from mmdet_adapter.harness import load, make_runner
from mmengine.model import convert_sync_batchnorm, revert_sync_batchnorm
from mmengine.runner import load_state_dict
from support import REPOSITORY, run, unsettle_batch_norms

from insulator_plugins import nn
from insulator_plugins.errors import InsulatorError

EXAMPLES = REPOSITORY / "examples" / "mmdet"
SMALL = {
    "train_cfg.max_epochs": 1,
    "train_dataloader.dataset.pipeline.2.scale": (64, 64),
    "val_dataloader.dataset.pipeline.1.scale": (64, 64),
    "model.test_cfg.score_thr": 0.001,
    "model.bbox_head.stacked_convs": 1,
}
SMALL_RESNET = {
    "model.backbone.init_cfg": None,  # no download
    "model.backbone.base_channels": 4,
    "model.neck.in_channels": [16, 32, 64, 128],
}


@pytest.mark.parametrize(
    ("name", "options", "parts"),
    [
        ("retinanet_mobilenetv1_bifpn.py", {}, (nn.MobileNetV1, nn.BiFPN)),
        ("retinanet_resnet_attention.py", SMALL_RESNET, (nn.ECA, nn.scSE)),
    ],
)
def test_example_trains_and_validates(name, options, parts, dataset, tmp_path):
    runner = make_runner(EXAMPLES / name, dataset, tmp_path, {**SMALL, **options})
    model = runner.train()
    assert all(any(isinstance(module, part) for module in model.modules()) for part in parts)
    assert runner.message_hub.get_scalar("val/coco/bbox_mAP").current() >= 0
    assert torch.load(tmp_path / "epoch_1.pth")["state_dict"].keys() == model.state_dict().keys()


def test_soft_nms_example_decays_scores(dataset):
    options = {**SMALL_RESNET, "model.test_cfg.max_per_img": 5000}
    model = MODELS.build(load(EXAMPLES / "retinanet_soft_nms.py", dataset, options).model).eval()
    with torch.no_grad():
        scores = model.test_step(demo_mm_inputs(1, [[3, 64, 64]]))[0].pred_instances.scores
    assert scores.max() > 0.45  # an untrained head scores everything near 0.5
    assert 0.05 <= scores.min() < 0.2


def test_our_neck_and_head_follow_a_stock_backbone():
    model = MODELS.build(
        load(
            "yolov5s_anchor.py",
            options={
                "model.backbone": {"_delete_": True, "type": "CSPDarknet", "widen_factor": 0.125},
                "model.neck.in_channels": [32, 64, 128],
                "model.bbox_head.num_classes": 1,
            },
        ).model
    )
    assert [tuple(x.shape[1:]) for x in model(torch.rand(2, 3, 64, 64))] == [
        (18, 8, 8),
        (18, 4, 4),
        (18, 2, 2),
    ]


def test_our_head_serves_a_stock_detector():
    options = {
        "model.type": "SingleStageDetector",
        "model.backbone.width": 8,
        "model.neck.in_channels": [32, 64, 128],
        "model.bbox_head.in_channels": [32, 64, 128],
        "model.bbox_head.num_classes": 1,
    }
    model = MODELS.build(load("yolov5s_anchor.py", options=options).model).eval()
    with torch.no_grad():
        assert len(model.test_step(demo_mm_inputs(1, [[3, 64, 64]]))[0].pred_instances) > 0


def test_dbrcbr_builds_by_name():
    block = MODELS.build({"type": "DBRCBR", "in_channels": 4, "out_channels": 6, "stride": 2})
    assert block(torch.rand(2, 4, 8, 8)).shape == (2, 6, 4, 4)


@pytest.mark.parametrize(
    ("name", "block", "options"),
    [
        ("rtmdet_eca.py", nn.ECA, {"model.backbone.init_cfg": None}),
        ("yolox_scse.py", nn.scSE, {}),
        ("faster_rcnn_eca.py", nn.ECA, {"model.backbone.init_cfg": None, "model.train_cfg.rcnn.sampler.num": 8}),
    ],
)
def test_a_stock_detector_gains_a_block_keeps_its_weights_and_trains(name, block, options, dataset, tmp_path):
    small = {key: value for key, value in SMALL.items() if not key.startswith("model.")}
    few_proposals = {"model.test_cfg.rpn.max_per_img": 8} if "rcnn" in name else {}
    runner = make_runner(EXAMPLES / name, dataset, tmp_path, small | options | few_proposals)
    description = load(EXAMPLES / name, dataset, options).model
    stock = revert_sync_batchnorm(MODELS.build({**description, "neck": description.neck.neck})).eval()
    load_state_dict(runner.model, stock.state_dict())
    images = torch.rand(1, 3, 64, 64)
    with torch.no_grad():
        torch.testing.assert_close(runner.model.eval().extract_feat(images), stock.extract_feat(images))

    blocks = runner.train().neck.blocks
    assert all(isinstance(one, block) for one in blocks)
    assert list(blocks[0].parameters())[-1].any()  # it started at zero


def test_backbones_take_out_indices_and_frozen_stages():
    settings = {"width": 0.25, "out_indices": (1, 2, 3), "frozen_stages": 1}
    backbone = MODELS.build({"type": "MobileNetV1", **settings}).train()
    features = backbone(torch.rand(2, 3, 64, 64))
    assert [tuple(x.shape[1:3]) for x in features] == [(32, 16), (64, 8), (128, 4)]
    sum(x.sum() for x in features).backward()
    learning = [(stage.training, next(stage.parameters()).grad is not None) for stage in backbone.stages]
    assert learning == [(False, False)] * 3 + [(True, True)] * 2
    with pytest.raises(InsulatorError, match=r"choose from \[0, 1, 2, 3, 4\]"):
        MODELS.build({"type": "YOLOv5Backbone", "width": 4, "out_indices": (3, 4, 5)})


def test_necks_take_out_channels():
    def channels(name, out_channels):
        neck = MODELS.build({"type": name, "in_channels": [8, 16, 32], "out_channels": out_channels})
        return [level.channels for level in neck.levels]

    assert channels("BiFPN", 24) == [24] * 3
    assert channels("YOLOv4Neck", [16, 32, 64]) == [16, 32, 64]
    with pytest.raises(InsulatorError, match=r"can only give \[8, 16, 32\]"):
        channels("YOLOv5Neck", 256)


def test_sync_bn_keeps_a_timm_trunks_activations():
    model = unsettle_batch_norms(torch.nn.Sequential(MODELS.build({"type": "MobileNetV1", "width": 0.25}))).eval()
    images = torch.rand(1, 3, 64, 64)
    expected = model(images)
    converted = convert_sync_batchnorm(model, "torch").eval()
    torch.testing.assert_close(converted(images), expected)
    torch.testing.assert_close(revert_sync_batchnorm(converted)(images), expected)


def test_a_projects_own_names_win_in_either_order_of_imports(tmp_path):
    script = """
from mmdet.registry import MODELS
MODELS.register_module("BiFPN", module=dict)
import insulator_plugins.mmdet
MODELS.register_module("ECA", module=list)
print([MODELS.get(name).__name__ for name in ("BiFPN", "ECA", "InsulatorBiFPN", "MobileNetV1")])
"""
    assert run("python", "-c", script, cwd=tmp_path).strip() == "['dict', 'list', 'BiFPN', 'MobileNetV1']"
