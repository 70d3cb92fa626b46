"""The ways to run a detector. Networks with one of our heads run in PyTorch or OpenVINO, and others in Ultralytics."""

import os
import sys
import warnings
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from importlib.util import find_spec
from io import BytesIO
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from PIL import Image
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from insulator_plugins.detection.postprocess import candidates
from insulator_plugins.detection.postprocess import suppress as suppress_overlaps
from insulator_plugins.detection.soft_nms import SoftNMS, parse_soft_nms
from insulator_plugins.errors import InsulatorError, require_extra
from insulator_plugins.imaging.detections import Detections, from_rows
from insulator_plugins.imaging.letterbox import letterbox
from insulator_plugins.imaging.photos import open_photo
from insulator_plugins.imaging.strips import Output
from insulator_plugins.inference import model_cache
from insulator_plugins.nn.cpu_kernels import fast_pointwise
from insulator_plugins.nn.folding import fold_batch_norms
from insulator_plugins.nn.string_reader import StringReader
from insulator_plugins.offline import disable_telemetry
from insulator_plugins.zoo.trained_model import TrainedNetwork
from insulator_plugins.zoo.weights import STRING_READER, stored_at

Forward = Callable[[Tensor], Sequence[Tensor]]  # From images to the head's raw maps.

_MAX_DETECTIONS = 300  # In one picture, as in Ultralytics.
_SMALLEST_WORTH_IT = 1_000_000  # Parameters. A smaller network takes less time than decoding the photo.
PROBE = Path(__file__).with_name("probe.jpg")  # A string with a broken disc, from `insulator render`.
_TRACED_SHAPE = (1, 3, 128, 128)  # Unlike the probe's, to show up a size that was built in.
# Pixels on average, any one score, and logits on average, which also judge a model that finds nothing in the probe.
_BOX_TOLERANCE, _SCORE_TOLERANCE, _LOGIT_TOLERANCE = 1, 0.05, 0.25


class Backend(Protocol):
    classes: list[str]
    input_size: int
    stride: int  # The sides of its input are multiples of this.
    is_resizable: bool  # If not, it takes pictures of any size, and scales them to its own.
    lowest_conf: float
    runtime: str

    def __call__(self, pictures: Sequence[np.ndarray], conf: float) -> list[np.ndarray]:
        """For RGB pictures of one shape: each one's rows of `x1, y1, x2, y2, score, label`, after NMS."""


def load_backend(weights: Path, device: str | int | None, float32: bool) -> Backend:
    """See `load_model`."""
    if (file := stored_at(weights)).suffix == ".safetensors":
        chosen_device = choose_device(device)
        return NetworkBackend(_read_safetensors(file), file, chosen_device, float32)

    require_extra("ultralytics", "ultralytics", f"{weights} is not a .safetensors file, so it")
    from insulator_plugins.ultralytics.hooks.offline import keep_offline

    keep_offline()
    from insulator_plugins.ultralytics.inference import YoloBackend, load_yolo, our_network

    yolo = load_yolo(weights)
    if trained := our_network(yolo):
        return NetworkBackend(trained, file, choose_device(device), float32)
    return YoloBackend(yolo, weights, device)


def detect(backend: Backend, pictures: Sequence[Image.Image], size: int, conf: float) -> list[Detections]:
    """See `Model.detect`. Pictures that come out in one shape share a batch."""
    if not backend.is_resizable:
        return [from_rows(backend([np.asarray(picture)], conf)[0]) for picture in pictures]
    canvases, placements, batches = [], [], defaultdict(list)
    for index, picture in enumerate(pictures):
        canvas, placement = letterbox(np.asarray(picture), size, stride=backend.stride)
        canvases.append(canvas)
        placements.append(placement)
        batches[canvas.shape].append(index)
    found = {}
    for batch in batches.values():
        for index, rows in zip(batch, backend([canvases[index] for index in batch], conf), strict=True):
            area, scale = placements[index]
            rows[:, :4] = (rows[:, :4] - area[:2] * 2) / (scale * 2)
            found[index] = from_rows(rows)
    return [found[index] for index in range(len(pictures))]


def choose_device(device: str | int | None) -> torch.device:
    """From "cpu", "mps", "cuda", "cuda:1" or a GPU's number. By default, a CUDA GPU if there is one."""
    name = "" if device is None else str(device).lower().partition(",")[0].strip()  # Of "0,1", the first.
    if not name:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.zeros(1, device=f"cuda:{name}" if name.isdigit() else name).device
    except (AssertionError, ImportError, RuntimeError) as error:
        cause = str(error).partition("\n")[0].partition(". ")[0]
        raise InsulatorError(f"device={device} cannot be used ({cause}). Give cpu, mps or a GPU's number.") from error


