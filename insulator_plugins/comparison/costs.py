"""What each model costs to keep and to run."""

from collections.abc import Callable, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch.utils.flop_counter import FlopCounterMode
from ultralytics import YOLO

from insulator_plugins.comparison.dataset import Split
from insulator_plugins.comparison.detecting import suppressions
from insulator_plugins.comparison.models import Model
from insulator_plugins.comparison.study import Run
from insulator_plugins.comparison.timing import take_turns
from insulator_plugins.imaging.photos import open_photo

COSTS = {"parameters": ",.0f", "GFLOPs": ".2f", "megabytes": ".1f", "latency ms": ".1f"}  # with their formats
PHOTOS, ROUNDS = 5, 20


def measure_costs(runs: Sequence[Run], split: Split, options: dict[str, Any]) -> dict[tuple[Model, str], dict]:
    """By model and suppression. They are timed now and side by side, so the latencies can be compared."""
    photos = [open_photo(path) for path in split.photos[:: max(len(split.photos) // PHOTOS, 1)][:PHOTOS]]
    costs, predictors = {}, {}
    for run in runs:
        for suppression, arguments in suppressions(run.weights).items():
            model, key = YOLO(run.weights), (run.model, suppression)
            predictors[key] = _predictor(model, photos, options | arguments)
            predictors[key]()
            network = model.predictor.model.model  # with BatchNorm folded, and no head that it does not use
            parameters = sum(parameter.numel() for parameter in network.parameters())
            costs[key] = parameters, gflops(network, model.predictor.imgsz), run.weights.stat().st_size / 1e6
    times = take_turns(predictors, ROUNDS, warmups=len(photos))
    return {key: dict(zip(COSTS, (*costs[key], np.median(times[key])), strict=True)) for key in costs}


def gflops(network: Any, size: Sequence[int]) -> float:
    """For a full square, with attention. The host's own count gives 0 for whatever it fails on."""
    images = torch.zeros(1, network.yaml.get("channels", 3), *size, device=next(network.parameters()).device)
    attention = getattr(torch.ops.aten, "_scaled_dot_product_flash_attention_for_cpu", None)  # torch leaves it out
    with torch.no_grad(), FlopCounterMode(display=False, custom_mapping={attention: _attention_flops}) as counter:
        network(images)
    return counter.get_total_flops() / 1e9


def _attention_flops(query: torch.Size, key: torch.Size, value: torch.Size, *_: Any, **__: Any) -> int:
    return 2 * query[:-1].numel() * key[-2] * (query[-1] + value[-1])


def _predictor(model: YOLO, photos: list[Image.Image], options: dict[str, Any]) -> Callable[[], object]:
    frames = cycle([np.ascontiguousarray(np.asarray(photo)[..., ::-1]) for photo in photos])  # BGR, as from OpenCV
    return lambda: model.predict(next(frames), verbose=False, save=False, **options)
