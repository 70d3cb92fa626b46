"""Which parts of a photo are searched again, around its strings, and at which sizes."""

from collections.abc import Sequence

from insulator_plugins.imaging.rectangles import Rect

# A photo is enlarged by no more than this. That adds no detail, but gives a small defect more of the network's cells.
ENLARGEMENT = 1.5
MAX_CLOSE_LOOKS = 32

_MARGIN = 0.12  # Of a string's length. Where its last disc is gone, the string's box stops short of the defect.
_ASPECTS = (0.4, 0.6, 1)  # Few shapes and sizes, so that looks can share batches.
_SIZES = (0.5, 0.75, 1)  # Of the model's own.
_WORTHWHILE_GAIN = 1.3  # In scale, over a look that is taken anyway.


def first_look_size(photo: Rect, input_size: int) -> int:
    """The longer side at which the whole photo is searched for strings."""
    return max(round(ENLARGEMENT * min(input_size, photo.length)), input_size)


def close_look_sizes(input_size: int) -> list[int]:
    return [round(share * input_size) for share in _SIZES]


def size_for(area: Rect, sizes: Sequence[int]) -> int:
    return max((size for size in sizes if size <= ENLARGEMENT * area.length), default=min(sizes))


def close_look_areas(
    strings: Sequence[Rect],
    photo: Rect,
    sizes: Sequence[int] = tuple(close_look_sizes(640)),
    scale_so_far: float | None = None,
) -> list[Rect]:
    """An area for each string that would look larger in one. Give the surest strings first.

    `scale_so_far` is the network's pixels for each of the photo's. By default, the first look's.
    """
    scale_so_far = scale_so_far or first_look_size(photo, max(sizes)) / photo.length
    scales: dict[Rect, float] = {}
    for string in strings:
        with_margin = string.grown(round(_MARGIN * string.length))
        area = _in_usual_shape(with_margin, round(min(sizes) / ENLARGEMENT), photo)
        scale = size_for(area, sizes) / area.length
        others = (scales[other] for other in scales if (with_margin & photo).share_inside(other) == 1)
        if scale >= _WORTHWHILE_GAIN * max(others, default=scale_so_far):
            scales[area] = scale
    return list(scales)[:MAX_CLOSE_LOOKS]


def widened(area: Rect, photo: Rect) -> Rect:
    """For the second look at an area. A real defect is marked in another frame too, and many false ones are not."""
    return area.framed(round(ENLARGEMENT * area.width), round(ENLARGEMENT * area.height), within=photo)


def _in_usual_shape(area: Rect, shortest: int, photo: Rect) -> Rect:
    length = max(area.length, shortest)
    breadth = next(side for aspect in _ASPECTS if (side := round(aspect * length)) >= min(area.width, area.height))
    return area.framed(*((length, breadth) if area.width >= area.height else (breadth, length)), within=photo)
