"""The one way in which the plugin changes Ultralytics: wrap a function, and delegate to it."""

import functools
import inspect
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from insulator_plugins.ultralytics.host import is_supported

WRAPPED: list[str] = []  # the full names, so far


def wraps(module: ModuleType, path: str, *, any_version: bool = False) -> Callable[[Callable[..., Any]], None]:
    """Decorator: from now on `module.path(...)` calls `wrapper(stock_function, ...)`.

    The wrapper names the leading parameters that it needs, as it likes, and passes `*args` and `**kwargs` on.
    It raises if the host lacks the function or those parameters. An unsupported host gets only the wrappers for
    `any_version`, which explain the problem.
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
            raise LookupError(f"{module.__name__}.{path}: {error}") from error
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
