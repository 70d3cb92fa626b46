"""Which rows of a YAML are the plugin's."""

import re
import sys
from collections.abc import Mapping
from typing import Any

from insulator_plugins.user_code import is_dotted

# Spelled out, so that a stock model is told from ours without importing the networks.
ROW_NAMES = (
    *("scSE", "ECA", "SimAM", "TimmAttention", "BiFPN_Concat", "BiFPN_Add"),
    *("CBR", "CBH", "DBRCBR", "BCSP", "YOLOv4SPP", "Separable", "Level"),
    *("MobileNetV1", "TimmBackbone", "DinoBackbone", "NanoBackbone", "Darknet53", "CSPDarknet53", "YOLOv5Backbone"),
    *("YOLOv3FPN", "YOLOv4Neck", "YOLOv5Neck", "BiFPN"),
    *("YOLOv4Detect", "YOLOv5Detect", "TaskAlignedDetect", "DistributionDetect"),
)

_STOCK_PACKAGES = ("nn.", "torchvision.ops.")

# What public YAMLs call the same blocks, in lower case and without underscores.
_SPELLINGS = {
    "ECA": r"eca(attention|layer|block|module|net)|efficientchannelattention",
    "scSE": r"scse(attention|layer|block|module)|channelspatialselayer",
    "SimAM": r"simam(attention|layer|block|module)",
    "BiFPN_Concat": r"(bifpnconcat|concatbifpn)\d?",
    "BiFPN_Add": r"(bifpnadd|addbifpn)\d?",
}


def is_stock_name(name: str) -> bool:
    """A name that the host knows is the host's, so a user's own `ECA` there keeps its meaning."""
    return name.startswith(_STOCK_PACKAGES) or hasattr(sys.modules["ultralytics.nn.tasks"], name)


def is_user_name(name: Any) -> bool:
    """Whether it is a dotted name that the host does not look up itself."""
    return is_dotted(name) and not name.startswith(_STOCK_PACKAGES)


def our_name(name: str) -> str | None:
    """The one of `ROW_NAMES` that a row's module stands for, if any."""
    if is_stock_name(name):
        return None
    if name in ROW_NAMES:
        return name
    return next((ours for ours, pattern in _SPELLINGS.items() if re.fullmatch(pattern, plain(name))), None)


def plain(name: str) -> str:
    return re.sub(r"[-_ ]", "", name).lower()


def words_in(model: Mapping[str, Any]) -> list[str]:
    """The modules that a YAML's rows name, however malformed it is."""
    sections = [rows for rows in (model.get("backbone"), model.get("head")) if isinstance(rows, list)]
    return [word for rows in sections for row in rows if isinstance(row, list) for word in row if isinstance(word, str)]


def has_plugin_rows(model: Mapping[str, Any]) -> bool:
    """It is asked of every YAML."""
    return any(our_name(word) or is_user_name(word) for word in words_in(model))
