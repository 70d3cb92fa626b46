import pytest
import torch
from mmcv.ops import batched_nms, soft_nms
from mmdet.registry import MODELS
from mmdet.testing import demo_mm_inputs
from mmdet_adapter.harness import NARROW, load
from torchvision.ops import box_iou

from insulator_plugins.detection.box_losses import make_box_loss
from insulator_plugins.detection.boxes import from_centres
from insulator_plugins.errors import InsulatorError


def build(options=None, name="yolov5s_eca_bifpn.py", narrow=NARROW):
    torch.manual_seed(0)
    return MODELS.build(load(name, options={**narrow, "model.bbox_head.num_classes": 2, **(options or {})}).model)


def batch(boxes=2):
    return demo_mm_inputs(2, [[3, 64, 64]] * 2, num_items=[boxes] * 2, num_classes=2)


def losses(model, boxes=2):
    return model(**model.data_preprocessor(batch(boxes), training=True), mode="loss")


def detect(**test_cfg):
    model = build({f"model.test_cfg.{key}": value for key, value in test_cfg.items()}).eval()
    with torch.no_grad():
        return model.test_step(batch())[0].pred_instances


@pytest.mark.parametrize("boxes", [0, 2])
@pytest.mark.parametrize(
    ("name", "narrow"), [("yolov5s_eca_bifpn.py", NARROW), ("mnv1_yolov4_scse.py", {"model.neck.width": 8})]
)
def test_every_parameter_gets_a_gradient(name, narrow, boxes):
    model = build(name=name, narrow=narrow)
    sum(losses(model, boxes).values()).backward()
    assert [key for key, x in model.named_parameters() if x.grad is None or not x.grad.isfinite().all()] == []


def test_cpu_bf16_lowers_the_network_and_not_the_loss():
    model, kinds = build({"model.cpu_bf16": True}), []
    model.neck.register_forward_hook(lambda _, __, outputs: kinds.append(outputs[0].dtype))
    mixed = losses(model)
    assert kinds == [torch.bfloat16]
    torch.testing.assert_close(mixed, losses(build()), rtol=0.2, atol=0)  # compares the types too


def test_images_are_padded_to_the_coarsest_stride():
    inputs = build().data_preprocessor(demo_mm_inputs(1, [[3, 96, 64]]))["inputs"]
    assert inputs.shape[2:] == (128, 64)


@pytest.mark.parametrize("soft", [False, True])
def test_limits_hold(soft):
    assert len(detect(soft_nms=soft, score_thr=0.99)) == 0
    found = detect(soft_nms=soft, max_per_img=7)
    assert len(found) == 7
    assert found.scores.tolist() == sorted(found.scores.tolist(), reverse=True)


def test_soft_nms_keeps_overlaps_at_a_lower_score():
    hard, soft = (detect(soft_nms=setting, score_thr=0.002, max_per_img=1000) for setting in (False, "linear"))
    overlap, match = box_iou(soft.bboxes, hard.bboxes).max(dim=1)
    assert (soft.scores[overlap == 1] < hard.scores[match[overlap == 1]] * 0.9).any()
    assert soft.scores.min() >= 0.002


@pytest.mark.parametrize(("key", "value"), [("conf_thr", 0.5), ("soft_nms", "cubic")])
def test_wrong_test_settings_are_refused_at_once(key, value):
    with pytest.raises(InsulatorError, match=f"{key}|{value}"):
        build({f"model.test_cfg.{key}": value})


@pytest.mark.parametrize("split_thr", [10_000, 10])  # above it, mmcv takes the classes one by one
def test_batched_nms_finds_ours_and_it_agrees_with_mmcvs(split_thr):
    torch.manual_seed(0)
    corners = torch.rand(60, 2) * 40
    boxes, scores = torch.cat([corners, corners + 30], dim=1), torch.rand(60)
    settings = {"method": "linear", "iou_threshold": 0.3, "min_score": 0.05, "split_thr": split_thr}
    ours, theirs = (
        batched_nms(boxes, scores, torch.arange(60) % 2, {"type": kind, **settings})
        for kind in ("insulator_soft_nms", soft_nms)
    )
    torch.testing.assert_close(ours, theirs)


def test_siou_is_the_hosts():
    from mmdet.models.losses.iou_loss import siou_loss

    torch.manual_seed(0)
    boxes, wanted = from_centres(torch.rand(2, 200, 2) * 40, torch.rand(2, 200, 2) * 80 + 5)
    expected = siou_loss(boxes, wanted, reduction="none", neg_gamma=True)
    torch.testing.assert_close(make_box_loss("siou")(boxes, wanted), expected, atol=1e-4, rtol=0)


def test_a_wrong_box_loss_is_refused_as_the_head_is_built():
    with pytest.raises(InsulatorError, match="choose from ciou"):
        MODELS.build({"type": "TaskAlignedHead", "num_classes": 1, "in_channels": [8], "box_loss": "wiuo"})
