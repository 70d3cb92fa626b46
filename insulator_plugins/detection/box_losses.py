"""Box regression losses, by the names that `box_loss=` takes.

Each takes predicted and wanted boxes, (N, 4) as pixel `xyxy`, and returns the N errors.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn

from insulator_plugins import user_code
from insulator_plugins.detection.boxes import centres, iou, sizes
from insulator_plugins.errors import InsulatorError

BoxLoss = Callable[[Tensor, Tensor], Tensor]

EPS = 1e-6


def giou_loss(boxes: Tensor, wanted: Tensor) -> Tensor:
    """Generalised IoU (Rezatofighi et al., 2019)."""
    from torchvision.ops import generalized_box_iou_loss  # slow to import, and prediction needs none of it

    return generalized_box_iou_loss(boxes, wanted)


def diou_loss(boxes: Tensor, wanted: Tensor) -> Tensor:
    """Distance IoU (Zheng et al., 2020)."""
    from torchvision.ops import distance_box_iou_loss

    return distance_box_iou_loss(boxes, wanted)


def ciou_loss(boxes: Tensor, wanted: Tensor) -> Tensor:
    """Complete IoU (Zheng et al., 2020). torchvision's indexes by a mask, and is not finite for a box without area."""
    missed = 1 - iou(boxes, wanted)
    hull = _hull(boxes, wanted)
    apart = _squared_distance(boxes, wanted) / (hull.square().sum(dim=-1) + EPS)
    shape = (2 / math.pi * (_diagonal_angle(boxes) - _diagonal_angle(wanted))).square()
    return missed + apart + shape * (shape / (missed + shape + EPS)).detach()


def eiou_loss(boxes: Tensor, wanted: Tensor) -> Tensor:
    """Efficient IoU (Zhang et al., 2022), without the focal weight."""
    sides = (sizes(boxes) - sizes(wanted)).square() / (_hull(boxes, wanted).square() + EPS)
    return diou_loss(boxes, wanted) + sides.sum(dim=-1)


def siou_loss(boxes: Tensor, wanted: Tensor, theta: float = 4) -> Tensor:
    """SCYLLA-IoU (Gevorgyan, 2022)."""
    offset = centres(boxes) - centres(wanted)
    # The paper's 1 - 2 sin²(a - π/4) is sin 2a, which needs no arcsine with its endless slope.
    angle = 2 * (offset[..., 0] * offset[..., 1]).abs() / (_squared_distance(boxes, wanted) + EPS)
    distance = 1 - torch.exp((angle[..., None] - 2) * (offset / (_hull(boxes, wanted) + EPS)).square())
    mismatch = (sizes(boxes) - sizes(wanted)).abs() / (torch.maximum(sizes(boxes), sizes(wanted)) + EPS)
    shape = (1 - torch.exp(-mismatch)) ** theta
    return 1 - iou(boxes, wanted) + (distance + shape).sum(dim=-1) / 2


class WiseIoULoss:
    """Wise-IoU v3 (Tong et al., 2023), which weighs each box by how far it stands out from a running mean.

    That mean starts at the first batch's, not at 1, so that a resumed or fine-tuned run has the right weights at once.
    """

    def __init__(self, alpha: float = 1.9, delta: float = 3, momentum: float = 0.01) -> None:
        self.alpha, self.delta, self.momentum = alpha, delta, momentum
        self.mean: Tensor | None = None

    def __call__(self, boxes: Tensor, wanted: Tensor) -> Tensor:
        missed = 1 - iou(boxes, wanted)
        if not len(missed):
            return missed
        latest = missed.detach().mean().nan_to_num(1.0)  # one overflow in mixed precision must not spoil the rest
        self.mean = latest if self.mean is None else self.mean.to(latest).lerp(latest, self.momentum)
        outlier = missed.detach() / (self.mean + EPS)
        focus = outlier / (self.delta * self.alpha ** (outlier - self.delta))
        diagonal = _hull(boxes, wanted).detach().square().sum(dim=-1)
        return focus * torch.exp(_squared_distance(boxes, wanted) / (diagonal + EPS)) * missed


