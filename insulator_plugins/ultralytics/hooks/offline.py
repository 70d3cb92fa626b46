"""No connectivity check, analytics, crash report, pip or font download. Only our own commands ask for this."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from insulator_plugins.errors import require_extra
from insulator_plugins.offline import disable_telemetry

OFFLINE_SWITCHES = {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false"}


def keep_offline() -> None:
    """Call before importing Ultralytics. It holds for this process and its children, and saves no setting."""
    require_extra("ultralytics", "ultralytics", "This command")
    disable_telemetry()
    os.environ.update(OFFLINE_SWITCHES)
    from ultralytics.utils import checks, events

    # The host reads its switches at import, which a program that calls us may have done already.
    checks.ONLINE = checks.AUTOINSTALL = events.events.enabled = False
    checks.ASSETS_URL = ""  # Where it would fetch a font, even when offline.


@contextmanager
def no_downloads() -> Iterator[None]:
    """Inside, the host's downloads fail as they do without a network. It knows how to do without them."""
    from ultralytics.utils import downloads

    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        raise ConnectionError("this command downloads only what it is given by name")

    stock, downloads.safe_download = downloads.safe_download, refuse
    try:
        yield
    finally:
        downloads.safe_download = stock
