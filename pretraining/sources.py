"""The training photos: where they come from, and how often and how large each is drawn."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from insulator_plugins.datasets.rendering.backgrounds import training_photos
from insulator_plugins.datasets.rendering.labels import CLASS_NAMES
from insulator_plugins.datasets.samples import Remarks, Sample
from insulator_plugins.errors import InsulatorError
from insulator_plugins.terminal import printable


class Source(NamedTuple):
    long_sides: tuple[float, float]  # The sizes that its photos are shown at, in pixels.
    defect_weight: float = 1.0  # How often a photo with a defect is drawn, beside one without.
    is_labelled: bool = True


SOURCES = {
    "idd": Source((352, 1152)),
    "idd_large": Source((448, 1536)),
    "cplid": Source((320, 1024), defect_weight=0.5),  # Its defects are a few strings, pasted many times.
    "rendered": Source((499, 998)),
    "aerial": Source((512, 1536), is_labelled=False),
}


class Photo(NamedTuple):
    path: Path
    size: np.ndarray  # Width and height.
    labels: np.ndarray
    boxes: np.ndarray
    source: str

    @property
    def is_defect(self) -> np.ndarray:
        return self.labels > 0


def read_photos(folders: Mapping[str, Path]) -> list[Photo]:
    """The training photos in each source's folder. Val and test are left alone."""
    photos = []
    for source, folder in folders.items():
        remarks = Remarks(folder)
        samples = training_photos(folder, remarks)
        if remarks.problems:
            file, cause = remarks.problems[0]
            raise InsulatorError(printable(f"{folder / file}: {cause}. `insulator prepare` lists every problem."))
        names = {box.name for sample in samples for box in sample.boxes}
        if unknown := names - set(CLASS_NAMES):
            raise InsulatorError(
                f"{folder} has the classes {sorted(unknown)}. `insulator prepare --rename` can turn each "
                f"into one of {', '.join(CLASS_NAMES)}."
            )
        if SOURCES[source].is_labelled and not names:
            raise InsulatorError(f"{folder} has no labelled box, and would teach that its insulators are background.")
        photos += [_photo(sample, source) for sample in samples]
    return photos


def chances(photos: list[Photo], shares: Mapping[str, float]) -> np.ndarray:
    """Of drawing each photo. The share of a source that is absent goes to the others, in proportion."""
    weights = np.array([SOURCES[photo.source].defect_weight if photo.is_defect.any() else 1.0 for photo in photos])
    sources = np.array([photo.source for photo in photos])
    for source in set(sources):
        weights[sources == source] *= shares[source] / weights[sources == source].sum()
    return weights / weights.sum()


def _photo(sample: Sample, source: str) -> Photo:
    labels = np.array([CLASS_NAMES.index(box.name) for box in sample.boxes], np.int64)
    boxes = np.reshape([box.edges for box in sample.boxes], (-1, 4))
    return Photo(sample.path, np.array([sample.width, sample.height], float), labels, boxes, source)
