"""A user's own class or function, by a dotted name such as `my_blocks.CoordAtt`."""

import sys
from importlib import import_module, invalidate_caches
from pathlib import Path
from typing import Any

from insulator_plugins.errors import InsulatorError


def is_dotted(name: object) -> bool:
    """Whether it has the form `module.name`."""
    return isinstance(name, str) and "." in name and all(part.isidentifier() for part in name.split("."))


def load(name: str) -> Any:
    """What a dotted name stands for. Its module is in the working folder, or else installed."""
    module_name, _, attribute = name.rpartition(".")
    folder = str(Path.cwd())
    sys.path.insert(0, folder)  # for this import alone: commands such as `yolo` do not look there
    try:
        invalidate_caches()  # the file may be newer than this process
        module = import_module(module_name)
    except ModuleNotFoundError as error:
        # Never passed on, since Ultralytics would hand the missing name to pip.
        if f"{module_name}.".startswith(f"{error.name}."):
            file = module_name.replace(".", "/") + ".py"
            raise InsulatorError(
                f"{name} needs {file}, which is neither in the working folder, {folder}, nor installed"
            ) from None
        raise InsulatorError(f"{module_name} imports {error.name}, which is not installed") from error
    finally:
        sys.path.remove(folder)
    if not hasattr(module, attribute):
        raise InsulatorError(f"there is no {attribute} in {getattr(module, '__file__', None) or module_name}")
    return getattr(module, attribute)
