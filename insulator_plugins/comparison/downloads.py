"""Ultralytics fetches a font whenever it reads a dataset, and a stock model to try out mixed precision."""

from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch

from ultralytics.utils import downloads


@contextmanager
def no_downloads() -> Iterator[None]:
    """It does without both, as it does on a machine with no network."""
    refusal = ConnectionError("a comparison downloads only the models that it is given")
    with (
        patch.object(downloads, "is_url", return_value=False),
        patch.object(downloads, "safe_download", side_effect=refusal),
    ):
        yield
