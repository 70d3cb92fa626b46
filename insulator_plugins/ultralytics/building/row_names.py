"""Which rows of a YAML are the plugin's."""

import re
import sys
from typing import Any

# Spelled out, so that a stock model is told from ours without importing the networks.
ROW_NAMES = (
    *("scSE", "ECA", "TimmAttention", "BiFPN_Concat", "BiFPN_Add"),
    *("CBR", "CBH", "DBRCBR", "BCSP", "YOLOv4SPP", "Separable", "Level"),
    *("MobileNetV1", "TimmBackbone", "DinoBackbone", "Darknet53", "CSPDarknet53", "YOLOv5Backbone"),
    *("YOLOv3FPN", "YOLOv4Neck", "YOLOv5Neck", "BiFPN"),
    *("YOLOv4Detect", "YOLOv5Detect", "TaskAlignedDetect", "DistributionDetect"),
)

# What public YAMLs call the same blocks, in lower case and without underscores.
_SPELLINGS = {
    "ECA": r"eca(attention|layer|block|module|net)|efficientchannelattention",
    "scSE": r"scse(attention|layer|block|module)|channelspatialselayer",
    "BiFPN_Concat": r"(bifpnconcat|concatbifpn)\d?",
    "BiFPN_Add": r"(bifpnadd|addbifpn)\d?",
}


def is_stock_name(name: str) -> bool:
    """A name that the host knows is the host's, so a user's own `ECA` there keeps its meaning."""
    return name.startswith(("nn.", "torchvision.ops.")) or hasattr(sys.modules["ultralytics.nn.tasks"], name)


def our_name(name: str) -> str | None:
    """The one of `ROW_NAMES` that a row's module stands for, if any."""
    if is_stock_name(name):
        return None
    if name in ROW_NAMES:
        return name
    return next((ours for ours, pattern in _SPELLINGS.items() if re.fullmatch(pattern, plain(name))), None)


def plain(name: str) -> str:
    return re.sub(r"[-_ ]", "", name).lower()


def has_plugin_rows(model: dict[str, Any]) -> bool:
    """It is asked of every YAML, however malformed."""
    sections = [rows for rows in (model.get("backbone"), model.get("head")) if isinstance(rows, list)]
    words = [word for rows in sections for row in rows if isinstance(row, list) for word in row]
    return any(isinstance(word, str) and our_name(word) for word in words)
