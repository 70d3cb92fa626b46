"""Learning from a larger model: its scores, its boxes where it sees something, and its features."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cosine_similarity, mse_loss

from insulator_plugins.detection.aligned_loss import Cells
from insulator_plugins.detection.box_losses import ciou_loss
from insulator_plugins.files import staged_file
from insulator_plugins.nn import Level
from insulator_plugins.nn.folding import fold_batch_norms
from insulator_plugins.zoo.specs import Detector
from pretraining.models import Prediction, predict

SCORE_GAIN, BOX_GAIN, FEATURE_GAIN = 2.0, 5.0, 4.0
MIN_SCORE_FOR_A_BOX = 0.05
MIN_STORED_SCORE = 0.005  # Cells below it count as background.


class Teacher(nn.Module):
    """A frozen model, and the convolutions that learn to bring a student's features to its widths."""

    def __init__(self, model: Detector, student_levels: Sequence[Level], backbone_gain: float = 0) -> None:
        super().__init__()
        self.model, self.backbone_gain = _frozen(model), backbone_gain
        self.projections = nn.ModuleList(
            nn.Conv2d(student.channels, own.channels, 1)
            for student, own in zip(student_levels, model.neck.levels, strict=True)
        )

    def loss(self, pictures: Tensor, student: Prediction) -> dict[str, Tensor]:
        own = predict(self.model, pictures)
        scores = own.cells.logits.sigmoid()
        terms = _on_outputs(student.cells, scores, own.cells.boxes)
        distances = [
            1 - cosine_similarity(project(feature), taught).flatten(1)
            for project, feature, taught in zip(self.projections, student.neck, own.neck, strict=True)
        ]
        apart = torch.cat(distances, dim=1)
        # Half of it is spent where the teacher sees something, which is a small part of a picture.
        terms["taught features"] = FEATURE_GAIN * (apart.mean() + _weighted_mean(apart, scores.amax(dim=2)))
        if self.backbone_gain:
            levels = zip(student.backbone, own.backbone, strict=True)
            errors = [mse_loss(feature, taught) / taught.var() for feature, taught in levels]
            terms["taught backbone"] = self.backbone_gain * torch.stack(errors).sum()
        return terms


class StoredTeacher(nn.Module):
    """A model too slow to run at each step. Its scores and boxes for a batch are kept in `folder`, and no features."""

    def __init__(self, model: Detector, folder: Path) -> None:
        super().__init__()
        self.model, self.folder = _frozen(model), folder

    def loss(self, pictures: Tensor, student: Prediction) -> dict[str, Tensor]:
        # Named by the pictures, so that other data or settings cannot meet these outputs.
        pixels = pictures.permute(0, 2, 3, 1).contiguous().cpu().numpy()
        file = self.folder / f"{hashlib.sha256(pixels.data).hexdigest()}.safetensors"
        if not file.exists():
            self._store(pictures, file)
        stored = load_file(file, str(pictures.device))
        scores, boxes = torch.zeros_like(student.cells.logits), student.cells.boxes.detach().clone()
        where = tuple(stored["cells"].T)
        scores[where], boxes[where] = stored["scores"], stored["boxes"]
        return _on_outputs(student.cells, scores, boxes)

    def _store(self, pictures: Tensor, file: Path) -> None:
        cells = predict(self.model, pictures).cells
        scores = cells.logits.sigmoid()
        kept = scores.amax(dim=2) > MIN_STORED_SCORE
        with staged_file(file) as draft:
            save_file({"cells": kept.nonzero().contiguous(), "scores": scores[kept], "boxes": cells.boxes[kept]}, draft)


def _frozen(model: Detector) -> Detector:
    fold_batch_norms(model.eval())
    return model.requires_grad_(False)


def _on_outputs(cells: Cells, scores: Tensor, boxes: Tensor) -> dict[str, Tensor]:
    best = scores.amax(dim=2)
    seen = best * (best > MIN_SCORE_FOR_A_BOX)
    score_errors = binary_cross_entropy_with_logits(cells.logits, scores, reduction="sum")
    return {
        "taught scores": SCORE_GAIN * score_errors / seen.sum().clamp(min=1),
        "taught boxes": BOX_GAIN * _weighted_mean(ciou_loss(cells.boxes, boxes), seen),
    }


def _weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1)
