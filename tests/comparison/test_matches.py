import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from insulator_plugins.comparison import statistics
from insulator_plugins.comparison.statistics import Matches, count_errors, measures, measures_by_size, resampled
from insulator_plugins.imaging.detections import Detections


def detections(rows):
    """From a label, `xywh` and a score each."""
    table = np.array([[*box, score, label] for label, box, score in rows], float).reshape(-1, 6)
    return Detections(np.hstack([table[:, :2], table[:, :2] + table[:, 2:4]]), table[:, 4], table[:, 5].astype(int))


def photo(seed):
    """Labels and noisy detections."""
    rng = np.random.default_rng(seed)
    labelled = [(label, rng.uniform(20, 80, 4), 1) for label in rng.integers(0, 2, rng.integers(0, 5)).tolist()]
    noises = [rng.normal(0, 5, (rng.integers(0, 3), 4)) for _ in labelled]
    found = [(label, box + x, rng.random()) for (label, box, _), xs in zip(labelled, noises, strict=True) for x in xs]
    return labelled, found


def matched(photos, classes=2):
    return Matches(*(list(map(detections, side)) for side in zip(*photos, strict=True)), classes)


def pycocotools_evaluation(photos):
    """With none of our code."""
    labelled, found = (
        [
            {"image_id": number, "category_id": label, "bbox": box.tolist(), "score": score}
            for number, rows in enumerate(side)
            for label, box, score in rows
        ]
        for side in zip(*photos, strict=True)
    )
    truth = COCO()
    truth.dataset = {
        "info": {},
        "images": [{"id": number} for number in range(len(photos))],
        "categories": [{"id": 0}, {"id": 1}],
        "annotations": [
            row | {"id": number, "area": np.prod(row["bbox"][2:]), "iscrowd": 0}
            for number, row in enumerate(labelled, 1)
        ],
    }
    truth.createIndex()
    evaluation = COCOeval(truth, truth.loadRes(found), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    return evaluation


def pycocotools_precision(photos):
    """Shaped (IoU threshold, recall, class)."""
    return pycocotools_evaluation(photos).eval["precision"][..., 0, -1]


def test_ap75_and_ap_by_size_equal_pycocotools():
    scales = np.tile([0.4, 1, 2, 3], 10)
    photos = [
        tuple([(label, box * scale, score) for label, box, score in side] for side in photo(seed))
        for seed, scale in enumerate(scales)
    ]
    labelled, found = (list(map(detections, side)) for side in zip(*photos, strict=True))
    weights = resampled(range(40), 1)
    scores = measures(matched(photos), "ab", weights) | measures_by_size(labelled, found, 2, weights)
    for row, drawn in enumerate(weights.astype(int)):
        expected = pycocotools_evaluation([photos[number] for number in np.repeat(range(40), drawn)]).stats[:6]
        names = ("mAP50-95", "mAP50", "AP75", "AP small", "AP medium", "AP large")
        assert expected.min() > 0
        np.testing.assert_allclose([scores[name][row] for name in names], expected)


def test_each_error_is_of_one_kind():
    boxes = [[100 * place, 0, 20, 20] for place in range(6)]
    labelled = [(0, box, 1) for box in boxes[:5]]
    found = [
        (0, boxes[0], 0.9),
        (0, boxes[0], 0.8),  # duplicate
        (1, boxes[1], 0.9),  # wrong class
        (0, [212, 0, 20, 20], 0.9),  # misplaced
        (0, boxes[3], 0.2),  # too faint, so missed
        (1, [412, 0, 20, 20], 0.9),  # of another class and elsewhere: background, and missed
        (0, boxes[5], 0.9),  # background
    ]
    photos = [(labelled, found), ([], found[:1]), (labelled[:1], []), ([], [])]
    errors = count_errors(*(list(map(detections, side)) for side in zip(*photos, strict=True)))
    assert errors == {"missed": 3, "misplaced": 1, "wrong class": 1, "duplicate": 1, "background": 3}


@pytest.mark.parametrize("cells_at_once", [1, 10**6])
def test_resampled_ap_equals_pycocotools_on_the_resampled_photos(monkeypatch, cells_at_once):
    monkeypatch.setattr(statistics, "_CELLS_AT_ONCE", cells_at_once)
    weights = np.array([[1] * 20, [2, 0, 1, 3, 0] * 4, *resampled(range(20), 3)[1:].astype(int)])
    found = matched(map(photo, range(20))).average_precision(weights)
    for row, ap in zip(weights, found, strict=True):
        expected = pycocotools_precision(list(map(photo, np.repeat(range(20), row)))).mean(axis=1).T
        assert expected[:, 0].min() > 0.1
        np.testing.assert_allclose(ap, expected)


def test_curves_equal_pycocotools():
    photos = list(map(photo, range(20)))
    np.testing.assert_allclose(matched(photos).curves(), pycocotools_precision(photos)[0].T)


def test_precision_and_recall_count_each_photo_as_often_as_it_is_drawn():
    box, elsewhere = [10, 10, 20, 20], [60, 60, 20, 20]
    first = [(0, box, 1)], [(0, box, 0.9), (0, elsewhere, 0.6)]
    second = [(0, box, 1), (1, box, 1)], [(1, box, 0.5), (0, box, 0.49)]
    found = matched([first, second]).precision_recall(np.array([[1, 1], [2, 0], [1, 3]]), 0.5)
    np.testing.assert_allclose(np.transpose(found), [[2 / 3, 2 / 3], [1 / 2, 1], [4 / 5, 4 / 7]])


@pytest.mark.filterwarnings("error")
def test_a_class_with_no_box_is_left_out_and_one_with_no_detection_scores_zero():
    box = [10, 10, 20, 20]
    matches = matched([([(0, box, 1), (1, box, 1)], [(0, box, 0.9), (2, box, 0.1)]), ([], [])], classes=3)
    scores = measures(matches, ["found", "missed", "absent"], np.array([[1, 1], [0, 2]]))
    first = {"mAP50": 0.5, "mAP50-95": 0.5, "AP75": 0.5, "AP50 found": 1, "AP50 missed": 0, "AP50 absent": np.nan}
    assert {name: values[0] for name, values in scores.items()} == pytest.approx(
        first | {"precision": 1, "recall": 0.5}, nan_ok=True
    )
    assert np.isnan(scores["mAP50"][1])
    np.testing.assert_array_equal(matches.curves()[:, 50], [1, 0, np.nan])


def test_pictures_of_one_photo_are_drawn_together():
    weights = resampled(["a", "b", "a", "c"])
    assert (weights[0] == 1).all()
    assert (weights[:, 0] == weights[:, 2]).all()
    assert (weights[:, 1:].sum(axis=1) == 3).all()
    assert (weights[:, 0] != weights[:, 1]).any()
