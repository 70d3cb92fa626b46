"""Attach the plugin to Ultralytics at the moment that it is imported.

Ultralytics has no registry and no entry points, so `insulator_plugins.pth` calls `install` when Python
starts. Every Python process pays for this module: it imports only what is already loaded by then.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType

# Host module -> the adapter module whose `attach` runs right after it. They are hooked one by one
# because the host loads lazily: `cfg=` is resolved before any model code is imported.
ADAPTERS = {
    "ultralytics.utils.checks": "files",
    "ultralytics.nn.tasks": "models",
}


def register() -> None:
    """Activate the plugin now: for `python -S`, `pip install --target` and `PYTHONPATH` installs."""
    if _WATCHER not in sys.meta_path:
        sys.meta_path.insert(0, _WATCHER)
    for name in ADAPTERS:
        if name in sys.modules:
            _attach(sys.modules[name])


def install() -> None:
    """Activate the plugin unless `INSULATOR_PLUGINS=0`."""
    if os.environ.get("INSULATOR_PLUGINS") != "0":
        register()


def is_active() -> bool:
    return _WATCHER in sys.meta_path


def _attach(host_module: "ModuleType") -> None:
    from importlib import import_module

    if host_module.__name__ not in _attached:
        _attached.add(host_module.__name__)
        import_module(f"insulator_plugins.ultralytics.{ADAPTERS[host_module.__name__]}").attach(host_module)


class _ImportWatcher:
    """Lets the usual finders locate a host module, and attaches its adapter once it has run."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> "ModuleSpec | None":
        return None


_WATCHER = _ImportWatcher()
_attached: set[str] = set()
