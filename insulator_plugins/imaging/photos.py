"""Finding photos in a folder tree, and opening them the way up that a viewer shows them."""

import hashlib
import math
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from PIL import Image, ImageOps
from PIL.ExifTags import Base
from PIL.JpegImagePlugin import JpegImageFile
from PIL.TiffImagePlugin import TiffImageFile

from insulator_plugins.errors import InsulatorError
from insulator_plugins.files import list_files
from insulator_plugins.imaging import deep_pixels
from insulator_plugins.imaging.rectangles import Rect

JPEG_SUFFIXES = frozenset({".jfif", ".jpe", ".jpeg", ".jpg", ".mpo"})
PHOTO_SUFFIXES = JPEG_SUFFIXES | {".bmp", ".png", ".tif", ".tiff", ".webp"}
MAX_PIXELS = 160_000_000  # The largest aerial cameras take 150 megapixels.
MAX_BYTES = 8 * MAX_PIXELS  # Four channels of 16 bits.
MIN_SIDE = 10  # Ultralytics calls a smaller photo corrupt.
JPEG_START, JPEG_END = b"\xff\xd8", b"\xff\xd9"

_COARSE_SIZE = 1024  # The longer side at which a `Photo` is decoded first.
_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP")
_JPEG_FILLER = ((128, 128),) * 3  # The extrema of what libjpeg draws, without an error, once data runs out.


class PhotoError(InsulatorError):
    """A file that cannot be used as a photo."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"{path}: {cause}")
        self.cause = cause


class PhotoTooLarge(PhotoError):
    """Told by its header or its length, before it is read."""


def is_photo(path: Path) -> bool:
    return path.suffix.lower() in PHOTO_SUFFIXES


def list_photos(folder: Path) -> list[Path]:
    """Every photo under `folder`, sorted."""
    return [path for path in list_files(folder) if is_photo(path)]


def open_photo(path: Path, *, at_least: int | None = None) -> Image.Image:
    """The photo at `path`, upright and in RGB. See `PhotoFile.decode`."""
    return PhotoFile(path).decode(at_least=at_least)


class PhotoFile:
    """A photo's bytes, read once for its checksum, metadata and pixels. Every fault is a `PhotoError`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._reading(), path.open("rb") as file:
            width, height = self._read_header(file).size
            if width * height > MAX_PIXELS:
                raise PhotoTooLarge(path, f"has more than {MAX_PIXELS // 10**6} megapixels")
            if path.stat().st_size > MAX_BYTES:
                raise PhotoTooLarge(path, f"has more than {MAX_BYTES // 10**6:,} megabytes")
            if min(width, height) < MIN_SIDE:
                raise PhotoError(path, f"has a side shorter than {MIN_SIDE} pixels")
            file.seek(0)
            self.data = file.read()
            self.stored = self._read_header(BytesIO(self.data))  # Not turned: for its metadata.
            self.is_deep = deep_pixels.is_deep(self.stored)  # More than 8 bits a channel.

    def sha256(self) -> str:
        """As `files.sha256` gives, without reading the file again."""
        return hashlib.sha256(self.data).hexdigest()

    @contextmanager
    def _reading(self) -> Iterator[None]:
        """Turns Pillow's errors into `PhotoError`."""
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # MAX_PIXELS stands in for it.
                yield
        except InsulatorError:
            raise
        except (OSError, SyntaxError, TypeError, ValueError, struct.error) as error:
            reason = getattr(error, "strerror", None) or error  # Without the path, which reports must not hold.
            raise PhotoError(self.path, f"cannot be read as a photo ({reason})") from error

    @cached_property
    def orientation(self) -> int:
        """The EXIF tag. 1 is upright; from 5 on, width and height swap."""
        with self._reading():
            orientation = self.stored.getexif().get(Base.Orientation, 1)
        return int(orientation) if orientation in range(1, 9) else 1

    @property
    def size(self) -> tuple[int, int]:
        """The width and height of the upright photo."""
        width, height = self.stored.size
        if isinstance(self.stored, TiffImageFile):  # Some Pillow versions give its size already turned.
            width, height = self.stored.tag_v2[Base.ImageWidth], self.stored.tag_v2[Base.ImageLength]
        return (height, width) if self.orientation >= 5 else (width, height)

    def decode(self, *, at_least: int | None = None) -> Image.Image:
        """The pixels, upright and in 8-bit RGB. Of an MPO file, the main picture. Refuses a file that is cut short.

        With `at_least`, a JPEG is decoded faster, at a fraction of its size that keeps both sides that long.
        """
        with self._reading():
            # Pillow decodes a PNG in search of its EXIF data, so that work is used.
            photo = self.stored.copy() if self.stored.format == "PNG" else self._read_header(BytesIO(self.data))
            draft = photo.draft("RGB", (at_least, at_least)) if at_least else None
            photo.load()
            if isinstance(photo, JpegImageFile) and (self._lacks_end_marker(photo) or _ends_in_filler(photo)):
                raise PhotoError(self.path, "is cut short")
            if draft and draft[1] != (0, 0, *photo.size):
                # The decoder rounds the size up. Left in, that padding would shift a photo against its flipped copy.
                photo = photo.resize(photo.size, Image.Resampling.BILINEAR, draft[1])
            ImageOps.exif_transpose(photo, in_place=True)
            if self.is_deep:
                photo = deep_pixels.in_8_bits(photo)
            return photo if photo.mode == "RGB" else photo.convert("RGB")

    def _read_header(self, file: BinaryIO) -> Image.Image:
        """Not `Image.open`: Ultralytics replaces it with one that runs pip when it meets a damaged file."""
        Image.init()
        signature = file.read(16)
        file.seek(0)
        for name in _FORMATS:
            read, accepts = Image.OPEN[name]
            if accepts and accepts(signature):
                return read(file, "")
        raise PhotoError(self.path, "is not a JPEG, PNG, BMP, TIFF or WebP photo")

    def _lacks_end_marker(self, photo: JpegImageFile) -> bool:
        """An interrupted copy can have its full length, with zeros that decode without an error."""
        metadata = sum(4 + len(content) for _, content in photo.applist)  # A thumbnail has a marker of its own.
        return self.data.find(JPEG_END, 2 + metadata) < 0


