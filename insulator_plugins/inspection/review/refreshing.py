"""Keeping the report's pages and tables up with a review, without making the reviewer wait."""

import threading
import time
from collections.abc import Callable
from pathlib import Path

from insulator_plugins.errors import InsulatorError
from insulator_plugins.inspection.outputs import write_outputs
from insulator_plugins.inspection.report.folder import ReportFolder
from insulator_plugins.inspection.report.publishing import Stale


class Refresher:
    def __init__(self, folder: Path, warn: Callable[[str], None]) -> None:
        self._folder, self._warn = folder, warn
        self._lock = threading.Lock()
        self._timer: threading.Timer | None = None
        self._is_stale = True
        self._pause = 2.0  # Seconds without a change. It grows with the report.

    def soon(self) -> None:
        self._is_stale = True
        if self._timer:
            self._timer.cancel()
        self._timer = threading.Timer(self._pause, self.now)
        self._timer.daemon = True
        self._timer.start()

    def now(self, towers: Path | None = None) -> list[str]:
        """Returns the warnings about files that stay out of date. The next call tries those again."""
        with self._lock:
            if not self._is_stale:
                return []
            self._is_stale, start = False, time.monotonic()
            try:
                warnings = write_outputs(ReportFolder(self._folder), towers)
            except (InsulatorError, OSError) as error:
                warnings = [Stale(f"The pages and tables are out of date ({error}). No saved change is lost.")]
            self._pause = max(self._pause, 5 * (time.monotonic() - start))
            for warning in warnings:
                self._warn(warning)
            stale: list[str] = [warning for warning in warnings if isinstance(warning, Stale)]
            self._is_stale |= bool(stale)
            return stale
