"""Photos with more than 8 bits a channel, which often fill little of their range: 12-bit sensors, or temperatures."""

import numpy as np
from PIL import Image
from PIL.ExifTags import Base
from PIL.PngImagePlugin import PngImageFile
from PIL.TiffImagePlugin import TiffImageFile

_FULL_RANGE = 2**16
_OUTLIERS = 0.1  # Per cent at each end, such as hot pixels.
_FEWEST_COLOUR_LEVELS = 64


def is_deep(stored: Image.Image) -> bool:
    """Ask before the pixels are decoded: Pillow then forgets a PNG's depth."""
    if isinstance(stored, TiffImageFile):
        return max(stored.tag_v2.get(Base.BitsPerSample, (1,))) > 8
    return isinstance(stored, PngImageFile) and any(";16" in str(tile[3]) for tile in stored.tile)


def in_8_bits(photo: Image.Image) -> Image.Image:
    """Grey keeps its tones if it spans half of 16 bits or more, and is otherwise stretched from black to white."""
    if len(photo.getbands()) > 1:  # Of deep colour, Pillow has kept the top 8 bits alone.
        if np.ptp(np.asarray(photo.convert("RGB"))) < _FEWEST_COLOUR_LEVELS:
            raise ValueError("its 16-bit colours fill too little of their range; save it with 8 bits")
        return photo
    values = np.asarray(photo, np.float32)
    low, high = _span(values[np.isfinite(values)])
    keeps_tones = photo.mode != "F" and 0 <= low <= high < _FULL_RANGE and high - low >= _FULL_RANGE / 2
    if keeps_tones or low == high:
        low, high = 0, _FULL_RANGE
    levels = (np.nan_to_num(values, nan=low).clip(low, high) - low) * (256 / (high - low))
    return Image.fromarray(levels.clip(0, 255).astype(np.uint8))


def _span(values: np.ndarray) -> tuple[float, float]:
    if not values.size:
        return 0, 0
    lowest, highest = values.min(), values.max()
    inner = values[(lowest < values) & (values < highest)]  # The extremes may stand for "no data" over a wide area.
    low, high = np.percentile(inner, (_OUTLIERS, 100 - _OUTLIERS)) if inner.size else (0, 0)
    return (float(low), float(high)) if low < high else (float(lowest), float(highest))
