"""What cameras write, and what is read from it."""

import io
from dataclasses import asdict, replace

import pytest
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base
from PIL.TiffImagePlugin import IFDRational

from insulator_plugins.imaging.camera import Camera, is_thermal, read_camera
from insulator_plugins.imaging.photos import PhotoFile

PLACE = {
    GPS.GPSLatitudeRef: "N",
    GPS.GPSLatitude: (10, 30, 0),
    GPS.GPSLongitudeRef: "E",
    GPS.GPSLongitude: (20, 15, 36),
}
NO_NUMBER = IFDRational(0, 0)


def packet(as_elements=False, **properties):
    attributes = " ".join(f'dji:{name}="{value}"' for name, value in properties.items())
    elements = "".join(f"<dji:{name}>{value}</dji:{name}>" for name, value in properties.items())
    inside = f">{elements}" if as_elements else f"{attributes}>"
    return (
        f'<x:xmpmeta xmlns:x="adobe:ns:meta/" xmlns:dji="dji"><Description {inside}</Description></x:xmpmeta>'.encode()
    )


def camera(gps=None, details=None, main=None, xmp=b"", kind="JPEG"):
    tags, file = Image.Exif(), io.BytesIO()
    tags.update({IFD.GPSInfo: gps or {GPS.GPSVersionID: bytes(4)}, IFD.Exif: details or {Base.Flash: 0}} | (main or {}))
    Image.new("RGB", (64, 48)).save(file, kind, exif=tags, xmp=xmp)
    return read_camera(Image.open(file))


def test_a_photo_without_metadata():
    assert read_camera(Image.new("RGB", (16, 16))) == camera() == camera(xmp=b"\xff<not xml") == Camera()


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({GPS.GPSLatitudeRef: "S", GPS.GPSLongitudeRef: "w"}, (-10.5, -20.26)),
        ({GPS.GPSLatitude: (0, 0, 0), GPS.GPSStatus: "A"}, (0, 20.26)),
        ({GPS.GPSLatitude: 10.25, GPS.GPSLatitudeRef: "North"}, (10.25, 20.26)),
    ],
)
def test_a_position_has_its_signs(changes, expected):
    found = camera(PLACE | changes)
    assert (found.latitude, found.longitude, found.position_problem) == (*expected, None)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({GPS.GPSLatitude: (0, 0, 0), GPS.GPSLongitude: (0, 0, 0)}, "no GPS fix"),
        ({GPS.GPSLatitude: (NO_NUMBER,) * 3}, "latitude is not an angle"),
        ({GPS.GPSLatitude: (91, 0, 0)}, "latitude is not an angle"),
        ({GPS.GPSLatitudeRef: ""}, "hemisphere"),
        ({GPS.GPSLongitudeRef: "N"}, "hemisphere"),
        ({GPS.GPSStatus: "V"}, "void"),
    ],
)
def test_a_position_that_cannot_be_used_is_said_so(changes, cause):
    found = camera(PLACE | changes | {GPS.GPSAltitude: 5})
    assert (found.latitude, found.longitude, found.altitude) == (None, None, None)
    assert cause in found.position_problem


@pytest.mark.parametrize("kind", ["JPEG", "WEBP"])
@pytest.mark.parametrize("as_elements", [False, True])
@pytest.mark.parametrize(
    "properties",
    [
        {"GpsLatitude": "+47.125", "GpsLongitude": "-8.75", "AbsoluteAltitude": "+612.40"},
        {"GpsLatitude": "47.125", "GpsLongtitude": "-8.75", "AbsoluteAltitude": "612.4"},
        {"GPSLatitude": "47,7.5N", "GPSLongitude": "8,45,0W", "GPSAltitude": "6124/10"},
    ],
)
def test_a_position_that_is_only_in_xmp(properties, as_elements, kind):
    assert camera(xmp=packet(as_elements, **properties), kind=kind) == Camera(47.125, -8.75, 612.4)


