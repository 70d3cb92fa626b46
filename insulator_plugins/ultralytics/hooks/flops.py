"""GFLOPs in a model's summary."""

from collections.abc import Callable
from typing import Any

import torch

from insulator_plugins.ultralytics.host import wraps
from insulator_plugins.ultralytics.layers import our_layers


def attach(torch_utils: Any) -> None:
    @wraps(torch_utils, "get_flops")
    def count_with_an_rgb_image(stock: Callable[..., Any], model: Any, *args: Any, **kwargs: Any) -> Any:
        if not our_layers(model):
            return stock(model, *args, **kwargs)
        # The host gives its probe the channels of the first parameter, and after YOLOv5's Focus that has twelve.
        probed: Any = torch.nn.Sequential(model)
        probed.training = model.training
        probed.image = torch.nn.Parameter(next(model.parameters()).new_empty(0, model.yaml.get("channels", 3)))
        probed.stride = model.stride
        return stock(probed, *args, **kwargs)
