import pytest
import torch

from insulator_plugins.nn import HEADS, BiFPN, Level, YOLOv5Head, YOLOv5Neck
from insulator_plugins.nn.level_pairing import level_strides, paired_by_stride


def levels(*strides, channels=None):
    return [Level(channels or stride, stride) for stride in strides]


def load(part, trained):
    weights = paired_by_stride(part, trained.state_dict(), level_strides(trained), level_strides(part))
    shapes = {key: tensor.shape for key, tensor in part.state_dict().items()}
    part.load_state_dict({key: one for key, one in weights.items() if one.shape == shapes.get(key)}, strict=False)
    return part.eval()


@pytest.mark.parametrize("strides", [(4, 8, 16, 32), (4, 8, 16), (16, 32), (4, 32), (8, 16, 32, 64)])
@pytest.mark.parametrize("name", HEADS)
def test_a_head_finds_the_same_at_each_stride_that_it_was_trained_at(name, strides):
    def head(*strides):
        settings = {"anchors": "auto"} if name.startswith("YOLO") else {"width": 8}
        return HEADS[name](levels(*strides, channels=8), 2, **settings).eval()

    def decoded(head, stride):
        level = head.strides.index(stride)
        return head.decode_level(head.predictors[level](features), level)

    trained, features = head(8, 16, 32), torch.rand(1, 8, 2, 2)
    loaded = load(head(*strides), trained)
    for stride in {8, 16, 32} & set(strides):
        torch.testing.assert_close(decoded(loaded, stride), decoded(trained, stride))


def test_a_new_level_keeps_its_own_anchors():
    trained = YOLOv5Head(levels(8, 16), 1, [[3, 4], [5, 6]])
    assert load(YOLOv5Head(levels(4, 8, 16), 1, [[1, 2]] * 3), trained).anchor_list() == [[1, 2], [3, 4], [5, 6]]


@pytest.mark.parametrize("neck", [YOLOv5Neck, lambda inputs: BiFPN(inputs, 8, 2)], ids=["PAN", "BiFPN"])
def test_a_neck_keeps_every_weight_through_gaining_and_losing_p2(neck):
    trained = neck(levels(8, 16, 32))
    with_p2 = load(neck(levels(4, 8, 16, 32)), trained)
    torch.testing.assert_close(load(neck(levels(8, 16, 32)), with_p2).state_dict(), trained.state_dict())
    ours, theirs = (one.layers[1] if isinstance(one, BiFPN) else one for one in (with_p2, trained))
    torch.testing.assert_close(ours.top_down[1:].state_dict(), theirs.top_down.state_dict())
    torch.testing.assert_close(ours.bottom_up[1:].state_dict(), theirs.bottom_up.state_dict())
