"""Which rows of a YAML are the plugin's."""

import sys
from typing import Any

# Spelled out, so that a stock model is told from ours without importing the networks.
ROW_NAMES = (
    *("scSE", "ECA", "CBR", "CBH", "DBRCBR", "BCSP", "YOLOv4SPP"),
    *("MobileNetV1", "TimmBackbone", "DinoBackbone", "Darknet53", "CSPDarknet53", "YOLOv5Backbone"),
    *("YOLOv3FPN", "YOLOv4Neck", "YOLOv5Neck", "BiFPN"),
    *("YOLOv4Detect", "YOLOv5Detect", "TaskAlignedDetect", "DistributionDetect"),
)


def is_stock_name(name: str) -> bool:
    """A name that the host knows is the host's, so a user's own `ECA` there keeps its meaning."""
    return name.startswith(("nn.", "torchvision.ops.")) or hasattr(sys.modules["ultralytics.nn.tasks"], name)


def has_plugin_rows(model: dict[str, Any]) -> bool:
    """Letter case is ignored, so that `scse` gets our error and not the host's bare KeyError."""
    ours = {name.lower() for name in ROW_NAMES}
    words = [word for row in model["backbone"] + model["head"] for word in row if isinstance(word, str)]
    return any(word.lower() in ours and not is_stock_name(word) for word in words)
