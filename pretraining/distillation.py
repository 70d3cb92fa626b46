"""Learning from a larger model: its scores, its boxes where it sees something, and its neck's features."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cosine_similarity

from insulator_plugins.detection.aligned_loss import Cells
from insulator_plugins.detection.box_losses import ciou_loss
from insulator_plugins.nn import Level
from insulator_plugins.zoo.specs import Detector
from pretraining.models import predict

SCORE_GAIN, BOX_GAIN, FEATURE_GAIN = 2.0, 5.0, 4.0
MIN_SCORE_FOR_A_BOX = 0.05


class Teacher(nn.Module):
    """A frozen model, and the convolutions that learn to bring a student's features to its widths."""

    def __init__(self, model: Detector, student_levels: Sequence[Level]) -> None:
        super().__init__()
        self.model = model.eval().requires_grad_(False)
        self.projections = nn.ModuleList(
            nn.Conv2d(student.channels, own.channels, 1)
            for student, own in zip(student_levels, model.neck.levels, strict=True)
        )

    def loss(self, pictures: Tensor, cells: Cells, features: list[Tensor]) -> dict[str, Tensor]:
        taught_cells, taught_features = predict(self.model, pictures)
        scores = taught_cells.logits.sigmoid()
        best = scores.amax(dim=2)
        seen = best * (best > MIN_SCORE_FOR_A_BOX)
        distances = [
            1 - cosine_similarity(project(feature), taught).flatten(1)
            for project, feature, taught in zip(self.projections, features, taught_features, strict=True)
        ]
        apart = torch.cat(distances, dim=1)
        score_errors = binary_cross_entropy_with_logits(cells.logits, scores, reduction="sum")
        return {
            "taught scores": SCORE_GAIN * score_errors / seen.sum().clamp(min=1),
            "taught boxes": BOX_GAIN * _weighted_mean(ciou_loss(cells.boxes, taught_cells.boxes), seen),
            # Half of it is spent where the teacher sees something, which is a small part of a picture.
            "taught features": FEATURE_GAIN * (apart.mean() + _weighted_mean(apart, best)),
        }


def _weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1)
