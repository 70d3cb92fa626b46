"""A camera's position, from EXIF or else from XMP. No hemisphere is ever guessed."""

import math
import re
from typing import Any, NamedTuple

from PIL.ExifTags import GPS, Base

Tags = dict[int, Any]

_AXES = (  # The name, EXIF's tags, the letters for plus and minus, and the limit.
    ("latitude", GPS.GPSLatitude, GPS.GPSLatitudeRef, "NS", 90),
    ("longitude", GPS.GPSLongitude, GPS.GPSLongitudeRef, "EW", 180),
)
_XMP_ANGLE = re.compile(r"(\d+(?:,\d+){0,2}(?:\.\d+)?) *([NSEW])")  # "47,7.4074N" or "47,7,24N"


class UnreadablePosition(ValueError):
    """The photo holds a position that cannot be used. The message says why."""


def number(value: Any) -> float | None:
    """A tag's value, if it is a finite number. XMP writes fractions as text."""
    try:
        top, _, bottom = value.partition("/") if isinstance(value, str) else (value, "", "")
        result = float(top) / float(bottom or 1)
    except (TypeError, ValueError, ZeroDivisionError):
        return None
    return result if math.isfinite(result) else None


def text(value: Any) -> str:
    return (value.decode("latin-1") if isinstance(value, bytes) else str(value or "")).strip("\0 ")


class Position(NamedTuple):
    latitude: float
    longitude: float
    altitude: float | None  # Metres.
    altitude_above: str | None


def read_position(tags: Tags, gps: Tags, xmp: dict[str, str]) -> Position | None:
    """None if the photo has no position."""
    # Some of DJI's cameras call every fix void, and write 0, 0 when there is none. Others repeat their last fix.
    is_void = text(gps.get(GPS.GPSStatus) or xmp.get("gpsstatus")).upper() in ("V", "INVALID")
    if is_void and not text(tags.get(Base.Make)).upper().startswith(("DJI", "HASSELBLAD")):
        raise UnreadablePosition("the camera marked its GPS fix as void")
    in_exif = [(gps.get(tag), text(gps.get(letter_tag)).upper()[:1]) for _, tag, letter_tag, _, _ in _AXES]
    exif_altitude = number(gps.get(GPS.GPSAltitude)), gps.get(GPS.GPSAltitudeRef)
    xmp_altitude = number(xmp.get("absolutealtitude", xmp.get("gpsaltitude"))), xmp.get("gpsaltituderef")
    sources = (  # Where EXIF's position is void, an altitude of 0 beside it is too.
        (in_exif, (exif_altitude, xmp_altitude)),
        (_xmp_angles(xmp), (xmp_altitude, (exif_altitude[0] or None, exif_altitude[1]))),
    )
    problems = []
    for angles, altitudes in sources:
        if any(parts is not None for parts, _ in angles):
            metres, reference = next((altitude for altitude in altitudes if altitude[0] is not None), (None, None))
            try:
                return Position(*_position(angles), *_altitude(metres, reference, tags, xmp))
            except UnreadablePosition as problem:
                problems.append(problem)
    if problems:
        raise problems[0]
    return None


def _xmp_angles(xmp: dict[str, str]) -> list[tuple[Any, str]]:
    """In EXIF's form. DJI writes signed degrees, and on some cameras misspells the longitude."""
    latitude = xmp.get("gpslatitude", xmp.get("latitude"))
    longitude = xmp.get("gpslongitude", xmp.get("gpslongtitude", xmp.get("longitude")))
    angles: list[tuple[Any, str]] = []
    for angle, letters in ((latitude, "NS"), (longitude, "EW")):
        if match := _XMP_ANGLE.fullmatch(angle or ""):
            angles.append((tuple(match[1].split(",")), match[2]))
        else:
            angles.append((angle and angle.lstrip("+-"), letters[(angle or "").startswith("-")]))
    return angles


def _position(angles: list[tuple[Any, str]]) -> tuple[float, float]:
    sizes = [_degrees(parts) for parts, _ in angles]
    if sizes == [0, 0]:
        raise UnreadablePosition("the camera had no GPS fix, and wrote 0, 0")
    position = []
    for size, (_, letter), (name, _, _, letters, limit) in zip(sizes, angles, _AXES, strict=True):
        if size is None or not 0 <= size <= limit:
            raise UnreadablePosition(f"its GPS {name} is not an angle from 0 to {limit}")
        if letter not in tuple(letters):
            raise UnreadablePosition(f"its GPS {name} does not say the hemisphere, {letters[0]} or {letters[1]}")
        position.append(round(size if letter == letters[0] else -size, 7))
    return position[0], position[1]


def _degrees(parts: Any) -> float | None:
    """From degrees alone, or with minutes and seconds."""
    numbers = [number(part) for part in (parts if isinstance(parts, tuple) else (parts,))]
    valid = [part / 60**place for place, part in enumerate(numbers) if part is not None]
    return sum(valid) if 1 <= len(valid) == len(numbers) <= 3 else None


def _altitude(metres: float | None, reference: Any, tags: Tags, xmp: dict[str, str]) -> tuple[float | None, str | None]:
    """Metres, and what the camera says they are above."""
    if metres is None:
        return None, None
    reference = number(next(iter(reference), None) if isinstance(reference, bytes) else reference)
    above = None
    if xmp.get("altitudetype") == "RtkAlt":
        above = "ellipsoid"
    elif reference in (0, 1, 2, 3):  # EXIF 3.0 gave 0 and 1 to the ellipsoid, and 2 and 3 to the sea.
        above = "ellipsoid" if reference in (0, 1) and text(tags.get(Base.ExifVersion)) >= "0300" else "sea_level"
    return round(-abs(metres) if reference in (1, 3) else metres, 2), above
