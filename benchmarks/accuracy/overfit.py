"""Each head, on a small network, must learn 16 photos by heart: then assigner, loss and decoder agree.

python -m benchmarks.accuracy.overfit DATASET [HEAD...]
"""

import shutil
import sys
import tempfile
from pathlib import Path

import yaml
from ultralytics import YOLO

PHOTOS = 16
UNAUGMENTED = dict.fromkeys(("mosaic", "scale", "translate", "fliplr", "hsv_h", "hsv_s", "hsv_v"), 0.0)
TRAINING = {"imgsz": 320, "epochs": 300, "batch": 8, "nbs": 8, "optimizer": "AdamW", "rect": True}
# At the higher rate, YOLOv4's exp() can shrink a box to nothing, where CIoU has no gradient to bring it back.
RATES = {"YOLOv4Detect": 0.002, "YOLOv5Detect": 0.005}
QUIET = {"val": False, "plots": False, "save": False, "cache": "ram", "warmup_bias_lr": 0.0}


def take_photos(dataset: Path, folder: Path) -> Path:
    photos = sorted((dataset / "images/train").iterdir())
    for kind in ("images", "labels"):
        (folder / kind).mkdir()
    for photo in photos[:: len(photos) // PHOTOS][:PHOTOS]:
        shutil.copy(photo, folder / "images")
        shutil.copy(dataset / "labels/train" / f"{photo.stem}.txt", folder / "labels")
    names = yaml.safe_load((dataset / "data.yaml").read_bytes())["names"]
    return write(folder / "data.yaml", {"train": "images", "val": "images", "names": names})


def write(path: Path, contents: dict) -> Path:
    path.write_text(yaml.safe_dump(contents), encoding="utf-8")
    return path


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        data, results = take_photos(Path(sys.argv[1]), Path(scratch)), {}
        for head in sys.argv[2:] or RATES:
            backbone = [[-1, 1, "YOLOv5Backbone", [{"width": 8}]]]
            rest = [[-1, 1, "BiFPN", [{"width": 48, "repeats": 1}]], [-1, 1, head, ["nc"]]]
            model = YOLO(write(Path(scratch, "model.yaml"), {"nc": 1, "backbone": backbone, "head": rest}))
            model.train(data=data, project=scratch, lr0=RATES[head], **TRAINING, **UNAUGMENTED, **QUIET)
            # The default validation pads by half a cell, and what was learnt by heart does not survive a shift.
            results[head] = model.val(data=data, project=scratch, plots=False, rect=False).box.map50
    for head, map50 in results.items():
        print(f"{head}: mAP50 {map50:.3f}")
    sys.exit(min(results.values()) < 0.9)
