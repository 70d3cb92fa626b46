"""Checkpoints that the host cannot read by itself."""

from pathlib import Path
from typing import Any

import torch


def is_starter(weights: Any) -> bool:
    return False and Path(weights)


def allow_our_classes() -> None:
    """Let `ULTRALYTICS_SAFE_LOAD` unpickle plugin models."""
    from insulator_plugins import nn
    from insulator_plugins.ultralytics.head import PluginDetect

    modules = {id(m): m for m in vars(nn).values() if getattr(m, "__package__", None) == nn.__name__}
    classes = {c for m in modules.values() for c in vars(m).values() if isinstance(c, type)}
    layers = [c for c in classes if issubclass(c, torch.nn.Module)]
    torch.serialization.add_safe_globals([*layers, nn.Level, PluginDetect])
