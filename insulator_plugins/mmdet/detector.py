"""The detector of the shipped configs."""

import math
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

from mmdet.models import BaseDetector, SingleStageDetector
from mmdet.registry import MODELS
from torch import Tensor, nn

from insulator_plugins.mmdet.head import PluginHead
from insulator_plugins.mmdet.level_blocks import LevelBlocks
from insulator_plugins.mmdet.registry import register
from insulator_plugins.nn import Pyramid
from insulator_plugins.nn.cpu_kernels import cpu_bfloat16, in_fastest_layout


@register(MODELS)
class InsulatorDetector(SingleStageDetector):
    """A single-stage detector whose parts tell each other their channels and strides.

    Args:
        cpu_bf16: on a CPU, train in mixed precision. Faster where the processor has bfloat16 instructions.
    """

    def __init__(
        self,
        backbone: dict[str, Any],
        neck: dict[str, Any],
        bbox_head: dict[str, Any],
        train_cfg: Any = None,
        test_cfg: Any = None,
        data_preprocessor: Any = None,
        init_cfg: Any = None,
        cpu_bf16: bool = False,
    ) -> None:
        BaseDetector.__init__(self, data_preprocessor, init_cfg)  # the parent builds each part in isolation
        self.train_cfg, self.test_cfg, self.cpu_bf16 = train_cfg, test_cfg, cpu_bf16
        self.backbone = MODELS.build(backbone)
        self.neck = _build_after(self.backbone, neck)
        self.bbox_head = _build_after(self.neck, {**bbox_head, "train_cfg": train_cfg, "test_cfg": test_cfg})
        if (levels := getattr(self.neck, "levels", None)) and data_preprocessor:
            padder = self.data_preprocessor
            padder.pad_size_divisor = math.lcm(padder.pad_size_divisor, levels[-1].stride)

    def extract_feat(self, batch_inputs: Tensor) -> Sequence[Tensor]:
        return super().extract_feat(in_fastest_layout(batch_inputs))

    def loss(self, batch_inputs: Tensor, batch_data_samples: Sequence[Any]) -> dict[str, Tensor]:
        with cpu_bfloat16() if self.cpu_bf16 and batch_inputs.is_cpu else nullcontext():
            return super().loss(batch_inputs, batch_data_samples)  # our heads compute losses in float32


def _build_after(previous: nn.Module, part: Any) -> nn.Module:
    """Next to a stock part, and in a list of necks, the config gives the channels as usual."""
    if isinstance(part, list):
        return MODELS.build(part)
    kind = MODELS.get(part["type"]) if isinstance(part["type"], str) else part["type"]
    levels = previous.levels if isinstance(previous, Pyramid | LevelBlocks) else None
    if levels and isinstance(kind, type) and issubclass(kind, (Pyramid, PluginHead, LevelBlocks)):
        channels, strides = zip(*levels, strict=True)
        part = {"in_channels": channels, "strides": strides, **part}
    return MODELS.build(part)
