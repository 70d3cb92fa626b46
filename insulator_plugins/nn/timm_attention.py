"""timm's attention blocks, as baselines for ours."""

from typing import Any

import torch
from torch import Tensor, nn

from insulator_plugins.errors import InsulatorError
from insulator_plugins.nn.attention import blend
from insulator_plugins.nn.folding import fold_batch_norms


class TimmAttention(nn.Module):
    """One of `timm.layers.create_attn`'s blocks.

    Args:
        name: timm's, such as `se`, `cbam`, `gc` or `sk`.
        start_as_identity: blend the block in by a learnt share that starts at 0. Otherwise it is as timm has it.
        settings: the block's own, such as `rd_ratio`.
    """

    def __init__(self, channels: int, name: str, *, start_as_identity: bool = False, **settings: Any) -> None:
        super().__init__()
        self.channels, self.name, self.settings = channels, name, settings
        self.folded = False
        try:
            self.block = self._create()
            odd_map = torch.zeros(1, channels, 7, 9)
            with torch.no_grad():
                if self.block.eval()(odd_map).shape != odd_map.shape:
                    raise ValueError("it changes its input's shape")
        except Exception as error:  # timm asserts
            raise InsulatorError(
                f"timm cannot make {name!r} an attention block for maps of any size: {error}. "
                "Its names include se, ese, cbam, lcbam, coord, eca, gc, sk and nl"
            ) from error
        self.share = nn.Parameter(torch.zeros(1)) if start_as_identity else None
        self.train()

    def forward(self, x: Tensor) -> Tensor:
        attended = self.block(x)
        return attended if self.share is None else blend(x, attended, self.share)

    def fold(self) -> None:
        self.folded = True

    def _create(self) -> nn.Module:
        from timm.layers import create_attn

        return create_attn(self.name, self.channels, **self.settings)

    # As bare tensors, which keep timm's classes out of pickled checkpoints.
    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_modules": {}, "tensors": dict(self.block.state_dict(keep_vars=True))}

    def __setstate__(self, state: dict[str, Any]) -> None:
        tensors = state.pop("tensors")
        super().__setstate__(state)
        with torch.random.fork_rng(devices=[]):
            self.block = self._create().train(self.training)
        if self.folded:
            fold_batch_norms(self.block)
        self.block.load_state_dict(tensors, assign=True)
