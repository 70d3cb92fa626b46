"""The MMDetection adapter. Importing it, as a config's `custom_imports` does, fills the host's registries."""

from insulator_plugins.mmdet import anchors, checkpoints, detector, ema, head, nms, parts, recipe, transforms

__all__ = ["anchors", "checkpoints", "detector", "ema", "head", "nms", "parts", "recipe", "transforms"]
