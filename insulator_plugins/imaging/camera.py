"""Where and when a photo was taken, and where the camera looked. A defect is some metres from that position."""

import math
import re
import struct
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime

from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from insulator_plugins.imaging.gps import Tags, UnreadablePosition, number, read_position, text
from insulator_plugins.imaging.xmp import read_xmp

_CLOCK = re.compile(r"(\d{4})\D(\d\d?)\D(\d\d?)\D+(\d\d?)\D(\d\d?)(?:[:.-](\d\d?))?(?:\.\d+)? *(.*)")
_GIMBAL_PLAY = 5  # Degrees that a gimbal strays from the drone's nose when it only steadies the picture.
# DJI's small drones, whose lens looks where the nose does. The Inspire's cameras have such names too, but can pan.
_FIXED_GIMBAL = re.compile(r"FC(?!350|550|65|4280)|$")
_THERMAL_SOURCE = re.compile("infrared|thermal|lwir", re.IGNORECASE)
_THERMAL_NAME = re.compile(r"DJI_.*_(T|THRM|R)(_.*)?\.\w+|IRX_\d+\.\w+")  # As DJI and Autel name them.
_LARGEST_THERMAL = 1280  # Pixels.


@dataclass(frozen=True)
class Camera:
    latitude: float | None = None
    longitude: float | None = None
    altitude: float | None = None  # Metres, as the camera recorded it.
    time: str | None = None  # ISO 8601, by the camera's clock.
    altitude_above: str | None = None  # "sea_level" or "ellipsoid", if the camera says.
    heading: float | None = None  # Of the lens: degrees clockwise from north.
    pitch: float | None = None  # Degrees above the horizon: -90 is straight down.
    roll: float | None = None  # Degrees clockwise, seen from behind.
    focal_length: float | None = None  # Millimetres, as on 35 mm film.
    position_problem: str | None = None  # Why a position that the photo holds is not given.
    above_takeoff: float | None = None  # Metres.


def read_camera(photo: Image.Image) -> Camera:
    """From a photo as it is stored, before it is scaled or turned. Even a cut one tells where to fly again."""
    try:
        exif = photo.getexif()
        gps, tags, xmp = exif.get_ifd(IFD.GPSInfo), {**exif, **exif.get_ifd(IFD.Exif)}, read_xmp(photo)
    except (OSError, SyntaxError, TypeError, ValueError, struct.error):
        return Camera(position_problem="its metadata cannot be read")
    camera = Camera(time=_time(tags, gps, xmp), focal_length=_focal_length(tags, photo.size))
    if tags.get(Base.Orientation) not in range(2, 9):  # Makers differ on whether their angles include the turn.
        heading, pitch, roll = _angles(tags, gps, xmp)
        camera = replace(camera, heading=None if heading is None else round(heading % 360, 2), pitch=pitch, roll=roll)
    try:
        position = read_position(tags, gps, xmp)
    except UnreadablePosition as problem:
        return replace(camera, position_problem=str(problem))
    if position is None:
        return camera
    return replace(camera, **position._asdict(), above_takeoff=number(xmp.get("relativealtitude")))


def is_thermal(photo: Image.Image, file_name: str) -> bool:
    """By what its camera recorded. Older ones say so only in the name that they give the file."""
    xmp = read_xmp(photo)
    if source := " ".join(xmp[name] for name in ("imagesource", "camerasource", "bandname") if name in xmp):
        return bool(_THERMAL_SOURCE.search(source))
    is_radiometric = any(segment.startswith(b"FLIR\0") for _, segment in getattr(photo, "applist", ()))
    return is_radiometric or (max(photo.size) <= _LARGEST_THERMAL and bool(_THERMAL_NAME.fullmatch(file_name)))


def _angles(tags: Tags, gps: Tags, xmp: dict[str, str]) -> Sequence[float | None]:
    """The lens's heading, pitch and roll."""
    for spelling in ("cameraorientationned.{}", "camera{}degree"):  # Skydio's, and Parrot's.
        angles = [number(xmp.get(spelling.format(name))) for name in ("yaw", "pitch", "roll")]
        if angles[0] is not None:
            return angles
    yaw, pitch, roll = (number(xmp.get(f"gimbal{name}degree")) for name in ("yaw", "pitch", "roll"))
    nose = number(xmp.get("flightyawdegree"))
    is_fixed = _FIXED_GIMBAL.match(text(tags.get(Base.Model)))
    if yaw == pitch == 0 and not roll:  # Some cameras write that wherever the lens points.
        return nose if is_fixed else None, None, None
    if is_fixed and (yaw is None or abs(yaw) <= _GIMBAL_PLAY):  # Some give the yaw from the nose, not from north.
        yaw = nose
    if yaw is None:  # Pix4D's schema has a pitch too, but makers differ on where that counts from.
        yaw = number(xmp.get("yaw"))
    if yaw is None and text(gps.get(GPS.GPSImgDirectionRef)) == "T":
        yaw = number(gps.get(GPS.GPSImgDirection))
    return yaw, pitch, roll


def _focal_length(tags: Tags, size: tuple[int, int]) -> float | None:
    """None after a crop, or a digital zoom, which some makers count in the focal length and some do not."""
    taken = [number(tags.get(tag)) or 0 for tag in (Base.ExifImageWidth, Base.ExifImageHeight)]
    is_cropped = all(taken) and not math.isclose(taken[0] / taken[1], size[0] / size[1], rel_tol=0.01)
    is_zoomed = (number(tags.get(Base.DigitalZoomRatio)) or 1) > 1.01
    return None if is_cropped or is_zoomed else number(tags.get(Base.FocalLengthIn35mmFilm)) or None


def _time(tags: Tags, gps: Tags, xmp: dict[str, str]) -> str | None:
    """The first time that is readable. The last one is also set by editors."""
    stamp = gps.get(GPS.GPSTimeStamp)
    satellite_clock = ":".join(f"{(number(part) or 0) // 1:.0f}" for part in stamp) if isinstance(stamp, tuple) else ""
    candidates = (
        (tags.get(Base.DateTimeOriginal), tags.get(Base.OffsetTimeOriginal)),
        (tags.get(Base.DateTimeDigitized), tags.get(Base.OffsetTimeDigitized)),
        *((xmp.get(name), None) for name in ("datetimeoriginal", "createdate", "datecreated")),
        (f"{text(gps.get(GPS.GPSDateStamp))} {satellite_clock}", "Z"),
        (tags.get(Base.DateTime), tags.get(Base.OffsetTime)),
    )
    return next(filter(None, (_iso_time(text(clock), text(zone)) for clock, zone in candidates)), None)


def _iso_time(clock: str, zone: str) -> str | None:
    if not (match := _CLOCK.fullmatch(clock)):
        return None
    *parts, rest = match.groups("0")
    half_day = rest.upper() if rest.upper() in ("AM", "PM") else ""
    try:
        time = datetime.strptime(" ".join(parts) + half_day, "%Y %m %d " + ("%I %M %S%p" if half_day else "%H %M %S"))
    except ValueError:
        return None
    with suppress(ValueError):  # A bad zone costs only the zone.
        time = time.replace(tzinfo=datetime.strptime(zone if half_day else rest or zone, "%z").tzinfo)
    return time.isoformat()