class Photo:
    """A photo's pixels, decoded no finer than their use needs, since decoding takes as long as a small model.

    All positions are in pixels of the upright photo at full size.
    """

    def __init__(self, file: PhotoFile) -> None:
        self.file = file
        self.area = Rect(0, 0, *file.size)
        self._coarse = file.decode(at_least=math.ceil(min(file.size) * _COARSE_SIZE / max(file.size)))

    def part(self, area: Rect, size: int) -> Image.Image:
        """An area with a longer side from `size` to twice that, or at full resolution if that is less."""
        is_fine_enough = area.length * self._coarse.width >= size * self.area.width
        source = self._coarse if is_fine_enough else self._full
        area = area.scaled(source.width / self.area.width) & Rect(0, 0, *source.size)
        return source.reduce(max(area.length // size, 1), area)

    @cached_property
    def _full(self) -> Image.Image:
        return self._coarse if self._coarse.width == self.area.width else self.file.decode()


def shrunk(picture: Image.Image, longest: int) -> Image.Image:
    """With no side above `longest`. Pillow's `thumbnail` can leave a very thin picture no row at all."""
    scale = min(longest / max(picture.size), 1)
    width, height = (max(round(side * scale), 1) for side in picture.size)
    return picture.resize((width, height), reducing_gap=2)


def _ends_in_filler(photo: Image.Image) -> bool:
    """Recovery tools close a cut JPEG with an end marker, and its missing rows then decode as flat grey."""
    first, last = (photo.crop((0, y, photo.width, y + 1)).convert("RGB").getextrema() for y in (0, photo.height - 1))
    return last == _JPEG_FILLER != first
