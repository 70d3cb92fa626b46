"""Registering our classes so that a project's own of the same name wins, whichever is imported first."""

from collections.abc import Callable
from typing import TypeVar

from mmengine.registry import Registry

Class = TypeVar("Class", bound=type)


def register(registry: Registry) -> Callable[[Class], Class]:
    """Decorator: the class is `InsulatorName` in configs, and `Name` unless a project has that name.

    It goes into the parent of MMDetection's `registry`, which a lookup reaches only where the child has nothing.
    """

    def add(cls: Class) -> Class:
        names = {cls.__name__, "Insulator" + cls.__name__.removeprefix("Insulator")}
        registry.parent.register_module(sorted(names - registry.parent.module_dict.keys()), module=cls)
        return cls

    return add
