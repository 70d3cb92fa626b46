import math
import tracemalloc
from unittest.mock import patch

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torchvision.ops import batched_nms

from insulator_plugins import soft_nms
from insulator_plugins.detection import soft_nms_loop
from insulator_plugins.detection.postprocess import candidates, suppress
from insulator_plugins.detection.soft_nms import SoftNMS, parse_soft_nms
from insulator_plugins.detection.soft_nms_graph import soft_nms_graph
from insulator_plugins.errors import InsulatorError


def overlap(a, b):
    shared = max(min(a[2], b[2]) - max(a[0], b[0]), 0) * max(min(a[3], b[3]) - max(a[1], b[1]), 0)
    return shared and shared / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared)


def plain_soft_nms(boxes, scores, labels, iou_threshold, sigma, method, score_threshold, max_detections):
    waiting, kept = dict(enumerate(scores)), {}
    while waiting and len(kept) != max_detections:
        best = max(waiting, key=waiting.get)
        if waiting[best] < score_threshold:
            break
        kept[best] = waiting.pop(best)
        for other in waiting:
            iou = overlap(boxes[best], boxes[other])
            if labels[other] == labels[best] and iou >= iou_threshold:
                waiting[other] *= math.exp(-iou * iou / sigma) if method == "gaussian" else 1 - iou
    return kept


def crowd(count, classes=3, seed=0):
    generator = torch.Generator().manual_seed(seed)
    corners = torch.rand(count, 2, generator=generator) * 100
    boxes = torch.cat([corners, corners + 20 + torch.rand(count, 2, generator=generator) * 40], dim=1)
    return (
        boxes,
        torch.rand(count, generator=generator),
        torch.randint(classes, (count,), generator=generator),
    )


# A coarse grid makes ties, identical boxes and boxes without area common.
rows = st.tuples(*[st.integers(0, 6)] * 4, st.integers(0, 16), st.integers(0, 1))
options = st.fixed_dictionaries(
    {
        "iou_threshold": st.sampled_from([0.0, 0.3, 0.5, 1.0]),
        "sigma": st.sampled_from([0.1, 0.5]),
        "method": st.sampled_from(["gaussian", "linear"]),
        "score_threshold": st.sampled_from([0.0, 0.001, 0.25]),
        "max_detections": st.sampled_from([None, 0, 1, 2, 5]),
    }
)


@pytest.mark.parametrize("max_pairs", [-1, soft_nms_loop.MAX_PAIRS], ids=["by group", "by pair"])
@given(st.lists(rows, max_size=40), options, st.sampled_from([torch.float16, torch.bfloat16, torch.float32]))
def test_matches_a_plain_reference(max_pairs, rows, options, dtype):
    # Areas at this scale overflow float16.
    boxes = torch.tensor([[x, y, x + w, y + h] for x, y, w, h, *_ in rows], dtype=dtype).view(-1, 4) * 256
    scores = torch.tensor([row[4] / 16 for row in rows], dtype=dtype)
    labels = torch.tensor([row[5] for row in rows], dtype=torch.long)
    expected = plain_soft_nms(boxes.tolist(), scores.tolist(), labels.tolist(), **options)

    with patch.object(soft_nms_loop, "MAX_PAIRS", max_pairs):
        kept, decayed = soft_nms(boxes, scores, labels, **options)

    assert kept.dtype == torch.long
    assert kept.tolist() == list(expected)
    torch.testing.assert_close(decayed, torch.tensor(list(expected.values()), dtype=dtype))


@pytest.mark.parametrize("limit", [1, 10, 60])
def test_stopping_early_gives_the_start_of_the_full_result(limit):
    boxes, scores, _ = crowd(1500)
    everything, all_scores = soft_nms(boxes, scores)
    kept, decayed = soft_nms(boxes, scores, max_detections=limit)
    assert torch.equal(kept, everything[:limit])
    assert torch.equal(decayed, all_scores[:limit])


@pytest.mark.parametrize("limit", [7, None])
def test_both_searches_agree_on_a_crowd_with_broken_boxes(limit, monkeypatch):
    boxes, scores, labels = crowd(600)
    boxes[0], boxes[1, 2], boxes[2, 0], boxes[3] = math.nan, math.nan, math.nan, boxes[3].flip(0) * 1e20
    by_pair = SoftNMS(duplicate_iou=0.7)(boxes, scores, labels, max_detections=limit)
    monkeypatch.setattr(soft_nms_loop, "MAX_PAIRS", -1)
    torch.testing.assert_close(by_pair, SoftNMS(duplicate_iou=0.7)(boxes, scores, labels, max_detections=limit))


