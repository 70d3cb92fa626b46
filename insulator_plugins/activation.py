"""Attach the plugin to Ultralytics at the moment that it is imported.

Ultralytics has no registry and no entry points, so `insulator_plugins.pth` calls `install` when Python
starts. Every Python process pays for this module: it imports only what is already loaded by then.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

# Host module -> the adapter module whose `attach` runs right after it. They are hooked one by one
# because the host loads lazily: `cfg=` is resolved before any model code is imported.
ADAPTERS = {
    "ultralytics.utils.checks": "files",
    "ultralytics.cfg": "arguments",
    "ultralytics.nn.tasks": "models",
    "ultralytics.engine.trainer": "training",
    "ultralytics.engine.exporter": "export",
    "ultralytics.models.yolo.detect.val": "validation",
    "ultralytics.models.yolo.detect.predict": "prediction",
}


def register() -> None:
    """Activate the plugin now: for `python -S`, `pip install --target` and `PYTHONPATH` installs."""
    if is_active():
        return
    already_imported = [sys.modules[name] for name in ADAPTERS if name in sys.modules]
    sys.meta_path.insert(0, _ImportWatcher)
    for host_module in already_imported:
        _attach(host_module)


def install() -> None:
    """Activate the plugin unless `INSULATOR_PLUGINS=0`."""
    if os.environ.get("INSULATOR_PLUGINS") != "0":
        register()


def is_active() -> bool:
    return _ImportWatcher in sys.meta_path


def _attach(host_module: "ModuleType") -> None:
    from importlib import import_module

    from insulator_plugins.ultralytics.host import is_supported

    name = ADAPTERS[host_module.__name__]
    # On an old host only the two adapters that explain the problem are attached.
    if is_supported() or name in ("files", "models"):
        import_module(f"insulator_plugins.ultralytics.{name}").attach(host_module)


class _ImportWatcher:
    """Lets the usual finders locate a host module, and attaches its adapter once the module has run."""

    @classmethod
    def find_spec(
        cls, name: str, path: "Sequence[str] | None" = None, target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        if name not in ADAPTERS:
            return None
        later_finders = sys.meta_path[sys.meta_path.index(cls) + 1 :]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in later_finders)), None)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_attach(module: "ModuleType") -> None:
                execute(module)
                _attach(module)

            spec.loader.exec_module = execute_and_attach  # type: ignore[method-assign]
        return spec
