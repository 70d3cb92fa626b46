"""Several photos at a time: decoding one takes longer than a small model, and Pillow lets other threads run."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

from PIL import Image

from insulator_plugins.imaging.detections import Detections
from insulator_plugins.runners.model import Model

PHOTOS_AT_ONCE = 3  # Each holds its decoded pixels in memory.


@contextmanager
def workers(model: Model) -> Iterator[tuple[Callable[..., Iterator], Model]]:
    """A parallel `map`, and a form of `model` that its workers can share. Leaving drops the work not yet begun."""
    # One thread, not a lock: torch would start a team of threads for each caller.
    with ThreadPoolExecutor(1) as model_thread:

        def detect(pictures: Sequence[Image.Image], size: int, conf: float) -> list[Detections]:
            return model_thread.submit(model.detect, pictures, size, conf).result()

        pool = ThreadPoolExecutor(PHOTOS_AT_ONCE)
        try:
            yield pool.map, replace(model, detect=detect)
        finally:
            pool.shutdown(cancel_futures=True)