def nwd_loss(boxes: Tensor, wanted: Tensor, constant: float = 12.8) -> Tensor:
    """Normalised Wasserstein distance (Wang et al., 2021). The paper's `constant` is its objects' mean side, in px."""
    difference = torch.cat([centres(boxes) - centres(wanted), (sizes(boxes) - sizes(wanted)) / 2], dim=-1)
    return 1 - torch.exp(-torch.linalg.vector_norm(difference, dim=-1) / constant)


BOX_LOSSES: dict[str, BoxLoss | type] = {
    "ciou": ciou_loss,
    "giou": giou_loss,
    "diou": diou_loss,
    "eiou": eiou_loss,
    "siou": siou_loss,
    "wiou": WiseIoULoss,
    "nwd": nwd_loss,
}


def make_box_loss(name: str) -> BoxLoss:
    """A fresh loss for one of `BOX_LOSSES`, or for the dotted name of a user's function or class."""
    if user_code.is_dotted(name):
        _UserLoss(name).check()  # on an instance of its own, since it may keep a running mean
        return _UserLoss(name)
    if str(name).lower() not in BOX_LOSSES:
        raise InsulatorError(
            f"box_loss is {name!r}; choose from {', '.join(BOX_LOSSES)}, or name your own, as in my_losses.inner_iou"
        )
    loss = BOX_LOSSES[name.lower()]
    return loss() if isinstance(loss, type) else loss


class _UserLoss:
    """No `nn.Module`, so that nothing of the user's loss enters a model's state dict."""

    def __init__(self, name: str) -> None:
        found = user_code.load(name)
        if not callable(found) or (isinstance(found, type) and not issubclass(found, nn.Module)):
            raise InsulatorError(f"box_loss={name} is neither a function nor a subclass of torch.nn.Module")
        self.name, self.loss = name, found() if isinstance(found, type) else found

    def __call__(self, boxes: Tensor, wanted: Tensor) -> Tensor:
        if not len(boxes):  # a batch without objects
            return boxes.sum(dim=1)
        if isinstance(self.loss, nn.Module):
            self.loss.to(boxes.device)
        errors = self.loss(boxes, wanted)
        if not isinstance(errors, Tensor) or errors.shape not in ((len(boxes),), (len(boxes), 1)):
            raise InsulatorError(f"box_loss={self.name} must return one error for each box, not their mean or sum")
        return errors.flatten()

    @torch.inference_mode(False)  # validation builds a criterion too
    @torch.enable_grad()
    def check(self) -> None:
        """Refuses what would train silently wrong."""
        if isinstance(self.loss, nn.Module) and any(one.requires_grad for one in self.loss.parameters()):
            raise InsulatorError(f"box_loss={self.name} has parameters, which no optimizer would train")
        wanted = torch.tensor([[20.0, 20, 60, 50]] * 2)
        errors = self((wanted + torch.tensor([[0.5], [6.0]])).requires_grad_(), wanted)
        if not errors.requires_grad:
            raise InsulatorError(f"box_loss={self.name} gives no gradient to the predicted boxes, its first argument")
        if errors[0] > errors[1]:
            raise InsulatorError(f"box_loss={self.name} must be higher for a worse box. For an IoU, return 1 - IoU")


def _hull(boxes: Tensor, wanted: Tensor) -> Tensor:
    """The size of the smallest box that holds both."""
    return torch.maximum(boxes[..., 2:], wanted[..., 2:]) - torch.minimum(boxes[..., :2], wanted[..., :2])


def _squared_distance(boxes: Tensor, wanted: Tensor) -> Tensor:
    return (centres(boxes) - centres(wanted)).square().sum(dim=-1)


def _diagonal_angle(boxes: Tensor) -> Tensor:
    width, height = sizes(boxes).unbind(dim=-1)
    return torch.atan(width / (height + 0.001))
