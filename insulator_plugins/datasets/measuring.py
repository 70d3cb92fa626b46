"""What a photo's own file tells: its size, its rotation, its look, and where it was taken."""

from pathlib import Path

from insulator_plugins.datasets.copies import FINGERPRINT_SOURCE_SIDE, fingerprint
from insulator_plugins.datasets.samples import Sample
from insulator_plugins.imaging.camera import read_camera
from insulator_plugins.imaging.photos import PhotoFile


def measure_photo(path: Path) -> Sample:
    """A sample with no boxes yet. The whole photo is decoded, so that damage is found now and not in training."""
    file = PhotoFile(path)
    return Sample(
        path,
        *file.size,
        file.orientation,
        fingerprint=fingerprint(file.decode(at_least=FINGERPRINT_SOURCE_SIDE)),
        checksum=file.sha256(),
        camera=read_camera(file.stored),
        is_deep=file.is_deep,
    )
