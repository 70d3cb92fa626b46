"""EfficientDet's fast normalised fusion (Tan et al., 2020): one learnt, non-negative weight for each input."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from insulator_plugins.nn.blocks import CBR


class Fusion(nn.Module):
    constants: list[float] | None = None  # the factors, once folded
    has_scaled_add = True  # torch's own `alpha`, which Core ML and LiteRT lack

    def __init__(self, num_inputs: int) -> None:
        super().__init__()
        self.weights = nn.Parameter(torch.ones(num_inputs))

    def factors(self) -> Tensor:
        """What each input is multiplied by."""
        return _shares(self.weights)

    def fold(self) -> None:
        """Work the factors out once, for inference."""
        self.constants = self.constants or self.factors().tolist()

    def add(self, inputs: Sequence[Tensor]) -> Tensor:
        if self.constants is None:
            first, *others = self.weigh(inputs)
            return sum(others, first)
        # An input whose factor is 1 goes first, so that each of the others costs one operator.
        (x, factor), *rest = sorted(zip(inputs, self.constants, strict=True), key=lambda term: term[1] != 1)
        total = _times(x, factor)
        for x, factor in rest:
            total = torch.add(total, x, alpha=factor) if self.has_scaled_add else total + _times(x, factor)
        return total

    def weigh(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        if self.constants is not None:
            return [_times(x, factor) for x, factor in zip(inputs, self.constants, strict=True)]
        factors = self.factors()
        return [x * factors[index] for index, x in enumerate(inputs)]


class _StartsUnweighted(Fusion):
    """The factors start at exactly 1 and keep that mean, so that the layers around keep what they have learnt."""

    def factors(self) -> Tensor:
        return _shares(self.weights) / _shares(torch.ones_like(self.weights))


class WeightedConcat(_StartsUnweighted):
    def __init__(self, in_channels: Sequence[int]) -> None:
        super().__init__(len(in_channels))
        self.in_channels = list(in_channels)

    def forward(self, inputs: Sequence[Tensor]) -> Tensor:
        return torch.cat(self.weigh(inputs), dim=1)

    def by_channel(self, values: Tensor) -> Tensor:
        """From a value for each input to one for each channel of the output."""
        return values.repeat_interleave(torch.tensor(self.in_channels, device=values.device))

    def hand_over_factors(self) -> Tensor:
        """Each channel's factor, for the next layer to apply. From now on this is a plain concatenation."""
        factors = self.by_channel(self.factors())
        self.weights.data = torch.ones_like(self.weights)
        self.constants = [1.0] * len(self.in_channels)
        return factors


class WeightedSum(_StartsUnweighted):
    """An input that lacks `out_channels` passes through a 1x1 convolution first."""

    def __init__(self, in_channels: Sequence[int], out_channels: int) -> None:
        super().__init__(len(in_channels))
        self.laterals = nn.ModuleList(
            nn.Identity() if c == out_channels else CBR(c, out_channels, activation="none") for c in in_channels
        )

    def forward(self, inputs: Sequence[Tensor]) -> Tensor:
        return self.add([lateral(x) for lateral, x in zip(self.laterals, inputs, strict=True)])


def _shares(weights: Tensor) -> Tensor:
    weights = weights.relu()
    return weights / (weights.sum() + 0.0001)


def _times(x: Tensor, factor: float) -> Tensor:
    return x if factor == 1 else x * factor
