"""The supported versions, and the one way in which the plugin changes the host: wrap, and delegate."""

import functools
import inspect
import sys
from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import Any

from insulator_plugins.activation import FAULTS, HOOKS
from insulator_plugins.errors import InsulatorError

OLDEST_SUPPORTED = "8.4.104"  # where loss items became a dict

WRAPPED: list[str] = []  # the full names, so far


def wraps(module: ModuleType, path: str, *, any_version: bool = False) -> Callable[[Callable[..., Any]], None]:
    """Decorator: from now on `module.path(...)` calls `wrapper(stock_function, ...)`.

    The wrapper names the leading parameters that it needs, as it likes, and passes `*args` and `**kwargs` on.
    If the host lacks the function or those parameters, that is recorded in `FAULTS`. An unsupported host gets
    only the wrappers for `any_version`, which explain the problem.
    """

    def install(wrapper: Callable[..., Any]) -> None:
        if not (any_version or is_supported()):
            return
        *owners, name = path.split(".")
        try:
            owner = functools.reduce(getattr, owners, module)
            stock = getattr(owner, name)
            wrapped = _delegate(stock, wrapper)
        except (AttributeError, TypeError) as error:
            FAULTS[f"{module.__name__}.{path}"] = str(error)
            return
        is_static = isinstance(inspect.getattr_static(owner, name), staticmethod)
        setattr(owner, name, staticmethod(wrapped) if is_static else wrapped)
        WRAPPED.append(f"{module.__name__}.{path}")
        # After a late `register()`, other host modules already hold the stock function by name.
        for other_name, other in list(sys.modules.items()):
            if other_name.startswith("ultralytics.") and getattr(other, "__dict__", {}).get(name) is stock:
                setattr(other, name, wrapped)

    return install


def _delegate(stock: Callable[..., Any], wrapper: Callable[..., Any]) -> Callable[..., Any]:
    needed = len(_positional(wrapper)) - 1
    leading = _positional(stock)[:needed]
    if len(leading) < needed:
        raise TypeError(f"it takes {inspect.signature(stock)}, and the plugin needs {needed} arguments")

    @functools.wraps(stock)
    def wrapped(*args: Any, **kwargs: Any) -> Any:
        by_name = [kwargs.pop(one.name, one.default) for one in leading[len(args) :]]
        return wrapper(stock, *args, *by_name, **kwargs)

    return wrapped


def _positional(function: Callable[..., Any]) -> list[inspect.Parameter]:
    return [one for one in inspect.signature(function).parameters.values() if one.kind < one.VAR_POSITIONAL]


def is_supported() -> bool:
    return _numbers(_version()) >= _numbers(OLDEST_SUPPORTED)


def require_supported() -> None:
    if not is_supported():
        raise InsulatorError(
            f"insulator-plugins needs Ultralytics {OLDEST_SUPPORTED} or newer, and this is {_version()}. "
            f'Run: pip install "ultralytics>={OLDEST_SUPPORTED}"'
        )


def require_hooks() -> None:
    """Stops one of the plugin's models or arguments where a missing hook could give it a wrong result."""
    require_supported()
    for name in HOOKS:  # some load late, and would show their faults only when it is too late
        try:
            import_module(name)
        except ImportError as error:
            FAULTS[name] = str(error)
    if FAULTS:
        raise InsulatorError(
            f"insulator-plugins could not attach to Ultralytics {_version()}, so its models and arguments are off: "
            + "; ".join(f"{name}: {cause}" for name, cause in FAULTS.items())
            + ". Upgrade insulator-plugins, or go back to an earlier Ultralytics."
        )


def log(message: str, *, warning: bool = False) -> None:
    from ultralytics.utils import LOGGER

    (LOGGER.warning if warning else LOGGER.info)(message)


def _version() -> str:
    return sys.modules["ultralytics"].__version__


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")[:3] if part.isdigit()]
