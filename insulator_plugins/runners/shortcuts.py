"""Faster ways to run a checkpoint on a CPU. One is taken only if it gives nearly what plain PyTorch gives."""

import copy
import logging
import warnings
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from ultralytics import YOLO
from ultralytics.utils import LOGGER

from insulator_plugins.runners.predictor import Predictor
from insulator_plugins.ultralytics.layers import plugin_head

_SMALLEST_WORTH_IT = 1_000_000  # Parameters. A smaller network takes less time than decoding the photo.
_PROBE_SHAPE = (1, 3, 192, 320)  # Unlike the export's own, to show up a size that was built in.
_BOX_TOLERANCE, _SCORE_TOLERANCE = 1, 0.05  # Pixels on average, and any one score.


def fastest(plain: Predictor) -> Predictor:
    """Only for our heads, which decode their boxes in float32 whatever the network's precision."""
    network = plain.yolo.model
    if not (plain.is_checkpoint and plain.backend.device.type == "cpu" and plugin_head(network)):
        return plain
    if sum(parameter.numel() for parameter in network.parameters()) < _SMALLEST_WORTH_IT:
        return plain
    for shortcut in (_through_openvino, _in_bfloat16):
        with suppress(Exception), _silence():  # Whatever a library cannot convert, plain PyTorch still runs.
            if (fast := shortcut(plain)) and _agree(fast, plain):
                return fast
    return plain


def _through_openvino(plain: Predictor) -> Predictor | None:
    if not find_spec("openvino"):
        return None
    scratch = TemporaryDirectory(ignore_cleanup_errors=True)
    plain.yolo.model.pt_path = str(Path(scratch.name, "model.pt"))  # The host exports beside this.
    export = plain.yolo.export(format="openvino", dynamic=True, imgsz=4 * plain.stride, device="cpu")
    fast = Predictor(YOLO(export, task="detect"), "intel:cpu")
    weakref.finalize(fast, scratch.cleanup)  # OpenVINO reads its weights from the file as it needs them.
    return fast


def _in_bfloat16(plain: Predictor) -> Predictor | None:
    """Without the processor's own instructions, bfloat16 is slower."""
    if not getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)():
        return None
    fast = copy.copy(plain)
    fast.bfloat16 = True
    return fast


def _agree(fast: Predictor, plain: Predictor) -> bool:
    probe = torch.rand(_PROBE_SHAPE, generator=torch.Generator().manual_seed(0))
    errors = (fast.dense(probe) - plain.dense(probe)).abs()
    return bool(errors[:, :4].mean() < _BOX_TOLERANCE and errors[:, 4:].max() < _SCORE_TOLERANCE)


@contextmanager
def _silence() -> Iterator[None]:
    """The host would tell of an export that the user did not ask for, and will never see."""
    level = LOGGER.level
    LOGGER.setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        LOGGER.setLevel(level)
