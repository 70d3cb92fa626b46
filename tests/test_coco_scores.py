import runpy

import numpy as np
from support import REPOSITORY

PhotoScores = runpy.run_path(REPOSITORY / "benchmarks/accuracy/coco_scores.py")["PhotoScores"]


def scored(photo_seeds):
    """Labels and noisy detections, which depend on each photo's seed alone."""
    boxes, detections = [], []
    for photo, seed in enumerate(photo_seeds):
        rng = np.random.default_rng(seed)
        for label in rng.integers(1, 3, rng.integers(0, 5)).tolist():
            box, place = rng.uniform(20, 80, 4), {"image_id": photo, "category_id": label}
            boxes.append({**place, "id": len(boxes) + 1, "bbox": box.tolist(), "area": 1, "iscrowd": 0})
            for noise in rng.normal(0, 5, (rng.integers(0, 3), 4)):
                detections.append({**place, "bbox": (box + noise).tolist(), "score": rng.random()})
    images = [{"id": photo} for photo in range(len(photo_seeds))]
    return PhotoScores({"images": images, "annotations": boxes, "categories": [{"id": 1}, {"id": 2}]}, detections)


def test_resampled_ap_equals_pycocotools_on_the_resampled_photos():
    weights = np.array([[1] * 20, [2, 0, 1, 3, 0] * 4])
    found = scored(range(20)).average_precision(weights)
    for row, ap in zip(weights, found, strict=True):
        evaluation = scored(np.repeat(range(20), row)).evaluation
        evaluation.accumulate()
        expected = evaluation.eval["precision"][..., 0, -1].mean(axis=1).T
        assert expected[:, 0].min() > 0.1
        np.testing.assert_allclose(ap, expected)


def test_precision_recall_and_f1_count_each_photo_as_often_as_it_is_drawn():
    box, elsewhere = [10, 10, 20, 20], [60, 60, 20, 20]
    labelled = [(0, 1), (1, 1), (1, 2)]
    found = [(0, 1, box, 0.9), (0, 1, elsewhere, 0.6), (1, 2, box, 0.5), (1, 1, box, 0.49)]
    truth = {
        "images": [{"id": 0}, {"id": 1}],
        "categories": [{"id": 1}, {"id": 2}],
        "annotations": [
            {"id": number, "image_id": photo, "category_id": label, "bbox": box, "area": 1, "iscrowd": 0}
            for number, (photo, label) in enumerate(labelled, 1)
        ],
    }
    detections = [dict(zip(("image_id", "category_id", "bbox", "score"), row, strict=True)) for row in found]
    measures = PhotoScores(truth, detections).precision_recall_f1(np.array([[1, 1], [2, 0], [1, 3]]), 0.5)
    np.testing.assert_allclose(measures.T, [[2 / 3, 2 / 3, 2 / 3], [1 / 2, 1, 2 / 3], [4 / 5, 4 / 7, 2 / 3]])
