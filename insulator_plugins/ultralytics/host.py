"""The installed Ultralytics: its version, which hooks it has taken, and its log."""

import sys
from importlib import import_module

from insulator_plugins.activation import FAULTS, HOOKS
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


def lost_hooks(task: str | None = None) -> dict[str, str]:
    """The hooks that `task` needs, or all of them, that could not be attached; each with the reason."""
    lost: dict[str, str] = {}
    for module, hooks in HOOKS.items():
        needed = [hook for hook, tasks in hooks.items() if task is None or task in tasks]
        try:
            if needed:
                import_module(module)  # some load late, and would show their faults only when it is too late
        except ImportError as error:
            lost |= dict.fromkeys(needed, str(error))
        lost |= {hook: FAULTS[hook] for hook in needed if hook in FAULTS}
    return lost


def require_hooks(task: str) -> None:
    """Stop a task of `activation.HOOKS` that a lost hook would give a wrong result. Not for stock models."""
    require_supported()
    if lost := lost_hooks(task):
        raise InsulatorError(
            f"insulator-plugins could not attach to Ultralytics {_version()}, so it cannot {task}: "
            f"{'; '.join(lost.values())}. Upgrade insulator-plugins, or go back to an earlier Ultralytics."
        )


def log(message: str, *, warning: bool = False) -> None:
    from ultralytics.utils import LOGGER

    (LOGGER.warning if warning else LOGGER.info)(message)


def _version() -> str:
    return sys.modules["ultralytics"].__version__


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")[:3] if part.isdigit()]
