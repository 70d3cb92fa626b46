import math

import pytest
import torch

from insulator_plugins.detection.boxes import Targets
from insulator_plugins.nn import HEADS, DistributionHead, Level, TaskAlignedHead

LEVELS = [Level(4, 8), Level(4, 16)]
TARGETS = Targets(
    torch.tensor([0, 0, 1]), torch.tensor([0, 1, 1]), torch.tensor([[4.0, 6, 24, 30], [20, 20, 60, 50], [5, 5, 55, 60]])
)
anchor_free = pytest.mark.parametrize("kind", [TaskAlignedHead, DistributionHead])


def head_and_maps(kind):
    torch.manual_seed(0)
    head = kind(LEVELS, 2)
    return head, head([torch.randn(2, 4, 64 // level.stride, 64 // level.stride) for level in LEVELS])


@anchor_free
def test_padding_changes_nothing(kind):
    head, maps = head_and_maps(kind)
    padding = torch.tensor([0, 1]), torch.tensor([-1, 0]), torch.zeros(2, 4)
    padded = Targets(*map(torch.cat, zip(padding, TARGETS, strict=True)))
    torch.testing.assert_close(head.loss(maps, padded), head.loss(maps, TARGETS))


@anchor_free
def test_the_loss_reads_no_value(kind):
    """Meta tensors have none, so a shape that depends on one, or a wait for the device, fails."""
    head, maps = head_and_maps(kind)
    maps = [raw.detach().to("meta").requires_grad_() for raw in maps]
    sum(head.loss(maps, Targets(*(column.to("meta") for column in TARGETS))).values()).backward()
    assert [raw.grad.shape for raw in maps] == [raw.shape for raw in maps]


@pytest.mark.parametrize("kind", HEADS.values())
def test_class_weights_share_out_the_class_term_alone(kind):
    torch.manual_seed(0)
    head = kind([*LEVELS, Level(4, 32)], 2)
    maps = head([torch.ones(2, 4, 64 // stride, 64 // stride) for stride in head.strides])
    plain = head.loss(maps, TARGETS)
    first, second = (head.loss(maps, TARGETS, weights) for weights in 3 * torch.eye(2))
    assert 0 < first["cls"] != second["cls"] > 0
    torch.testing.assert_close(first.pop("cls") + second["cls"], 3 * plain.pop("cls"))
    torch.testing.assert_close(first, plain)


def test_one_box_with_two_classes_teaches_both():
    head = TaskAlignedHead([Level(1, 8)], 3)
    raw = torch.zeros(1, 7, 1, 1, requires_grad=True)  # a square of 32 px around (4, 4), with scores of a half
    twice = Targets(torch.tensor([0, 0]), torch.tensor([0, 2]), torch.tensor([[-12.0, -12, 20, 20]] * 2))
    head.loss([raw], twice)["cls"].backward()
    assert raw.grad[0, 4:].flatten().tolist() == pytest.approx([-0.5, 0.5, -0.5])


def test_the_distribution_loss_by_hand():
    head = DistributionHead([Level(1, 8)], 1)
    sides = torch.full((4, 16), -100.0)
    sides[:, 1], sides[:, 2] = math.log(0.25), math.log(0.75)  # each is 1.75 cells, or 14 px, from (4, 4)
    raw = torch.cat([sides.flatten(), torch.zeros(1)]).view(1, 65, 1, 1)
    loss = head.loss([raw], Targets(torch.tensor([0]), torch.tensor([0]), torch.tensor([[-8.0, -8, 16, 16]])))
    overlap = (24 / 28) ** 2
    assert loss["box"].item() == pytest.approx(7.5 * overlap * (1 - overlap), rel=1e-4)
    assert loss["cls"].item() == pytest.approx(0.5 * math.log(2))
    assert loss["dfl"].item() == pytest.approx(1.5 * overlap * -(math.log(0.25) + math.log(0.75)) / 2, rel=1e-4)
