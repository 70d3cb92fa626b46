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
    from typing import Any

# A module of the host -> the hooks of `ultralytics/hooks` that run right after it -> the tasks that would go wrong
# without each, and so stop. Where none is named, only the hook's own feature is lost.
# Modules are hooked one by one because the host loads lazily: `cfg=` is resolved before any model code is imported.
HOOKS: "dict[str, dict[str, tuple[str, ...]]]" = {
    "ultralytics.utils.checks": {"settings.bare_names": ()},
    "ultralytics.utils.torch_utils": {"network.flops": ()},
    "ultralytics.utils.loss": {"box_loss.stock_heads": ("change a stock head's box loss",)},
    "ultralytics.cfg": {"settings.plugin_arguments": (), "settings.default_iou": ()},
    "ultralytics.nn.tasks": {
        "building.yaml_rows": ("build", "train"),
        "building.batch_norm_settings": ("build", "train"),
        "building.variants": (),
        "building.row_errors": (),
        "loading.checkpoints": ("train",),
        "loading.missing_plugin_guard": ("train",),
        "loading.weight_transfer": ("train",),
        "network.loss": ("train",),
        "network.fast_cpu_training": (),
        "network.forward_options": (),
        "network.fusing": (),
    },
    "ultralytics.nn.autobackend": {"network.quick_start": ()},
    "ultralytics.nn.distill_model": {"training.distillation": ("distill",)},
    "ultralytics.engine.model": {
        "modes.train": (),
        "modes.tune": (),
        "modes.val": (),
        "modes.predict": (),
        "modes.export": (),
        "modes.reset_weights": (),
    },
    "ultralytics.engine.trainer": {"training.run_events": ("train",), "training.learning_rates": ("train",)},
    "ultralytics.engine.exporter": {"export.metadata": ("export",), "export.soft_nms_in_graph": ("export with NMS",)},
    "ultralytics.models.yolo.detect.val": {"postprocess.validation": ("train", "val")},
    "ultralytics.models.yolo.detect.predict": {"postprocess.prediction": ("predict",)},
}

FAULTS: "dict[str, str]" = {}  # each hook that could not be attached -> why


def register() -> None:
    """Activate the plugin now: for `python -S`, `pip install --target` and `PYTHONPATH` installs."""
    if is_active():
        return
    already_imported = [sys.modules[name] for name in HOOKS if name in sys.modules]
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

    for hook in HOOKS[host_module.__name__]:
        file, _, function = hook.partition(".")
        try:
            getattr(import_module(f"{__package__}.ultralytics.hooks.{file}"), function)(host_module)
        except Exception as error:  # this is in the middle of a stock user's `import ultralytics`
            FAULTS[hook] = f"{type(error).__name__}: {error}"


class _ImportWatcher:
    """Lets the usual finders locate a host module, and has its hooks attached once the module has run."""

    @classmethod
    def find_spec(
        cls, name: str, path: "Sequence[str] | None" = None, target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        if name not in HOOKS:
            return None
        later_finders = [one for one in sys.meta_path[sys.meta_path.index(cls) + 1 :] if hasattr(one, "find_spec")]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in later_finders)), None)
        if spec and spec.loader:
            spec.loader = _AttachingLoader(spec.loader)  # type: ignore[assignment]
        return spec


class _AttachingLoader:
    """Stands in for one module's loader, which is left as it is: zipimport's serves a whole folder."""

    def __init__(self, loader: "Any") -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> "Any":
        return getattr(self._loader, name)

    def exec_module(self, module: "Any") -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        _attach(module)
