"""Where and when a photo was taken. This is the camera's position: a defect is some metres from it."""

import math
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from PIL.ExifTags import GPS, IFD, Base

from insulator_plugins.imaging.photos import PhotoError, open_stored


@dataclass(frozen=True)
class Camera:
    latitude: float | None = None
    longitude: float | None = None
    altitude: float | None = None  # Metres above sea level, as the camera recorded it.
    time: str | None = None  # ISO 8601, by the camera's clock.


def read_camera(path: Path) -> Camera:
    """What the EXIF data says. Even a cut photo has it, and it tells where to fly again."""
    try:
        with open_stored(path) as stored:
            exif = stored.getexif()
            gps, details = exif.get_ifd(IFD.GPSInfo), exif.get_ifd(IFD.Exif)
    except PhotoError:
        return Camera()
    latitude = _degrees(gps.get(GPS.GPSLatitude), gps.get(GPS.GPSLatitudeRef), {"N": 1, "S": -1}, 90)
    longitude = _degrees(gps.get(GPS.GPSLongitude), gps.get(GPS.GPSLongitudeRef), {"E": 1, "W": -1}, 180)
    if latitude is None or longitude is None or latitude == longitude == 0:  # Zeros stand for "no fix".
        return Camera(time=_time(details))
    return Camera(latitude, longitude, _altitude(gps), _time(details))


def _degrees(parts: Any, hemisphere: Any, signs: dict[str, int], limit: int) -> float | None:
    try:
        degrees, minutes, seconds = map(float, parts)
        sign = signs[hemisphere.strip("\0 ").upper()]
    except (AttributeError, KeyError, TypeError, ValueError):
        return None
    angle = degrees + minutes / 60 + seconds / 3600
    return round(sign * angle, 7) if 0 <= angle <= limit else None


def _altitude(gps: dict[int, Any]) -> float | None:
    try:
        metres = float(gps[GPS.GPSAltitude])
    except (KeyError, TypeError, ValueError):
        return None
    is_below_sea = gps.get(GPS.GPSAltitudeRef) in (1, b"\x01")
    return round(-abs(metres) if is_below_sea else metres, 2) if math.isfinite(metres) else None


def _time(details: dict[int, Any]) -> str | None:
    clock, zone = (str(details.get(tag, "")).strip("\0 :") for tag in (Base.DateTimeOriginal, Base.OffsetTimeOriginal))
    try:
        return datetime.strptime(clock + zone, "%Y:%m:%d %H:%M:%S" + ("%z" if zone else "")).isoformat()
    except ValueError:
        return None