def test_the_threshold_applies_to_decayed_scores_and_inputs_stay_as_they_were():
    boxes = torch.tensor([[0, 0, 10, 10], [0, 0, 10, 9], [50, 50, 60, 60]], dtype=torch.float64)
    scores = torch.tensor([0.9, 0.8, 0.5], dtype=torch.float64)
    assert soft_nms(boxes, scores)[0].tolist() == [0, 2, 1]
    assert soft_nms(boxes, scores, score_threshold=0.25)[0].tolist() == [0, 2]
    assert scores.tolist() == [0.9, 0.8, 0.5]


def test_without_decay_the_duplicate_rule_is_hard_nms():
    boxes, scores, labels = crowd(400)
    kept, _ = SoftNMS(iou_threshold=1.0, duplicate_iou=0.5)(boxes, scores, labels, score_threshold=0)
    assert torch.equal(kept, batched_nms(boxes, scores, labels, 0.5))


def test_memory_is_linear_in_the_boxes():
    boxes, _, labels = crowd(300_000)
    tracemalloc.start()
    kept, _ = soft_nms(boxes, torch.ones(len(boxes)), labels, max_detections=5)  # all tied: none can be set aside
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(kept) == 5
    assert peak < 300 * len(boxes)


@pytest.mark.parametrize("method", ["gaussian", "linear"])
@pytest.mark.parametrize("agnostic", [False, True])
def test_the_graph_version_agrees(method, agnostic):
    settings = SoftNMS(method, duplicate_iou=0.7)
    images = [crowd(200, seed=seed) for seed in range(3)]
    images[2][1].zero_()
    dense = torch.stack([torch.eye(3)[labels] * scores[:, None] for _, scores, labels in images])

    result = soft_nms_graph(torch.stack([i[0] for i in images]), dense, settings, 0.25, 40, agnostic=agnostic)

    for padded, (boxes, scores, labels) in zip(result, images, strict=True):
        kept, decayed = settings(boxes, scores, None if agnostic else labels, 0.25, 40)
        torch.testing.assert_close(padded[: len(kept)], torch.column_stack([boxes[kept], decayed, labels[kept]]))
        assert not padded[len(kept) :].any()


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"method": "hard"}, "method"), ({"sigma": 0}, "sigma"), ({"iou_threshold": 30}, "iou_threshold"),
     ({"max_detections": -1}, "max_detections"), ({"labels": torch.zeros(2)}, "shaped")],
)  # fmt: skip
def test_bad_arguments_are_named(options, cause):
    with pytest.raises(InsulatorError, match=cause):
        soft_nms(torch.zeros(3, 4), torch.zeros(3), **options)


def test_settings_as_users_write_them():
    assert parse_soft_nms(False) is None
    assert parse_soft_nms("linear") == SoftNMS("linear")
    assert parse_soft_nms({"sigma": 0.2}) == SoftNMS(sigma=0.2)
    with pytest.raises(InsulatorError, match="write True"):
        parse_soft_nms({"sgima": 0.2})


@pytest.mark.parametrize("limit", [3, 300])
@pytest.mark.parametrize("agnostic", [False, True])
def test_a_batch_gives_what_each_image_gives_alone(limit, agnostic):
    torch.manual_seed(0)
    corners = torch.rand(4, 60, 2) * 40
    boxes, scores = torch.cat([corners, corners + 10 + 20 * torch.rand(4, 60, 2)], dim=2), torch.rand(4, 60, 3)
    scores[1], scores[2, 5:] = 0, 0  # an image with nothing, and one with little
    settings = SoftNMS(duplicate_iou=0.7)
    chosen = candidates(boxes, scores, 0.2, multi_label=True)
    kept, images, slots = suppress(chosen, settings, 0.2, limit, agnostic=agnostic)
    torch.testing.assert_close(kept.boxes, boxes[images, slots])
    for image in range(4):
        alone = chosen.found[chosen.images == image]
        rows, decayed = settings(alone.boxes, alone.scores, None if agnostic else alone.labels, 0.2, limit)
        found = kept[images == image]
        torch.testing.assert_close(
            (found.boxes, found.scores, found.labels), (alone.boxes[rows], decayed, alone.labels[rows])
        )
