"""Insulator defect detectors for Ultralytics and MMDetection.

Python imports this module at start-up, so it imports nothing until a name is used.
"""

TYPE_CHECKING = False  # importing `typing` would cost more than all the rest of start-up
if TYPE_CHECKING:
    from insulator_plugins.activation import register
    from insulator_plugins.detection.soft_nms import soft_nms

__all__ = ["register", "soft_nms"]

_HOMES = {"register": "activation", "soft_nms": "detection.soft_nms"}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
