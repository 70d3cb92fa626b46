"""What a photo's own file tells: its size, its rotation, its look, and where it was taken."""

import hashlib
from pathlib import Path

from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from insulator_plugins.datasets.copies import FINGERPRINT_SOURCE_SIDE, fingerprint
from insulator_plugins.datasets.samples import Sample
from insulator_plugins.imaging.camera import read_camera
from insulator_plugins.imaging.photos import JPEG_END, PhotoFile

_JPEG_SCAN = b"\xff\xda"


def measure_photo(path: Path) -> Sample:
    """A sample with no boxes yet. The whole photo is decoded, so that damage is found now and not in training."""
    file = PhotoFile(path)
    picture = file.decode(at_least=FINGERPRINT_SOURCE_SIDE)
    return Sample(
        path,
        *file.size,
        file.orientation,
        fingerprint=fingerprint(picture),
        checksum=file.sha256(),
        pixel_checksum=_pixel_checksum(file, picture),
        camera=read_camera(file.stored),
        is_deep=file.is_deep,
    )


def _pixel_checksum(file: PhotoFile, picture: Image.Image) -> str:
    """JPEG decoders round differently, so a JPEG's compressed pixels are taken. Others decode exactly."""
    if not isinstance(file.stored, JpegImageFile):
        return hashlib.sha256(str(picture.histogram()).encode()).hexdigest()  # The same at any EXIF rotation.
    metadata = sum(4 + len(content) for _, content in file.stored.applist)
    start = file.data.find(_JPEG_SCAN, 2 + metadata)  # Past the thumbnail, which has markers of its own.
    return hashlib.sha256(file.data[start : file.data.find(JPEG_END, start)]).hexdigest()
