"""Building a model from its YAML. One without plugin rows takes the stock path untouched."""

from collections.abc import Callable
from typing import Any

from insulator_plugins.ultralytics.host import require_hooks, wraps
from insulator_plugins.ultralytics.layers import our_batch_norms
from insulator_plugins.ultralytics.row_names import has_plugin_rows


def attach(tasks: Any) -> None:
    @wraps(tasks, "parse_model", any_version=True)
    def parse_our_rows(stock: Callable[..., Any], model: Any, channels: int, *args: Any, **kwargs: Any) -> Any:
        if not has_plugin_rows(model):
            return stock(model, channels, *args, **kwargs)
        require_hooks()
        from insulator_plugins.ultralytics.parser import parse

        verbose = args[0] if args else kwargs.pop("verbose", True)
        return parse(lambda rows, ch, loud: stock(rows, ch, loud, *args[1:], **kwargs), model, channels, verbose)

    @wraps(tasks, "initialize_weights")
    def keep_trunk_eps(stock: Callable[..., Any], model: Any, *args: Any, **kwargs: Any) -> Any:
        # The host resets every BatchNorm. ImageNet weights hold only with the eps that they were trained with.
        settings = [(norm, norm.eps, norm.momentum) for norm in our_batch_norms(model)]
        result = stock(model, *args, **kwargs)
        for norm, eps, momentum in settings:
            norm.eps, norm.momentum = eps, momentum
        return result
