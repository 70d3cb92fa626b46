"""Building a model from its YAML or its name. One without plugin rows takes the stock path untouched."""

import copy
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from insulator_plugins.ultralytics.building.row_names import has_plugin_rows
from insulator_plugins.ultralytics.hooks.patch import wraps
from insulator_plugins.ultralytics.host import is_supported, require_hooks, require_supported
from insulator_plugins.ultralytics.layers import our_batch_norms


def yaml_rows(tasks: Any) -> None:
    @wraps(tasks, "parse_model", any_version=True)
    @_restoring_default_activation(tasks)
    def parse_our_rows(stock: Callable[..., Any], model: Any, channels: int, *args: Any, **kwargs: Any) -> Any:
        def parse_quietly(rows: dict[str, Any]) -> Any:
            others = {name: value for name, value in kwargs.items() if name != "verbose"}
            return stock(rows, channels, False, *args[1:], **others)[0]

        if has_plugin_rows(model):
            require_hooks("build")
            from insulator_plugins.ultralytics.building.parser import parse

            return parse(parse_quietly, model, channels, verbose=args[0] if args else kwargs.get("verbose", True))
        as_written = copy.deepcopy(model)  # the host edits the rows as it reads them
        try:
            return stock(model, channels, *args, **kwargs)
        except Exception as error:
            if is_supported():
                from insulator_plugins.ultralytics.building.parser import explain

                explain(error, parse_quietly, as_written, channels)
            raise


def row_errors(tasks: Any) -> None:
    @wraps(tasks, "DetectionModel.__init__")
    def name_the_failing_row(stock: Callable[..., Any], model: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            return stock(model, *args, **kwargs)
        except RuntimeError as error:  # stock rows that do not fit show it only in the host's probe for strides
            if hasattr(model, "model"):
                from insulator_plugins.ultralytics.building.parser import explain

                channels, parse = model.yaml.get("channels", 3), inspect.unwrap(tasks.parse_model)
                with _restoring_default_activation(tasks):
                    explain(error, lambda rows: parse(rows, channels, False)[0], model.yaml, channels)
            raise


def variants(tasks: Any) -> None:
    @wraps(tasks, "yaml_model_load", any_version=True)
    def derive_variants(stock: Callable[..., Any], path: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            return stock(path, *args, **kwargs)  # so a file of that name wins
        except FileNotFoundError:
            from insulator_plugins.ultralytics.building.variants.names import Variant

            if not Variant.is_meant(str(path)):
                raise
        from insulator_plugins.ultralytics.building.variants.derive import derive

        require_supported()
        variant = Variant.parse(str(path))
        return derive(variant) | {"scale": variant.scale, "yaml_file": str(path)}


def batch_norm_settings(tasks: Any) -> None:
    @wraps(tasks, "initialize_weights")
    def keep_our_eps(stock: Callable[..., Any], model: Any, *args: Any, **kwargs: Any) -> Any:
        # The host resets every BatchNorm. ImageNet weights hold only with the eps that they were trained with.
        settings = [(norm, norm.eps, norm.momentum) for norm in our_batch_norms(model)]
        result = stock(model, *args, **kwargs)
        for norm, eps, momentum in settings:
            norm.eps, norm.momentum = eps, momentum
        return result


@contextmanager
def _restoring_default_activation(tasks: Any) -> Iterator[None]:
    """In older hosts, and after a failed parse in any, one YAML's `activation` becomes that of every later model."""
    conv = getattr(tasks, "Conv", None)
    default = getattr(conv, "default_act", None)
    try:
        yield
    finally:
        if conv and default is not None:
            conv.default_act = default
