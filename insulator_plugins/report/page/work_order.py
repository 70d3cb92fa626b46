"""What the work order's template shows of each repair: where to climb, and a picture that points at the disc."""

import math
from typing import NamedTuple

import numpy as np

from insulator_plugins.files import Json
from insulator_plugins.imaging.earth import compass_point
from insulator_plugins.imaging.rectangles import Rect
from insulator_plugins.inference.results import Detection, PhotoResult
from insulator_plugins.report.pictures import string_area, string_picture
from insulator_plugins.report.repairs import Repair
from insulator_plugins.report.report import Report, damaged_strings
from insulator_plugins.report.tables import repair_row
from insulator_plugins.report.towers import place_of

Point = tuple[float, float]


class Figure(NamedTuple):
    """All in the photo's pixels. The marks stand beside the string, so that they hide nothing."""

    photo: PhotoResult
    area: Rect
    picture: str | None  # Of that area at full resolution. Without it, the preview is enlarged.
    arrow: tuple[Point, Point]  # Its tail, and its tip at the defect.
    first_disc: tuple[Point, Point] | None  # The same for the end that the count starts from.


class Entry(NamedTuple):
    repair: Repair
    row: Json
    figure: Figure
    seen_from: str | None


class DamagedString(NamedTuple):
    number: int  # At its tower, as in repairs.csv.
    defects: int  # With those in the other list.
    entries: list[Entry]


def strings_by_tower(report: Report, verdict: str) -> dict[str, list[DamagedString]]:
    """The strings of each tower that has repairs with this verdict."""
    towers: dict[str, list[DamagedString]] = {}
    for tower, strings in damaged_strings(report).items():
        for number, repairs in enumerate(strings, 1):
            if entries := [_entry(report, repair) for repair in repairs if repair.verdict == verdict]:
                towers.setdefault(tower, []).append(DamagedString(number, len(repairs), entries))
    return towers


def _entry(report: Report, repair: Repair) -> Entry:
    return Entry(repair, repair_row(repair), _figure(report, repair), _seen_from(repair))


def _figure(report: Report, repair: Repair) -> Figure:
    best = repair.views[0]
    photo = report.photos[best.photo]
    whole = Rect(0, 0, photo.width or best.box.x2, photo.height or best.box.y2)
    # Of a box that lies on no string of the model's, the surroundings are shown.
    strings = dict(enumerate(photo.insulators, 1))
    string = strings.get(best.insulator or 0) or Detection("", 0, best.box.grown(2 * best.box.length))
    area = string_area(string, whole)
    picture = photo.preview and string_picture(photo.preview, area)

    x1, y1, x2, y2 = string.axis or ((0, 0, 1, 0) if string.box.width >= string.box.height else (0, 0, 0, 1))
    slope = math.atan2(y2 - y1, x2 - x1)
    across = np.array([math.sin(slope), -math.cos(slope)])
    centre = _centre(best.box)
    if across @ (_centre(area) - centre) < -area.length / 20:  # At the photo's edge, only the other side has room.
        across = -across
    clearance = np.abs(across) @ (best.box.width, best.box.height) / 2 + area.length / 50

    def pointing_at(target: np.ndarray, side: np.ndarray, length: float) -> tuple[Point, Point]:
        (x, y), (tip_x, tip_y) = (np.round(target + side * gap, 1).tolist() for gap in (clearance + length, clearance))
        return (x, y), (tip_x, tip_y)

    first_disc = None
    if repair.is_counted and string.axis:
        is_crowded = math.dist(centre, (x1, y1)) < area.length / 10
        first_disc = pointing_at(np.array([x1, y1]), -across if is_crowded else across, area.length / 18)
    arrow = pointing_at(centre, across, area.length / 10)
    return Figure(photo, area, picture if report.folder.picture(picture) else None, arrow, first_disc)


def _centre(box: Rect) -> np.ndarray:
    return np.array([box.x1 + box.x2, box.y1 + box.y2]) / 2


def _seen_from(repair: Repair) -> str | None:
    camera, location = repair.camera, repair.location
    if location and (place := place_of(camera)) and camera.altitude is not None:
        east, north = location.place.offset_to(place)
        above = camera.altitude - location.altitude
        level = f"{abs(above):.0f} m {'higher' if above > 0 else 'lower'}" if abs(above) >= 1 else "level with it"
        return f"the {compass_point(east, north)}: {math.hypot(east, north):.0f} m off, and {level}"
    if camera.heading is None:
        return None
    heading = math.radians(camera.heading)
    return f"the {compass_point(-math.sin(heading), -math.cos(heading))}"
