import pytest
import torch

from insulator_plugins.nn import HEADS, Level
from insulator_plugins.nn.class_rows import carry_rows, match_classes

TRAINED = ["insulator", "broken", "flashover"]
LEVELS = [Level(8, stride) for stride in (8, 16, 32)]


@pytest.mark.parametrize("kind", HEADS.values())
@pytest.mark.parametrize(
    ("wanted", "sources"),
    [
        (["broken", "insulator", "flashover"], [1, 0, 2]),
        ([" Flashover", "INSULATOR"], [2, 0]),
        (["nest", "broken", "insulator", "flashover"], [None, 1, 0, 2]),
        (["a", "b", "c"], [None, None, None]),
    ],
)
def test_boxes_stay_and_each_class_takes_its_namesakes_scores(kind, wanted, sources):
    torch.manual_seed(0)
    old, new = kind(LEVELS, 3).eval(), kind(LEVELS, len(wanted)).eval()
    for layer in old.class_outputs():
        layer.bias.data.normal_()
    weights = old.state_dict() | carry_rows(new, old.state_dict(), 3, match_classes(wanted, TRAINED))
    new.load_state_dict(weights)

    features = [torch.randn(1, 8, side, side) for side in (4, 2, 1)]
    (old_boxes, old_scores), (boxes, scores) = (head.decode(head(features)) for head in (old, new))
    torch.testing.assert_close(boxes, old_boxes)
    alike = [[n for n in range(3) if torch.allclose(scores[..., i], old_scores[..., n])] for i in range(len(wanted))]
    assert alike == [[] if source is None else [source] for source in sources]


def test_names_that_differ_only_in_case_stay_apart():
    assert match_classes(["A", "a"], ["a", "A"]) == {0: 1, 1: 0}
