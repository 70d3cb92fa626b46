"""What follows the first four numbers of a YOLO row: more corners, key points, or a score and a track."""

from contextlib import suppress

from insulator_plugins.datasets.reading.formats.labels import number

_BOX = 4
_SLACK = 0.02  # Of the photo's side: a key point may lie just outside its box, and a box outside the photo.
_MANY = 5


class Columns:
    """Judged from all the rows of a folder, without their class numbers, and from any declared `kpt_shape`."""

    def __init__(self, rows: list[list[str]], keypoint_columns: set[int]) -> None:
        self._keypoint_columns = keypoint_columns
        long_rows, values = [], []
        for row in rows:
            if len(row) > _BOX + 1:
                with suppress(ValueError):  # It is reported when its turn comes.
                    values.append([number(cell) for cell in row])
                    long_rows.append(row)
        have_one_length = len({len(row) for row in values}) == 1
        self._has_keypoints = have_one_length and _have_visibilities(values)
        self._has_track = any(_are_tracks([row[column] for row in long_rows], values) for column in (-1, -2))
        self._may_be_boxes = have_one_length and (
            _fit_keypoints(values, 2) or _fit_keypoints(values, 3) or _are_all_triangles(values)
        )

    def split(self, values: list[float]) -> tuple[list[float], str]:
        """The box or polygon of a row, and what the rest of it is."""
        extra = len(values) - _BOX
        if extra <= 0:
            return values, ""
        if extra == 1:
            return values[:_BOX], "the sixth column (a score or a track) is"
        if self._has_keypoints or any(0 <= extra - columns <= 2 for columns in self._keypoint_columns):
            return values[:_BOX], "key points are"
        ends_in_track = values[-1].is_integer() and values[-1] > 1 >= max(values[:-1])
        if self._has_track or ends_in_track:
            return values[: -1 if extra % 2 else -2], "the last columns (a score and a track) are"
        if self._keypoint_columns:
            raise ValueError(f"has {extra} numbers after its box, which does not fit `kpt_shape`")
        if self._may_be_boxes:
            raise ValueError(
                "looks like a box with more columns, not a polygon; state `kpt_shape` in a dataset YAML if they are "
                "key points, or else remove them"
            )
        return values, ""


def _are_tracks(cells: list[str], rows: list[list[float]]) -> bool:
    """A corner on the photo's edge is a whole number too, but not in every row, and is mostly written as 1.0."""
    if not all(float(cell).is_integer() for cell in cells):
        return False
    return any(cell.isdecimal() or float(cell) > 1 for cell in cells) or all(map(_is_box_and_two, rows))


def _is_box_and_two(row: list[float]) -> bool:
    return len(row) == _BOX + 2 and all(abs(row[axis] - 0.5) + row[axis + 2] / 2 <= 0.5 + _SLACK for axis in (0, 1))


def _are_all_triangles(rows: list[list[float]]) -> bool:
    """Nobody outlines many objects, and each with three corners."""
    return len(set(map(tuple, rows))) >= _MANY and all(map(_is_box_and_two, rows))


def _have_visibilities(rows: list[list[float]]) -> bool:
    """Each key point is x, y, and then 0, 1 or 2."""
    is_triples = (len(rows[0]) - _BOX) % 3 == 0
    return is_triples and all(set(row[_BOX + 2 :: 3]) <= {0, 1, 2} and max(row[:_BOX]) < 2 for row in rows)


def _fit_keypoints(rows: list[list[float]], step: int) -> bool:
    """Key points lie in their box. So do the corners of a small polygon, but then its second corner does too."""

    def is_inside(row: list[float], x: float, y: float) -> bool:
        return abs(x - row[0]) <= row[2] / 2 + _SLACK and abs(y - row[1]) <= row[3] / 2 + _SLACK

    if (len(rows[0]) - _BOX) % step:
        return False
    points = ((row, row[start], row[start + 1]) for row in rows for start in range(_BOX, len(row), step))
    are_inside = all(is_inside(row, x, y) for row, x, y in points if x > 0 or y > 0)  # Zeros: not labelled.
    return are_inside and 2 * sum(not is_inside(row, row[2], row[3]) for row in rows) > len(rows)