class NetworkBackend:
    """A network with one of our heads. Whatever runs its layers, the head decodes their maps in float32."""

    is_resizable, lowest_conf = True, 0.0

    def __init__(self, trained: TrainedNetwork, file: Path, device: torch.device, float32: bool) -> None:
        self.classes, self.input_size = trained.class_names, trained.image_size
        self.stride = max(32, *trained.head.strides)
        self._head, self._device = trained.head, device
        hard_nms = SoftNMS(iou_threshold=1)  # No score decays, and only duplicates go.
        self._nms = replace(parse_soft_nms(trained.soft_nms) or hard_nms, duplicate_iou=trained.head.nms_iou)

        network = trained.network.eval().requires_grad_(False)
        fold_batch_norms(network)
        network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.runtime = f"PyTorch in float32 on {device}"
        self._forward: Forward = partial(_in_float32, network)
        size = sum(parameter.numel() for parameter in network.parameters())
        if device.type == "cpu" and not float32 and size >= _SMALLEST_WORTH_IT:
            self._speed_up(network, file)

    def __call__(self, pictures: Sequence[np.ndarray], conf: float) -> list[np.ndarray]:
        images = torch.from_numpy(np.stack(pictures)).to(self._device).permute(0, 3, 1, 2) / 255
        boxes, scores = self._predict(self._forward, images)
        chosen = candidates(boxes, scores, conf, multi_label=False)
        found, image_of, _ = suppress_overlaps(chosen, self._nms, conf, _MAX_DETECTIONS)
        rows = torch.column_stack([found.boxes, found.scores, found.labels]).cpu()
        return [rows[image_of.cpu() == image].double().numpy() for image in range(len(pictures))]

    def _predict(self, forward: Forward, images: Tensor) -> tuple[Tensor, Tensor]:
        with torch.inference_mode():
            return self._head.decode(forward(images))

    def _speed_up(self, network: nn.Module, file: Path) -> None:
        """Takes the fastest way at hand that gives nearly what plain PyTorch gives."""
        with suppress(Exception):  # Whatever a library cannot convert, plain PyTorch still runs.
            if forward := through_openvino(network, file, self._passes_probe):
                self.runtime, self._forward = "OpenVINO", forward
                return
        with suppress(Exception):
            if (forward := in_bfloat16(network)) and self._passes_probe(forward):
                self.runtime, self._forward = "PyTorch in bfloat16 on cpu", forward

    def _passes_probe(self, forward: Forward) -> bool:
        probe = torch.from_numpy(np.array(open_photo(PROBE))).permute(2, 0, 1)[None] / 255
        true_boxes, true_scores = self._predict(self._forward, probe)
        boxes, scores = self._predict(forward, probe)
        box_error, score_error = (boxes - true_boxes).abs().mean(), (scores - true_scores).abs().max()
        logit_error = (scores.logit(1e-7) - true_scores.logit(1e-7)).abs().mean()
        return bool(box_error < _BOX_TOLERANCE and score_error < _SCORE_TOLERANCE and logit_error < _LOGIT_TOLERANCE)


def through_openvino(network: nn.Module, file: Path, is_faithful: Callable[[Forward], bool]) -> Forward | None:
    """The `network` from `file`, if OpenVINO is installed. A conversion is checked once, and kept for later runs."""
    if not find_spec("openvino"):
        return None
    disable_telemetry()
    if sys.platform == "win32":
        # Virtual machines that claim AMX crash in it. Ultralytics falls back to float32
        # there; this keeps AVX-512's bfloat16, whose results the probe checks.
        os.environ.setdefault("ONEDNN_MAX_CPU_ISA", "AVX512_CORE_FP16")
    import openvino

    core, config = openvino.Core(), {"PERFORMANCE_HINT": "LATENCY"}
    # It is compiled for one kind of processor, and several computers may share a home folder.
    processor = [core.get_property("CPU", name) for name in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")]
    instructions = torch.backends.cpu.get_cpu_capability(), os.environ.get("ONEDNN_MAX_CPU_ISA")
    entry = model_cache.entry_for(network, file, repr([openvino.get_version(), processor, instructions]))
    if entry and (stored := model_cache.read(entry)):
        with suppress(RuntimeError):  # What OpenVINO refuses is converted anew.
            return partial(_in_openvino, core.import_model(BytesIO(stored), "CPU", config))

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Of sizes that tracing may have built in, which the probe checks.
        example = torch.zeros(_TRACED_SHAPE)
        traced = torch.jit.trace(network, example, strict=False, check_trace=False)
        converted = openvino.convert_model(traced, example_input=example, input=[1, 3, -1, -1])
    compiled = core.compile_model(converted, "CPU", config)
    if not is_faithful(forward := partial(_in_openvino, compiled)):
        return None
    if entry:
        with suppress(RuntimeError):
            compiled.export_model(stream := BytesIO())
            model_cache.write(entry, stream.getvalue())
    return forward


def _in_openvino(compiled: Any, images: Tensor) -> list[Tensor]:
    per_image = [compiled(image[None].contiguous().numpy()).to_tuple() for image in images]
    return [torch.from_numpy(np.concatenate(level)) for level in zip(*per_image, strict=True)]


def in_bfloat16(network: nn.Module) -> Forward | None:
    """Without the processor's own instructions, bfloat16 is slower."""
    if not has_bfloat16():
        return None

    def forward(images: Tensor) -> Sequence[Tensor]:
        with torch.autocast("cpu", torch.bfloat16):
            return network(images)

    return forward


def has_bfloat16() -> bool:
    if hasattr(torch.cpu, "get_capabilities"):
        return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()  # Earlier releases have no public name for it.


def _in_float32(network: nn.Module, images: Tensor) -> Sequence[Tensor]:
    with fast_pointwise(images):
        return network(images)


def _read_safetensors(file: Path) -> TrainedNetwork:
    from insulator_plugins.zoo import safetensors

    try:
        return safetensors.read(file).network()
    except (InsulatorError, OSError, SafetensorError) as error:
        raise InsulatorError(f"{file} cannot run: {error}") from error


@torch.inference_mode()
def read_columns(strips: np.ndarray) -> np.ndarray:
    """Runs the string reader on (strips, height, width, 3) bytes. Its logits come back as probabilities."""
    outputs = _string_reader()(torch.from_numpy(strips).permute(0, 3, 1, 2) / 255)
    outputs[:, : Output.OFFSET].sigmoid_()
    return outputs.numpy()


@cache
def _string_reader() -> nn.Module:
    """On the CPU and in float32 whatever runs the detector: it is small, and then counts alike everywhere."""
    network = StringReader().eval()
    network.load_state_dict(load_file(STRING_READER.file))
    fold_batch_norms(network)
    return network.to(memory_format=torch.channels_last)