def test_xmp_stands_in_for_exif_without_hemispheres():
    found = camera(PLACE | {GPS.GPSLatitudeRef: ""}, xmp=packet(GpsLatitude=-10.5, GpsLongitude=20.26))
    assert found == Camera(-10.5, 20.26)


@pytest.mark.parametrize(
    ("reference", "version", "xmp", "expected"),
    [
        (0, b"0230", {}, (28, "sea_level")),
        (1, b"0230", {}, (-28, "sea_level")),
        (0, b"0300", {}, (28, "ellipsoid")),
        (1, b"0300", {}, (-28, "ellipsoid")),
        (2, b"0300", {}, (28, "sea_level")),
        (3, b"0300", {}, (-28, "sea_level")),
        (0, b"0230", {"AltitudeType": "RtkAlt"}, (28, "ellipsoid")),
        (None, b"0230", {}, (28, None)),
    ],
)
def test_an_altitude_is_above_what_the_camera_says(reference, version, xmp, expected):
    gps = PLACE | {GPS.GPSAltitude: 28} | ({} if reference is None else {GPS.GPSAltitudeRef: reference})
    found = camera(gps, {Base.ExifVersion: version}, xmp=packet(**xmp))
    assert (found.altitude, found.altitude_above) == expected


def test_an_altitude_that_is_no_number():
    assert camera(PLACE | {GPS.GPSAltitude: NO_NUMBER}) == Camera(10.5, 20.26)


@pytest.mark.parametrize(
    ("written", "zone"),
    [
        ({"details": {Base.DateTimeOriginal: "2021-03-09 14:05:33"}}, ""),
        ({"details": {Base.DateTimeOriginal: "2021/3/9 2:05:33 PM"}}, ""),
        ({"details": {Base.DateTimeOriginal: "2021-03-09T14:05:33.25+01:00"}}, "+01:00"),
        ({"details": {Base.DateTimeOriginal: "2021:03:09 14:05:33", Base.OffsetTimeOriginal: "-08:00"}}, "-08:00"),
        ({"details": {Base.DateTimeOriginal: "2021:03:09 14:05:33", Base.OffsetTimeOriginal: "CET"}}, ""),
        (
            {"details": {Base.DateTimeOriginal: "0000:00:00 00:00:00", Base.DateTimeDigitized: "2021:03:09 14:05:33"}},
            "",
        ),
        ({"xmp": packet(CreateDate="2021-03-09T14:05:33"), "main": {Base.DateTime: "2025:01:01 00:00:00"}}, ""),
        ({"xmp": packet(CreateDate="2021-03-09"), "main": {Base.DateTime: "2021:03:09 14:05:33"}}, ""),
        ({"gps": {GPS.GPSDateStamp: "2021:03:09", GPS.GPSTimeStamp: (14, 5, 33.7)}}, "+00:00"),
    ],
)
def test_times_in_each_tag_and_spelling(written, zone):
    assert camera(**written).time == "2021-03-09T14:05:33" + zone


@pytest.mark.parametrize(
    ("model", "gimbal", "drone", "heading"),
    [
        ("FC7203", -0.8, -159.1, 200.9),
        ("FC300S", 45, 46, 45),
        ("M3E", -60, 10, 300),
        ("ZH20T", 1, 90, 1),
        ("H30T", 2.4, 84, 2.4),
        ("FC6520", 0, 84, 0),
    ],
)
def test_the_heading_is_that_of_the_lens(model, gimbal, drone, heading):
    xmp = packet(GimbalYawDegree=gimbal, FlightYawDegree=drone, GimbalPitchDegree=-30)
    found = camera(main={Base.Model: model}, xmp=xmp)
    assert (found.heading, found.pitch) == (heading, -30)
    assert camera(main={Base.Orientation: 6}, xmp=xmp).heading is None


@pytest.mark.parametrize(
    ("details", "expected"),
    [
        ({Base.ExifImageWidth: 4000, Base.ExifImageHeight: 3000, Base.DigitalZoomRatio: NO_NUMBER}, 24),
        ({Base.ExifImageWidth: 4000, Base.ExifImageHeight: 2250}, None),
        ({Base.DigitalZoomRatio: 2}, None),
    ],
)
def test_a_cropped_or_zoomed_photo_has_no_focal_length(details, expected):
    assert camera(details=details | {Base.FocalLengthIn35mmFilm: 24}).focal_length == expected


