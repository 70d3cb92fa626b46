"""Our commands make no network call that the user did not ask for, though the libraries that they run would."""

import os
from importlib.util import find_spec

from insulator_plugins.errors import InsulatorError

_SWITCHES = {
    "YOLO_OFFLINE": "true",  # Its connectivity check at import, its analytics and its crash reports.
    "YOLO_AUTOINSTALL": "false",
    "OPENVINO_TELEMETRY_OPTOUT": "1",
    "CI": "true",  # The only switch that OpenVINO's earlier releases heed.
    "ORT_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "NO_ALBUMENTATIONS_UPDATE": "1",
}


def keep_offline() -> None:
    """Call before importing Ultralytics. It holds for this process and its children, and saves no setting."""
    if not find_spec("ultralytics"):
        raise InsulatorError("This command needs Ultralytics. Run: pip install ultralytics")
    os.environ.update(_SWITCHES)
    from ultralytics.utils import checks, events

    # The host reads its switches at import, which a program that calls us may have done already.
    checks.ONLINE = checks.AUTOINSTALL = events.events.enabled = False
    checks.ASSETS_URL = ""  # Where it would fetch a font, even when offline.
