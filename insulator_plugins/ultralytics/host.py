"""The supported versions, and the one way in which the plugin changes the host: wrap, and delegate."""

import functools
import sys
from collections.abc import Callable
from typing import Any

from insulator_plugins.errors import InsulatorError

OLDEST_SUPPORTED = "8.4.104"  # where loss items became a dict


def is_supported() -> bool:
    return _numbers(_version()) >= _numbers(OLDEST_SUPPORTED)


def require_supported() -> None:
    if not is_supported():
        raise InsulatorError(
            f"insulator-plugins needs Ultralytics {OLDEST_SUPPORTED} or newer, and this is {_version()}. "
            f'Run: pip install "ultralytics>={OLDEST_SUPPORTED}"'
        )


def wraps(owner: Any, name: str) -> Callable[[Callable[..., Any]], None]:
    """Decorator: from now on `owner.name(...)` calls `wrapper(stock_function, ...)`."""

    def install(wrapper: Callable[..., Any]) -> None:
        stock = getattr(owner, name)

        @functools.wraps(stock)
        def wrapped(*args: Any, **kwargs: Any) -> Any:
            return wrapper(stock, *args, **kwargs)

        setattr(owner, name, wrapped)
        # After a late `register()`, other host modules already hold the stock function by name.
        for module_name, module in list(sys.modules.items()):
            if module_name.startswith("ultralytics.") and vars(module).get(name) is stock:
                setattr(module, name, wrapped)

    return install


def our_layers(model: Any) -> list[Any]:
    """The plugin's layers in an Ultralytics model. A repeated row is a Sequential of them."""
    layers = model.model.children() if hasattr(model, "model") else ()
    return [layer for layer in layers if str(getattr(layer, "type", "")).startswith("insulator_plugins.")]


def log(message: str, *, warning: bool = False) -> None:
    from ultralytics.utils import LOGGER

    (LOGGER.warning if warning else LOGGER.info)(message)


def _version() -> str:
    return sys.modules["ultralytics"].__version__


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")[:3] if part.isdigit()]
