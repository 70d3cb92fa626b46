"""What a photo's own file tells: its size, its rotation and its look."""

from pathlib import Path

from insulator_plugins.datasets.copies import FINGERPRINT_SOURCE_SIDE, fingerprint
from insulator_plugins.datasets.samples import Sample
from insulator_plugins.imaging.photos import PhotoFile


def measure_photo(path: Path) -> Sample:
    """A sample with no boxes yet. The whole photo is decoded, so that damage is found now and not in training."""
    file = PhotoFile(path)
    preview = file.decode(at_least=FINGERPRINT_SOURCE_SIDE)
    return Sample(path, *file.size, file.orientation, fingerprint=fingerprint(preview))
