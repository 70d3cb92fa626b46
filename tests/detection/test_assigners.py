import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from insulator_plugins.detection.anchors import YOLOV4_ANCHORS, anchor_tensor
from insulator_plugins.detection.assigners import assign_aligned, assign_best_anchor, assign_nearby_anchors
from insulator_plugins.detection.boxes import Targets

ANCHORS = anchor_tensor(YOLOV4_ANCHORS[3], 3)
WIDTH, HEIGHT = 320, 192

boxes = st.lists(
    st.tuples(st.integers(0, 1), st.integers(0, WIDTH - 1), st.integers(0, HEIGHT - 1), *[st.integers(1, 300)] * 2),
    max_size=12,
)


def matches(assign, rows):
    """{(level, image, row, column, anchor, which target)}"""
    corners = [[x - w / 2, y - h / 2, x + w / 2, y + h / 2] for _, x, y, w, h in rows]
    images = torch.tensor([row[0] for row in rows], dtype=torch.long)
    targets = Targets(images, torch.arange(len(rows)), torch.tensor(corners).view(-1, 4))
    found = set()
    for level, stride in enumerate((8, 16, 32)):
        shape = torch.Size([2, HEIGHT // stride, WIDTH // stride, 3])
        places = torch.cartesian_prod(*map(torch.arange, shape))
        slots, matched = assign(targets, ANCHORS, level, stride, shape)
        found |= {(level, *places[s].tolist(), t) for s, t in zip(slots, matched.labels.tolist(), strict=True)}
    return found


@given(boxes)
def test_yolov4_takes_the_best_anchor_in_the_centre_cell(rows):
    expected = {}
    for index, (image, x, y, w, h) in enumerate(rows):
        shared = [(min(w, a) * min(h, b), a * b) for a, b in ANCHORS.view(9, 2).tolist()]
        ious = [both / (w * h + area - both) for both, area in shared]
        level, anchor = divmod(ious.index(max(ious)), 3)
        expected[level, image, y // (8 << level), x // (8 << level), anchor] = index
    assert matches(assign_best_anchor, rows) == {(*place, index) for place, index in expected.items()}


@given(boxes)
def test_yolov5_takes_each_fitting_anchor_in_three_cells(rows):
    expected = set()
    for index, (image, x, y, w, h) in enumerate(rows):
        for number, (a, b) in enumerate(ANCHORS.view(9, 2).tolist()):
            level, anchor = divmod(number, 3)
            stride = 8 << level
            column, row = x // stride, y // stride
            beside, above_or_below = (-1 if v % stride < stride / 2 else 1 for v in (x, y))
            for r, c in ((row, column), (row, column + beside), (row + above_or_below, column)):
                if max(w / a, a / w, h / b, b / h) < 4 and 0 <= r < HEIGHT / stride and 0 <= c < WIDTH / stride:
                    expected.add((level, image, r, c, anchor, index))
    assert matches(assign_nearby_anchors, rows) == expected


def aligned(target_boxes, predicted, scores):
    """{cell: (which target, quality)} for a row of cells, 8 px apart, that predict these boxes and scores."""
    points = torch.tensor([[4.0 + 8 * cell, 4] for cell in range(len(predicted))])
    numbers = torch.arange(len(target_boxes))
    targets = Targets(numbers * 0, numbers, torch.tensor(target_boxes).float())
    logits = torch.tensor(scores).logit()[None, :, None].expand(-1, -1, len(target_boxes))
    (wanted,), (quality,) = assign_aligned(targets, torch.tensor([predicted]).float(), logits, points, 8)
    found = {cell: (target, quality[cell, target].item()) for cell, target in quality.nonzero().tolist()}
    assert all(wanted[cell].tolist() == target_boxes[target] for cell, (target, _) in found.items())
    return found


def test_alignment_takes_the_ten_best_cells_inside_a_box_and_shares_out_the_best_overlap():
    scores = [0.01 * (cell + 1) for cell in range(16)]  # the last two cells lie outside
    found = aligned([[0, 0, 112, 8]], [[0, 0, 56, 8]] * 16, scores)
    assert found == {cell: (0, pytest.approx(0.5 * (scores[cell] / scores[13]) ** 0.5)) for cell in range(4, 14)}


def test_a_box_between_cell_centres_is_still_learnt():
    assert set(aligned([[7, 0, 9, 2]], [[0, 0, 16, 8]] * 3, [0.5] * 3)) == {0, 1}


def test_a_defect_on_an_insulator_keeps_the_cells_that_predict_it():
    insulator, defect = [0, 0, 32, 8], [8, 0, 16, 8]
    found = aligned([insulator, defect], [insulator, defect, insulator, insulator], [0.5] * 4)
    assert found == {0: (0, 1), 1: (1, 1), 2: (0, 1), 3: (0, 1)}
