"""How well views are joined on a real flight, with its labelled boxes as findings.

python -m benchmarks.accuracy.repairs FLIGHT

FLIGHT holds `images/` and `defects.json`: a list of `photo`, `box` and `defect`, the name of the physical defect.
"""

import json
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from insulator_plugins.imaging.camera import read_camera
from insulator_plugins.imaging.photos import Photo, PhotoFile
from insulator_plugins.imaging.pose import Pose
from insulator_plugins.imaging.rectangles import Rect
from insulator_plugins.report.poses import refine
from insulator_plugins.report.triangulation import join, locate, sight

DRIFTS = {"as flown": (0, 0), "compass drifting from −8° to +4°": (-8, 4)}  # noqa: RUF001


def main(flight: Path) -> None:
    boxes = json.loads((flight / "defects.json").read_bytes())
    files = {name: PhotoFile(flight / "images" / name) for name in sorted({box["photo"] for box in boxes})}
    previews = [np.asarray((photo := Photo(file)).part(photo.area, 1024).convert("L")) for file in files.values()]
    tags = [Pose.recorded(read_camera(file.stored)) for file in files.values()]
    print("| tags | poses | worst miss, m | repairs | mixed | CPU s a photo |\n|---|---|--:|--:|--:|--:|")
    for case, drift in DRIFTS.items():
        errors = np.linspace(*drift, len(tags)).tolist()
        recorded = [replace(pose, heading=pose.heading + error) for pose, error in zip(tags, errors, strict=True)]
        start = time.process_time()
        refined = dict(enumerate(recorded)) | refine(previews, recorded)
        seconds = (time.process_time() - start) / len(tags)
        for kind, poses, cost in (("recorded", recorded, 0), ("refined", refined.values(), seconds)):
            miss, repairs, mixed = score(boxes, files, dict(zip(files, poses, strict=True)))
            print(f"| {case} | {kind} | {miss:.2f} | {repairs} | {mixed} | {cost:.1f} |")


def score(boxes: list[dict], files: dict[str, PhotoFile], poses: dict[str, Pose]) -> tuple[float, int, int]:
    """How far a line of sight misses its true defect at worst, the repairs, and how many of those mix defects."""
    sights = [sight(box["photo"], poses[box["photo"]], files[box["photo"]].size, Rect(*box["box"])) for box in boxes]
    defects = np.array([box["defect"] for box in boxes])
    located = (locate([sights[index] for index in np.flatnonzero(defects == name)]) for name in set(defects))
    groups = join(tuple(sights))
    repairs = len(sights) - sum(len(group) - 1 for group in groups)
    worst = max(location.residual if location else np.inf for location in located)
    return worst, repairs, sum(len(set(defects[group])) > 1 for group in groups)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
