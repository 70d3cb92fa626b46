"""We make no network call that the user did not ask for, though the libraries that we run would."""

import os
import sys

_SWITCHES = {
    "OPENVINO_TELEMETRY_OPTOUT": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "NO_ALBUMENTATIONS_UPDATE": "1",
}


def disable_telemetry() -> None:
    """Call before importing a runtime. It holds for this process, and saves no setting."""
    os.environ.update(_SWITCHES)
    # OpenVINO's earlier releases have no switch. Where this import fails, they use a stub that sends nothing.
    sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
