import math

import pytest
import torch
from torchvision.ops import box_iou

from insulator_plugins import soft_nms
from insulator_plugins.detection.boxes import Targets
from insulator_plugins.nn import HEADS, Level, TaskAlignedHead, YOLOv4Head, YOLOv5Head

LEVELS = [Level(4, 8), Level(4, 16), Level(4, 32)]
BOXES = torch.tensor([[10.0, 12, 24, 30], [60, 20, 150, 80], [5, 5, 155, 90]])
TARGETS = Targets(torch.tensor([0, 0, 1]), torch.tensor([0, 1, 1]), BOXES)
every_head = pytest.mark.parametrize("kind", HEADS.values())


def starting_maps(head):
    return head([torch.zeros(2, 4, 96 // level.stride, 160 // level.stride) for level in LEVELS])


@every_head
def test_assigner_loss_and_decoder_agree(kind):
    """Maps that minimise the loss decode to the targets, and to nothing else."""
    head = kind(LEVELS, 2)
    maps = [raw.detach().requires_grad_() for raw in starting_maps(head)]
    optimizer = torch.optim.Adam(maps, 0.15)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 120)
    for _ in range(120):
        optimizer.zero_grad()
        sum(head.loss(maps, TARGETS).values()).backward()
        optimizer.step()
        schedule.step()

    for image, (boxes, scores) in enumerate(zip(*head.decode(maps), strict=True)):
        best, labels = scores.max(dim=1)
        kept, _ = soft_nms(boxes, best, labels, score_threshold=0.5)
        expected = TARGETS.select(TARGETS.images == image)
        overlap, match = box_iou(boxes[kept], expected.boxes).max(dim=1)
        assert sorted(match.tolist()) == list(range(len(expected.boxes)))
        assert overlap.min() > 0.85
        assert torch.equal(labels[kept], expected.labels[match])


def test_the_yolov4_loss_by_hand():
    head = YOLOv4Head([Level(1, 32)], 1, [[32, 32]], label_smoothing=0.2)
    raw = torch.zeros(1, 6, 1, 3)  # each cell predicts its own square, with scores of a half
    raw[0, 5] = math.log(3)
    target = Targets(torch.tensor([0]), torch.tensor([0]), torch.tensor([[8.0, 8, 24, 24]]))
    loss = head.loss([raw], target)
    assert loss["box"].item() == pytest.approx((2 - 16 * 16 / (32 * 96)) * (1 - 0.25))
    assert loss["obj"].item() == pytest.approx(3 * math.log(2))
    assert loss["cls"].item() == pytest.approx(-0.9 * math.log(0.75) - 0.1 * math.log(0.25))


def test_yolov4_ignores_an_unassigned_prediction_that_covers_a_target():
    head = YOLOv4Head([Level(1, 32)], 1, [[32, 32, 30, 30, 8, 8]])
    target = Targets(torch.tensor([0]), torch.tensor([0]), torch.tensor([[0.0, 0, 32, 32]]))
    assert head.loss([torch.zeros(1, 18, 1, 1)], target)["obj"].item() == pytest.approx(2 * math.log(2))


def test_the_yolov5_loss_by_hand():
    head = YOLOv5Head([Level(1, 32)], 2, [[32, 32]])
    raw = torch.zeros(1, 7, 1, 1)
    raw[0, 4] = math.log(3)
    target = Targets(torch.tensor([0]), torch.tensor([1]), torch.tensor([[8.0, 8, 24, 24]]))
    loss = {name: term.item() / 3 for name, term in head.loss([raw], target).items()}  # 3 / levels
    assert loss["box"] == pytest.approx(0.05 * (1 - 0.25))
    assert loss["obj"] == pytest.approx(4 * (32 / 640) ** 2 * (-0.25 * math.log(0.75) - 0.75 * math.log(0.25)))
    assert loss["cls"] == pytest.approx(0.5 * 2 / 80 * math.log(2))


@every_head
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("value", [-60000.0, 0.0, 60000.0])
@pytest.mark.parametrize("boxes", [BOXES, BOXES[:0], BOXES * torch.tensor([1, 0, 1, 0])], ids=["some", "none", "flat"])
def test_losses_and_gradients_stay_finite(kind, dtype, value, boxes):
    head = kind(LEVELS, 2)
    maps = [torch.full_like(raw, value, dtype=dtype, requires_grad=True) for raw in starting_maps(head)]
    targets = Targets(TARGETS.images[: len(boxes)], TARGETS.labels[: len(boxes)], boxes)
    loss = sum(head.loss(maps, targets).values())
    loss.backward()
    assert loss.isfinite()
    assert all(raw.grad.isfinite().all() for raw in maps)


@every_head
def test_training_works_on_a_grid_cached_during_inference(kind):
    head = kind(LEVELS, 1)
    features = [torch.zeros(1, 4, 7, 11)] * len(LEVELS)
    with torch.inference_mode():
        head.decode(head(features))
    sum(head.loss(head(features), TARGETS.select(torch.tensor([0]))).values()).backward()
    assert all(parameter.grad is not None for parameter in head.parameters())


def test_the_task_aligned_loss_by_hand():
    head = TaskAlignedHead([Level(1, 8)], 2)
    raw = torch.zeros(1, 6, 1, 1)  # a square of 32 px around (4, 4)
    raw[0, 5] = math.log(3)
    loss = head.loss([raw], Targets(torch.tensor([0]), torch.tensor([1]), torch.tensor([[-4.0, -4, 12, 12]])))
    assert loss["box"].item() == pytest.approx(5 * 0.25 * (1 - 0.25))
    assert loss["cls"].item() == pytest.approx(math.log(2) - 0.25 * math.log(0.75) - 0.75 * math.log(0.25))
