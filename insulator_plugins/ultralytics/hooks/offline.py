"""Our commands make no network call that the user did not ask for, though the libraries that they run would."""

import os
from importlib.util import find_spec

from insulator_plugins.errors import InsulatorError

# Each is read when its library is imported. They hold for this process and its children, and save no setting.
OFFLINE_SWITCHES = {
    "YOLO_OFFLINE": "true",  # its connectivity check at import, its analytics and its crash reports
    "YOLO_AUTOINSTALL": "false",
    "OPENVINO_TELEMETRY_OPTOUT": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "NO_ALBUMENTATIONS_UPDATE": "1",
}


def keep_offline() -> None:
    """Import Ultralytics with no look-up, analytics, pip call or font download, or switch them off if it is there."""
    if not find_spec("ultralytics"):
        raise InsulatorError("This command needs Ultralytics. Run: pip install ultralytics")
    os.environ.update(OFFLINE_SWITCHES)
    from ultralytics.utils import checks, events

    checks.ONLINE = checks.AUTOINSTALL = events.events.enabled = False
    checks.ASSETS_URL = ""  # where it would fetch a font, even when offline
