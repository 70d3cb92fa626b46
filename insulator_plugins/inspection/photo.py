"""A photo that is decoded no finer than its use needs, since decoding takes as long as a small model."""

import math
from functools import cached_property

from PIL import Image, ImageDraw

from insulator_plugins.imaging.photos import PhotoFile
from insulator_plugins.imaging.rectangles import Rect

_PREVIEW_SIZE, _CROP_SIZE = 1024, 256  # See `Photo.part`.
_CROP_OUTLINE = "#ffd60a"


class Photo:
    """All positions are in pixels of the upright photo at full size."""

    def __init__(self, file: PhotoFile) -> None:
        self.file = file
        self.area = Rect(0, 0, *file.size)
        self._coarse = file.decode(at_least=math.ceil(min(file.size) * _PREVIEW_SIZE / max(file.size)))

    def part(self, area: Rect, size: int) -> Image.Image:
        """An area with a longer side from `size` to twice that, or at full resolution if that is less."""
        is_fine_enough = area.length * self._coarse.width >= size * self.area.width
        source = self._coarse if is_fine_enough else self._full
        area = area.scaled(source.width / self.area.width) & Rect(0, 0, *source.size)
        return source.reduce(max(area.length // size, 1), area)

    def preview(self) -> Image.Image:
        return self.part(self.area, _PREVIEW_SIZE)

    def crop(self, box: Rect) -> Image.Image:
        """A box, outlined, with enough around it to judge it by."""
        side = max(2 * box.length, _CROP_SIZE)
        area = box.framed(side, side, within=self.area)
        left, top = area[:2]
        picture = self.part(area, _CROP_SIZE)
        outline = Rect(box.x1 - left, box.y1 - top, box.x2 - left, box.y2 - top)
        ImageDraw.Draw(picture).rectangle(outline.scaled(picture.width / area.width), outline=_CROP_OUTLINE, width=2)
        return picture

    @cached_property
    def _full(self) -> Image.Image:
        return self._coarse if self._coarse.width == self.area.width else self.file.decode()
