"""The loop, once: inspect val, correct its report, fine-tune on the corrections, and measure on test.

    python -m benchmarks.accuracy.loop DATASET OUT [TRAINING OPTIONS]

The dataset's own labels stand in for a reviewer. Its classes must have the model's names.
"""

import subprocess
import sys
from pathlib import Path

from insulator_plugins.comparison.evaluate import Split, detect, read_split
from insulator_plugins.comparison.statistics import Matches, measures, over_photos, resampled
from insulator_plugins.review.session import Session
from insulator_plugins.zoo.weights import DEFAULT_FOR_FINE_TUNING


def correct(report: Path, truth: Split) -> dict[str, int]:
    """Keeps a box that a label overlaps by half, rejects the others, draws what is missing, and checks the photo."""
    session, acts = Session(report), []
    for photo, labelled in zip(truth.photos, truth.labelled, strict=True):
        findings = [finding for finding in session.report.findings.values() if finding.photo == photo.name]
        for label, box in zip(labelled.labels, labelled.rects(), strict=True):
            name = truth.classes[label]
            if same := [finding for finding in findings if finding.name == name and finding.box.iou(box) >= 0.5]:
                findings.remove(same[0])
            else:
                acts.append({"act": "draw", "photo": photo.name, "name": name, "box": list(box)})
        acts += [{"act": "judge", "ids": [finding.id], "verdict": "rejected"} for finding in findings]
        acts.append({"act": "check", "photo": photo.name, "checked": True})
    for act in acts:
        session.save(act, session.revision)
    return {kind: sum(act["act"] == kind for act in acts) for kind in ("check", "judge", "draw")}


def main(dataset: Path, out: Path, options: list[str]) -> None:
    val, test, start = read_split(dataset, "val"), read_split(dataset, "test"), DEFAULT_FOR_FINE_TUNING
    subprocess.run(
        ["insulator", "inspect", val.photos[0].parent, "--model", start, "--out", out / "report"], check=True
    )
    counts = correct(out / "report", val)
    subprocess.run(["insulator", "prepare", out / "report", out / "data", "--split", "9:1"], check=True)
    places = [f"model={start}", f"data={out}/data/data.yaml", f"project={out}", "name=tuned"]
    subprocess.run(["yolo", "train", *places, "batch=8", "nbs=8", *options], check=True)
    before, after = (
        measures(
            Matches(test.labelled, detect(weights, test), len(test.classes)), test.classes, resampled(test.origins)
        )
        for weights in (start, out / "tuned/weights/best.pt")
    )
    print("{check} photos checked, {judge} boxes rejected, {draw} drawn".format(**counts))
    print("| | before | after | change |\n|---|--:|--:|--:|")
    for name in before:
        scores = (before[name], after[name], after[name] - before[name])
        print(f"| {name} |", *(f"{over_photos(one):.3f} |" for one in scores))


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), Path(sys.argv[2]).absolute(), sys.argv[3:])
