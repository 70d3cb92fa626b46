"""The MMDetection adapter. Importing it, as a config's `custom_imports` does, fills the host's registries."""

from insulator_plugins.mmdet import anchors, detector, ema, head, loading, nms, parts, recipe, transforms

__all__ = ["anchors", "detector", "ema", "head", "loading", "nms", "parts", "recipe", "transforms"]
