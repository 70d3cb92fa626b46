import pytest
import torch

from insulator_plugins.detection.anchors import anchor_tensor, best_possible_recall, fit_anchors
from insulator_plugins.errors import InsulatorError


def test_k_means_finds_the_clusters_and_repeats():
    centres = torch.tensor([[8.0, 6.0], [30.0, 90.0], [300.0, 40.0]])
    noise = torch.randn(300, 2, generator=torch.Generator().manual_seed(0))
    sizes = centres.repeat(100, 1) * (1 + 0.05 * noise)
    anchors = fit_anchors(sizes, 3)
    torch.testing.assert_close(anchors, centres, rtol=0.05, atol=0)
    assert torch.equal(anchors, fit_anchors(sizes, 3))
    assert torch.equal(anchors, anchors.half().float())
    assert best_possible_recall(sizes, anchors) == 1
    assert best_possible_recall(sizes, anchors[:1]) == pytest.approx(1 / 3)


@pytest.mark.parametrize("sizes", [[[40, 20]] * 50, [[40, 20], [10, 90]], [[0.2, 30.0]]])
def test_fewer_distinct_boxes_than_anchors(sizes):
    sizes = torch.tensor(sizes).float()
    anchors = fit_anchors(sizes, 9)
    assert len(anchors.unique(dim=0)) == 9
    assert anchors.min() >= 1
    assert all(size in anchors.tolist() for size in sizes.round().clamp(min=1).tolist())


def test_no_boxes():
    with pytest.raises(InsulatorError, match="no boxes"):
        fit_anchors(torch.zeros(0, 2), 9)


@pytest.mark.parametrize("anchors", ["kmeans", 3, [[1, 2]], [[1, 2], [3]], [[1, 2, 3]] * 2, [[1, 2], [0, 4]]])
def test_malformed_anchors(anchors):
    with pytest.raises(InsulatorError, match="2 equally long lists"):
        anchor_tensor(anchors, 2)
