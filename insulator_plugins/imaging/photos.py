"""Finding photos in a folder tree, and opening them the way up that a viewer shows them."""

import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from PIL import ExifTags, Image, ImageOps

from insulator_plugins.errors import InsulatorError
from insulator_plugins.files import list_files

PHOTO_SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".mpo", ".png", ".tif", ".tiff", ".webp"})
MAX_PIXELS = 160_000_000  # The largest aerial cameras take 150 megapixels.
MIN_SIDE = 10  # Ultralytics calls a smaller photo corrupt.
JPEG_START, JPEG_END = b"\xff\xd8", b"\xff\xd9"

_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP")


class PhotoError(InsulatorError):
    """A file that cannot be used as a photo."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"{path}: {cause}")
        self.cause = cause


class PhotoTooLarge(PhotoError):
    def __init__(self, path: Path) -> None:
        super().__init__(path, f"has more than {MAX_PIXELS // 10**6} megapixels")


def is_photo(path: Path) -> bool:
    return path.suffix.lower() in PHOTO_SUFFIXES


def list_photos(folder: Path) -> list[Path]:
    """Every photo under `folder`, sorted."""
    return [path for path in list_files(folder) if is_photo(path)]


@contextmanager
def open_stored(path: Path) -> Iterator[Image.Image]:
    """The photo as it is stored, not yet decoded or turned: for its size and metadata.

    Pillow decodes lazily, so its errors inside the `with` block also become `PhotoError`.
    """
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # MAX_PIXELS stands in for it.
            with path.open("rb") as file, _read_header(file, path) as photo:
                if photo.width * photo.height > MAX_PIXELS:
                    raise PhotoTooLarge(path)
                yield photo
    except InsulatorError:
        raise
    except (OSError, SyntaxError, TypeError, ValueError, struct.error) as error:
        reason = getattr(error, "strerror", None) or error  # Without the path, which reports must not hold.
        raise PhotoError(path, f"cannot be read as a photo ({reason})") from error


def _read_header(file: BinaryIO, path: Path) -> Image.Image:
    """Not `Image.open`: Ultralytics replaces it with one that runs pip when it meets a damaged file."""
    Image.init()
    signature = file.read(16)
    file.seek(0)
    for name in _FORMATS:
        read, accepts = Image.OPEN[name]
        if accepts and accepts(signature):
            return read(file, "")
    raise PhotoError(path, "is not a JPEG, PNG, BMP, TIFF or WebP photo")


def check_sides(path: Path, size: tuple[int, int]) -> None:
    if min(size) < MIN_SIDE:
        raise PhotoError(path, f"has a side shorter than {MIN_SIDE} pixels")


def orientation_of(photo: Image.Image) -> int:
    """The EXIF tag of a photo from `open_stored`. 1 is upright; from 5 on, width and height swap."""
    orientation = photo.getexif().get(ExifTags.Base.Orientation, 1)
    return int(orientation) if orientation in range(1, 9) else 1


def decode_upright(photo: Image.Image, *, at_least: int | None = None) -> Image.Image:
    """The pixels of a photo from `open_stored`, upright and in 8-bit RGB. Of an MPO file, the main picture.

    With `at_least`, a JPEG is decoded faster, at a fraction of its size that keeps both sides that long.
    """
    if at_least and (draft := photo.draft("RGB", (at_least, at_least))):
        # The decoder rounds the size up. Left in, that padding would shift a photo against its flipped copy.
        _, extent = draft
        photo = photo.resize(photo.size, Image.Resampling.BILINEAR, extent)
    upright = ImageOps.exif_transpose(photo)
    if upright.mode.startswith("I"):  # Pillow would clip 16-bit grey to white; OpenCV scales it.
        upright = upright.convert("I").point(lambda value: value * (1 / 256))
    return upright if upright.mode == "RGB" else upright.convert("RGB")


def open_photo(path: Path, *, at_least: int | None = None) -> Image.Image:
    """The photo at `path`, upright and in RGB. See `decode_upright`."""
    with open_stored(path) as photo:
        return decode_upright(photo, at_least=at_least)
