"""Insulator defect detectors for Ultralytics and MMDetection.

Python imports this module at start-up, so it imports nothing until a name is used.
"""

TYPE_CHECKING = False  # importing `typing` would cost more than all the rest of start-up
if TYPE_CHECKING:
    from insulator_plugins.activation import register
    from insulator_plugins.detection.soft_nms import soft_nms
    from insulator_plugins.errors import InsulatorError
    from insulator_plugins.inference.model import load_model
    from insulator_plugins.inference.photo import inspect_photo
    from insulator_plugins.inspection import inspect_flight
    from insulator_plugins.report.tower_files import TowerFile
    from insulator_plugins.zoo.factory import create_model
    from insulator_plugins.zoo.specs import list_models
    from insulator_plugins.zoo.weights import list_weights

__version__ = "0.2.0"
__all__ = [
    "InsulatorError",
    "TowerFile",
    "__version__",
    "create_model",
    "inspect_flight",
    "inspect_photo",
    "list_models",
    "list_weights",
    "load_model",
    "register",
    "soft_nms",
]

_HOMES = {
    "InsulatorError": "errors",
    "TowerFile": "report.tower_files",
    "create_model": "zoo.factory",
    "inspect_flight": "inspection",
    "inspect_photo": "inference.photo",
    "list_models": "zoo.specs",
    "list_weights": "zoo.weights",
    "load_model": "inference.model",
    "register": "activation",
    "soft_nms": "detection.soft_nms",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
