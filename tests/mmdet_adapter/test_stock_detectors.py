"""Our parts inside MMDetection's own detectors."""

import pytest
import torch
from mmdet.models.layers import DyReLU
from mmdet.registry import MODELS
from mmdet.testing import demo_mm_inputs
from mmdet_adapter.harness import load, make_runner
from mmengine.hub import get_config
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


def test_a_timm_network_that_is_no_chain_serves_too():
    backbone = MODELS.build({"type": "TimmBackbone", "name": "resnet10t", "out_indices": (1, 2), "norm_eval": True})
    assert [x.shape[1:3] for x in backbone.train()(torch.rand(1, 3, 64, 64))] == [(64, 16), (128, 8)]
    assert not backbone.stages.network.bn1.training
    with pytest.raises(InsulatorError, match="set frozen_stages=-1"):
        MODELS.build({"type": "TimmBackbone", "name": "resnet10t", "frozen_stages": 1})


def test_necks_take_out_channels():
    def channels(name, out_channels):
        neck = MODELS.build({"type": name, "in_channels": [8, 16, 32], "out_channels": out_channels})
        return [level.channels for level in neck.levels]

    assert channels("BiFPN", 24) == [24] * 3
    assert channels("YOLOv4Neck", [16, 32, 64]) == [16, 32, 64]
    with pytest.raises(InsulatorError, match=r"can only give \[8, 16, 32\]"):
        channels("YOLOv5Neck", 256)


@pytest.mark.parametrize(
    ("name", "strides"),
    [
        ("faster_rcnn/faster-rcnn_r50_fpn_1x_coco.py", [4, 8, 16, 32, 64]),
        ("retinanet/retinanet_r50_fpn_1x_coco.py", [8, 16, 32, 64, 128]),
        ("fcos/fcos_r50-caffe_fpn_gn-head_1x_coco.py", [8, 16, 32, 64, 128]),
    ],
)
def test_bifpn_takes_the_place_of_a_stock_fpn(name, strides):
    config = get_config(f"mmdet::{name}").model.neck
    stock, ours = MODELS.build(config), MODELS.build({**config, "type": "BiFPN"})
    features = tuple(torch.rand(2, c, 32 >> level, 40 >> level) for level, c in enumerate(config.in_channels))
    assert [x.shape for x in ours(features)] == [x.shape for x in stock(features)]
    assert ours.levels == [(256, stride) for stride in strides]
    with pytest.raises(InsulatorError, match=r"need num_outs=[34]"):
        MODELS.build({**config, "type": "BiFPN", "num_outs": 2})


@pytest.mark.parametrize(
    "block",
    [
        *("ECA", "SimAM", "mmdet.DyReLU", "my_code.Sharpen", "my_code.Halve"),
        {"type": torch.nn.Identity},
        {"type": "TimmAttention", "name": "cbam"},
        {"type": "my_code.Gate", "reduction": 2},
    ],
    ids=str,
)
def test_level_blocks_around_lites_neck_need_no_channels(block, user_file):
    config = load("insulator_lite.py", options={"model.bbox_head.num_classes": 3}).model
    if block == "mmdet.DyReLU":
        MODELS.register_module(module=DyReLU, force=True)
    model = MODELS.build({**config, "neck": {"type": "LevelBlocks", "block": block, "neck": config.neck}})
    losses = model._run_forward(model.data_preprocessor(demo_mm_inputs(2, [[3, 64, 64]] * 2, num_classes=3)), "loss")
    sum(losses.values()).backward()
    assert len(model.neck.blocks) == 3
    assert all(parameter.grad is not None for parameter in model.neck.parameters())


def test_a_users_block_keeps_the_detectors_weights_and_its_loss_trains_it(user_file, dataset, tmp_path):
    plain = {"model.bbox_head.num_classes": 2, "model.backbone.pretrained": False}
    config = load("insulator_lite.py", options=plain).model
    neck = {"type": "LevelBlocks", "block": {"type": "my_code.Gate", "start_as_identity": True}, "neck": config.neck}
    options = {"model.neck": {"_delete_": True, **neck}, "model.bbox_head.box_loss": "my_code.Scaled"}
    runner = make_runner("insulator_lite.py", dataset, tmp_path, plain | options | {"train_cfg.max_epochs": 1})
    stock, images = MODELS.build(config).eval(), torch.rand(1, 3, 64, 64)
    load_state_dict(runner.model, stock.state_dict())
    torch.testing.assert_close(runner.model.eval()(images), stock(images))

    assert all(block.share != 0 for block in runner.train().neck.blocks)
    assert runner.message_hub.get_scalar("train/loss_box").mean() > 100  # pixels, where an IoU gives less than 40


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
