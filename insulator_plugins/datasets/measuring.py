"""What a photo's own file tells: its size, its rotation and its look."""

from pathlib import Path

from insulator_plugins.datasets.copies import FINGERPRINT_SOURCE_SIDE, fingerprint
from insulator_plugins.datasets.samples import Sample
from insulator_plugins.imaging.photos import check_sides, decode_upright, open_stored, orientation_of


def measure_photo(path: Path) -> Sample:
    """A sample with no boxes yet. The whole photo is decoded, so that damage is found now and not in training."""
    with open_stored(path) as stored:
        width, height = stored.size
        orientation = orientation_of(stored)
        preview = decode_upright(stored, at_least=FINGERPRINT_SOURCE_SIDE)
        if stored.format == "TIFF":  # Some Pillow versions give a TIFF's size already turned.
            width, height = preview.size
        elif orientation >= 5:
            width, height = height, width
    check_sides(path, (width, height))
    return Sample(path, width, height, orientation, fingerprint=fingerprint(preview))
