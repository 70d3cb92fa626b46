import math

import pytest
import torch
from torchvision.ops import complete_box_iou_loss

from insulator_plugins.detection.box_losses import BOX_LOSSES, ciou_loss, make_box_loss
from insulator_plugins.detection.boxes import Targets, from_centres, iou
from insulator_plugins.errors import InsulatorError
from insulator_plugins.nn import HEADS, Level

# They share 6 x 6 px, their centres are 7 and 3 px apart, and the box around both is 20 x 12.
BOX, WANTED = torch.tensor([[0.0, 0, 10, 10]]), torch.tensor([[4.0, 4, 20, 12]])
MISSED, APART = 1 - 36 / 192, (7**2 + 3**2) / (20**2 + 12**2)
GAMMA = 2 - (1 - 2 * math.sin(math.asin(3 / math.hypot(7, 3)) - math.pi / 4) ** 2)
SHAPE = 4 / math.pi**2 * (math.atan(2) - math.atan(1)) ** 2
BY_HAND = {
    "giou": MISSED + (240 - 192) / 240,
    "diou": MISSED + APART,
    "ciou": MISSED + APART + SHAPE**2 / (MISSED + SHAPE),
    "eiou": MISSED + APART + (6 / 20) ** 2 + (2 / 12) ** 2,
    "siou": MISSED
    + sum(1 - math.exp(-GAMMA * share**2) for share in (7 / 20, 3 / 12)) / 2
    + sum((1 - math.exp(-share)) ** 4 for share in (6 / 16, 2 / 10)) / 2,
    "wiou": MISSED * math.exp(APART) / (3 * 1.9 ** (1 - 3)),
    "nwd": 1 - math.exp(-math.hypot(7, 3, 3, 1) / 12.8),
}
TARGETS = Targets(torch.tensor([0, 1]), torch.tensor([0, 1]), torch.tensor([[4.0, 6, 24, 30], [5, 5, 55, 60]]))
each_loss = pytest.mark.parametrize("name", BOX_LOSSES)


@each_loss
def test_each_is_its_papers_formula(name):
    assert make_box_loss(name.upper())(BOX, WANTED).item() == pytest.approx(BY_HAND[name], rel=1e-4)


def test_complete_iou_is_torchvisions():
    torch.manual_seed(0)
    boxes, wanted = from_centres(torch.rand(2, 200, 2) * 100, torch.rand(2, 200, 2) * 80 + 5)
    torch.testing.assert_close(ciou_loss(boxes, wanted), complete_box_iou_loss(boxes, wanted), atol=1e-4, rtol=0)


@each_loss
def test_each_pulls_a_box_onto_its_target_even_from_no_overlap(name):
    loss, boxes = make_box_loss(name), torch.cat([BOX, BOX + 25]).requires_grad_()
    optimizer = torch.optim.Adam([boxes], lr=0.2, betas=(0.5, 0.9))
    for _ in range(300):
        optimizer.zero_grad()
        loss(boxes, WANTED.expand(2, 4)).sum().backward()
        optimizer.step()
    assert (iou(boxes, WANTED) > 0.85).all()


@each_loss
def test_perfect_flat_and_inverted_boxes_have_finite_gradients(name):
    boxes = torch.tensor([[4.0, 4, 20, 12], [5, 5, 5, 5], [5, 5, 9, 5], [9, 9, 5, 5]], requires_grad=True)
    errors = make_box_loss(name)(boxes, WANTED.expand(4, 4))
    errors.sum().backward()
    assert errors[0].item() == pytest.approx(0, abs=1e-5)
    assert boxes.grad.isfinite().all()


def test_wise_iou_follows_a_running_mean_that_no_empty_or_overflowed_batch_spoils():
    loss = make_box_loss("wiou")
    for boxes in (BOX[:0], BOX, BOX[:0], WANTED):
        loss(boxes, WANTED[: len(boxes)])
    outlier = 1 / 0.99
    expected = MISSED * math.exp(APART) * outlier / (3 * 1.9 ** (outlier - 3))
    assert loss(BOX, WANTED).item() == pytest.approx(expected, rel=1e-3)
    loss(BOX * math.nan, WANTED)
    assert loss(BOX, WANTED).isfinite()


@pytest.mark.parametrize("kind", HEADS.values())
def test_on_our_heads_it_changes_the_box_term_alone(kind):
    torch.manual_seed(0)
    head = kind([Level(4, 8), Level(4, 16), Level(4, 32)], 2)
    maps = head([torch.randn(2, 4, 64 // stride, 64 // stride) for stride in head.strides])
    usual = head.loss(maps, TARGETS)
    for name in BOX_LOSSES:
        terms = head.loss(maps, TARGETS, box_loss=make_box_loss(name))
        is_its_own = name == ("giou" if kind.__name__ == "YOLOv5Head" else "ciou")
        assert torch.isclose(terms["box"], usual["box"], rtol=1e-4) == is_its_own
        assert all(torch.equal(terms[key], usual[key]) for key in usual.keys() - {"box"})
        assert head.loss(maps, TARGETS.select(torch.tensor([], dtype=int)), box_loss=make_box_loss(name))["box"] == 0


def test_a_users_function_class_or_partial(user_file):
    assert make_box_loss("my_code.l1")(BOX, WANTED).tolist() == [20]
    assert make_box_loss("my_code.Scaled")(BOX, WANTED).tolist() == [40]
    assert make_box_loss("my_code.wide_nwd")(BOX, WANTED).item() == pytest.approx(1 - math.exp(-math.sqrt(68) / 50))


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("wiou3", "choose from ciou"),
        (True, "choose from ciou"),
        ("my_cod.l1", "needs my_cod.py, which is neither in the working folder"),
        ("my_code.l2", r"no l2 in .*my_code\.py"),
        ("my_code.torch", "neither a function nor"),
        ("my_code.averaged", "one error for each box"),
        ("my_code.similarity", "higher for a worse box"),
        ("my_code.detached", "no gradient"),
        ("my_code.Learnt", "no optimizer would train"),
    ],
)
def test_a_loss_that_would_train_wrongly_is_refused(name, cause, user_file):
    with pytest.raises(InsulatorError, match=cause):
        make_box_loss(name)