def test_dji_calls_good_positions_void():
    found = camera(PLACE | {GPS.GPSStatus: "V"}, main={Base.Make: "DJI"}, xmp=packet(GpsStatus="Invalid"))
    assert found == Camera(10.5, 20.26)


@pytest.mark.parametrize("altitude", [911.5, None])
def test_the_altitude_of_a_void_fix_is_void(altitude):
    zeros = PLACE | {GPS.GPSLatitude: (0, 0, 0), GPS.GPSLongitude: (0, 0, 0), GPS.GPSAltitude: 0}
    xmp = packet(GpsLatitude=12.5, GpsLongitude=77.25, AbsoluteAltitude=altitude)
    assert camera(zeros, xmp=xmp) == Camera(12.5, 77.25, altitude)


@pytest.mark.parametrize(
    ("model", "yaw", "expected"), [("FC7303", 0, (131.4, None)), ("H30T", 0, (None, None)), ("FC3411", 131, (131, 0))]
)
def test_gimbal_angles_that_are_all_zero_are_not_believed(model, yaw, expected):
    xmp = packet(GimbalYawDegree=yaw, GimbalPitchDegree="+0.00", GimbalRollDegree="+0.00", FlightYawDegree=131.4)
    found = camera(main={Base.Model: model}, xmp=xmp)
    assert (found.heading, found.pitch) == expected


SKYDIO = packet().replace(
    b"</Description>",
    b'<dji:VehicleOrientationNED dji:Pitch="-4" dji:Yaw="11"/><dji:CameraOrientationNED><Description>'
    b"<dji:Pitch>-18</dji:Pitch><dji:Yaw>-147.5</dji:Yaw></Description></dji:CameraOrientationNED></Description>",
)


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ({"xmp": SKYDIO}, (212.5, -18)),
        ({"xmp": packet(CameraYawDegree=63.5, CameraPitchDegree=-20, Yaw=63.5, Pitch=70)}, (63.5, -20)),
        ({"xmp": packet(Yaw=63.5, Pitch=70)}, (63.5, None)),
        ({"gps": {GPS.GPSImgDirectionRef: "T", GPS.GPSImgDirection: 12}}, (12, None)),
        ({"gps": {GPS.GPSImgDirectionRef: "M", GPS.GPSImgDirection: 12}}, (None, None)),
    ],
)
def test_other_makers_poses(written, expected):
    found = camera(**written)
    assert (found.heading, found.pitch) == expected


@pytest.mark.parametrize(
    ("name", "width", "xmp", "expected"),
    [
        ("a.jpg", 2000, packet(ImageSource="InfraredCamera"), True),
        ("a.jpg", 640, packet(True, BandName="<Seq><li>LWIR</li></Seq>"), True),
        ("DJI_0001_T.JPG", 640, b"", True),
        ("DJI_0001_T.JPG", 640, packet(ImageSource="WideCamera"), False),
        ("DJI_0001_T.JPG", 2000, b"", False),
        ("tower_T.jpg", 640, b"", False),
    ],
)
def test_thermal_pictures(name, width, xmp, expected):
    Image.new("RGB", (width, 8)).save(file := io.BytesIO(), "JPEG", xmp=xmp)
    assert is_thermal(Image.open(file), name) is expected


def test_real_drone_photos(shared_data):
    expected = Camera(55.8726222, 48.7863233, 114.38, "2023-04-12T16:42:52", "sea_level", 127.9, -40.4, 0, 24)
    assert read_camera(PhotoFile(shared_data / "flight/images/DJI_0062.JPG").stored) == replace(
        expected, above_takeoff=30.6
    )
    photo = PhotoFile(shared_data / "flight_other_camera/DJI_0018.JPG").stored
    assert asdict(read_camera(photo)).items() >= {"longitude": -91.9945599, "heading": 45, "pitch": -89.9}.items()
