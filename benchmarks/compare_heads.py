"""How fast each head learns: one small network, trained from scratch as in the ablation, for half its epochs.

python benchmarks/compare_heads.py DATASET
"""

import sys
import tempfile
from pathlib import Path

import torch
from ablation import TRAINING
from small_network import small_model

from insulator_plugins.detection.boxes import Targets, from_centres
from insulator_plugins.nn import AnchorHead

HEADS = ("YOLOv4Detect", "YOLOv5Detect")


def positives_per_box(head: AnchorHead, labels: list[dict], size: int) -> float:
    """The predictions that each training box teaches, in photos without augmentation."""
    positives = 0
    for photo in labels:
        scale = torch.tensor(photo["shape"][::-1]) * size / max(photo["shape"])
        centre, extent = (part * scale for part in torch.from_numpy(photo["bboxes"]).split(2, dim=1))
        zeros = torch.zeros(len(centre), dtype=torch.long)
        targets = Targets(zeros, zeros, from_centres(centre, extent))
        for level, stride in enumerate(head.strides):
            shape = torch.Size([1, size // stride, size // stride, head.anchor_sizes.shape[1]])
            positives += len(type(head).assign(targets, head.anchor_sizes, level, stride, shape).slots)
    return positives / sum(len(photo["bboxes"]) for photo in labels)


def measure(head: str, dataset: Path, scratch: Path) -> str:
    model = small_model(head, scratch)
    scores = model.train(**TRAINING | {"epochs": TRAINING["epochs"] // 2}, data=dataset / "data.yaml", project=scratch)
    labels = model.trainer.train_loader.dataset.labels
    positives = positives_per_box(model.model.model[-1].head, labels, TRAINING["imgsz"])
    return f"| `{head}` | {positives:.1f} | {scores.box.map50:.3f} | {', '.join(f'{x:.3f}' for x in scores.box.ap50)} |"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        rows = [measure(head, Path(sys.argv[1]).absolute(), Path(scratch)) for head in HEADS]
    print("| head | positives a box | val mAP50 | AP50 by class |", "|---|--:|--:|--:|", *rows, sep="\n")
