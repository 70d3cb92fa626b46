"""Our parts inside MMDetection's own detectors."""

import pytest
import torch
from mmdet.registry import MODELS
from mmdet.testing import demo_mm_inputs
from mmdet_adapter.harness import load, make_runner
from support import REPOSITORY

from insulator_plugins import nn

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
