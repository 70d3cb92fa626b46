"""Accuracy and time of `insulator inspect` on whole photos, and with tiles of several sizes.

python -m benchmarks.accuracy.inspection WEIGHTS FOLDER[=CLASS,...] ...

Each FOLDER holds images/ and YOLO labels/. Name its classes if they are not numbered like the model's.
"""

import argparse
import io
import time
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from insulator_plugins.imaging.photos import list_photos
from insulator_plugins.inspection.search import search
from insulator_plugins.runners.model import Model
from insulator_plugins.runners.ultralytics_model import load_model

AP_CONF, REPORT_CONF = 0.01, 0.25


def run(model: Model, folder: Path, classes: list[str], conf: float, tile_size: int | None) -> COCOeval:
    """Detections matched to labels at an IoU of 0.5."""
    paths = list_photos(folder / "images")
    labelled, detected = [], []
    for number, path in enumerate(paths):
        photo, detections = search(path, model, conf, tile_size)
        for row in (folder / "labels" / f"{path.stem}.txt").read_text("ascii").splitlines():
            label, *fractions = row.split()
            x, y, width, height = np.array(fractions, float) * (photo.area[2:] * 2)
            labelled.append((number, classes[int(label)], 1, [x - width / 2, y - height / 2, width, height]))
        detected += [(number, name, score, [*box[:2], box.width, box.height]) for name, score, box in detections]
    with redirect_stdout(io.StringIO()):
        scorer = COCOeval(*(as_coco(boxes, len(paths), model) for boxes in (labelled, detected)), "bbox")
        scorer.params.iouThrs, scorer.params.maxDets = np.array([0.5]), [1000]
        scorer.params.areaRng = scorer.params.areaRng[:1]
        scorer.evaluate()
        scorer.accumulate()
    return scorer


def as_coco(boxes: list[tuple], photos: int, model: Model) -> COCO:
    coco = COCO()
    coco.dataset = {
        "images": [{"id": number} for number in range(photos)],
        "categories": [{"id": number} for number in range(len(model.classes))],
        "annotations": [
            {"id": number, "image_id": photo, "category_id": model.classes.index(name)}
            | {"score": score, "bbox": box, "area": box[2] * box[3], "iscrowd": 0}
            for number, (photo, name, score, box) in enumerate(boxes, 1)
        ],
    }
    coco.createIndex()
    return coco


def measure(model: Model, folder: Path, classes: list[str], tile_size: int | None) -> list[str]:
    precision = run(model, folder, classes, AP_CONF, tile_size).eval["precision"][0, :, :, 0, 0].mean(axis=0)

    started = time.process_time()
    scorer = run(model, folder, classes, REPORT_CONF, tile_size)
    seconds = (time.process_time() - started) / len(scorer.params.imgIds)
    defects = [model.classes.index(name) for name in model.defect_classes()]
    matches = [match for match in scorer.evalImgs if match and match["category_id"] in defects]
    found = sum(np.count_nonzero(match["gtMatches"]) for match in matches)
    labelled, reported = (sum(len(match[ids]) for match in matches) for ids in ("gtIds", "dtIds"))
    scores = (f"{score:.2f}" if score >= 0 else "" for score in precision)
    return [*scores, f"{found} of {labelled}", str(reported - found), f"{seconds:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", type=Path)
    parser.add_argument("folders", nargs="+")
    parser.add_argument("--tile-sizes", nargs="*", type=int, default=[2560, 1280, 640])
    options = parser.parse_args()
    model = load_model(options.weights)
    headings = ["photos", "tiles", *(f"AP50 {name}" for name in model.classes)]
    headings += ["defects found", "other defect boxes", "CPU s a photo"]
    print("|", " | ".join(headings), "|\n" + "|---" * len(headings) + "|")
    for argument in options.folders:
        folder, _, names = argument.partition("=")
        for tile_size in (None, *options.tile_sizes):
            cells = measure(model, Path(folder), names.split(",") if names else model.classes, tile_size)
            print("|", " | ".join([Path(folder).name, str(tile_size or "none"), *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
