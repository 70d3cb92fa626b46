"""`box_loss=`, on the host's heads and on ours."""

import pytest
import torch
from ultralytics import YOLO
from ultralytics.cfg import get_cfg
from yolo_support import small_stock_yaml, tiny_yaml, train_until_interrupted

from insulator_plugins.errors import InsulatorError
from insulator_plugins.ultralytics.arguments import RECIPE_KEY

RECORDER = """
seen = []

def loss(boxes, wanted):
    seen.append(wanted.detach())
    return (boxes - wanted).abs().sum(dim=1)
"""


@pytest.fixture
def seen(user_file):
    """The wanted boxes of each call of `my_code.loss`."""
    from insulator_plugins import user_code

    user_file.write_text(RECORDER, encoding="utf-8")
    return user_code.load("my_code.seen")


def terms(model, box_loss, count=1):
    """For one photo of 128 px with a box from (32, 48) to (96, 80)."""
    torch.manual_seed(0)
    model.args, model.criterion = get_cfg(), None
    model.yaml[RECIPE_KEY] = {"box_loss": box_loss}
    batch = {"batch_idx": torch.zeros(count), "cls": torch.zeros(count, 1), "masks": torch.ones(1, 32, 32)}
    batch |= {"img": torch.rand(1, 3, 128, 128), "bboxes": torch.tensor([0.5, 0.5, 0.5, 0.25]).repeat(count, 1)}
    return model.train().loss(batch)[0]


@pytest.mark.parametrize("name", ["yolo11n.yaml", "yolov8n-seg.yaml", "yolov10n.yaml", "yolo26n.yaml", "v4"])
def test_it_replaces_the_box_term_alone_and_sees_pixels(name, seen, tmp_path):
    model = YOLO(tiny_yaml(tmp_path, name) if name == "v4" else name).model
    usual, own = terms(model, None), terms(model, "my_code.loss")
    torch.testing.assert_close(terms(model, "ciou"), usual, rtol=1e-3, atol=0)
    assert own[0] > 10 * usual[0] > 0
    assert torch.equal(own[1:], usual[1:])
    torch.testing.assert_close(seen[-1].unique(dim=0), torch.tensor([[32.0, 48, 96, 80]]))
    assert terms(model, "wiou", count=0)[0] == 0


@pytest.mark.parametrize("head", ["stock", "v5"])
def test_a_resumed_run_keeps_it_and_a_new_one_does_not(head, seen, short_run, tmp_path):
    model = small_stock_yaml(tmp_path) if head == "stock" else tiny_yaml(tmp_path, head)
    arguments = short_run | {"imgsz": 64, "epochs": 2}
    last = train_until_interrupted(model, 1, **arguments, box_loss="my_code.loss")
    assert b"my_code\n" not in last.read_bytes()  # so it predicts anywhere
    seen.clear()
    YOLO(last).train(resume=True)
    assert any(len(wanted) > 2 for wanted in seen)
    seen.clear()
    YOLO(last).train(**arguments | {"epochs": 1})
    assert not seen


@pytest.mark.parametrize(
    ("model", "name", "cause"), [("yolo11n.yaml", "wiuo", "choose from"), ("yolo11n-obb.yaml", "wiou", "upright")]
)
def test_a_loss_that_cannot_be_used_stops_the_run(model, name, cause, short_run):
    with pytest.raises(InsulatorError, match=cause):
        YOLO(model).train(**short_run, box_loss=name)
