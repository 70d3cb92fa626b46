"""Painted photos, and a detector that finds their colours in any view of them."""

import csv

import numpy as np
from PIL import Image, ImageDraw
from PIL.ExifTags import GPS, IFD, Base
from scipy import ndimage

from insulator_plugins.imaging.detections import from_rows
from insulator_plugins.imaging.photos import Photo, PhotoFile, shrunk
from insulator_plugins.inference.model import Model
from insulator_plugins.inference.multiscale import search
from insulator_plugins.inference.results import Settings
from insulator_plugins.inspection import inspect_flight

SKY, BLUE, RED, GREEN = (90, 90, 90), (0, 0, 255), (255, 0, 0), (0, 255, 0)
CLASSES = ("insulator", "broken", "flashover")
STRING, DEFECT = (20, 40, 300, 100), (140, 56, 180, 88)


def paint(shapes=((BLUE, STRING), (RED, DEFECT)), size=(320, 160)):
    picture = Image.new("RGB", size, SKY)
    for colour, (x1, y1, x2, y2) in shapes:
        ImageDraw.Draw(picture).rectangle((x1, y1, x2 - 1, y2 - 1), colour)
    return picture


def save(path, picture=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    (picture or paint()).save(path, **{"quality": 95, "subsampling": 0} | options)
    return path


def exif(latitude=("N", 10, 30, 0), longitude=("E", 20, 15, 36), altitude=(0, 120.5), zone=None):
    tags = Image.Exif()
    tags[IFD.GPSInfo] = {
        GPS.GPSLatitudeRef: latitude[0],
        GPS.GPSLatitude: latitude[1:],
        GPS.GPSLongitudeRef: longitude[0],
        GPS.GPSLongitude: longitude[1:],
        GPS.GPSAltitudeRef: altitude[0],
        GPS.GPSAltitude: altitude[1],
    }
    tags[IFD.Exif] = {Base.DateTimeOriginal: "2024:05:06 07:08:09", Base.OffsetTimeOriginal: zone or "   :  "}
    return tags


def colour_model(classes=CLASSES, input_size=320, before=lambda: None, sha256="colours"):
    """Blue is the first class, red the second and green the third. `before` runs for each view."""

    def find(picture, size, conf):
        before()
        width = picture.width
        picture = shrunk(picture, size)  # Like a network, it cannot see finer detail.
        pixels = np.asarray(picture)
        scale = width / picture.width
        for label, channel, confidence in zip(range(len(classes)), (2, 0, 1), (0.8, 0.9, 0.5), strict=False):
            for rows, columns in ndimage.find_objects(ndimage.label(pixels[..., channel] > 170)[0]):
                edges = columns.start, rows.start, columns.stop, rows.stop
                if confidence >= conf and min(edges[2] - edges[0], edges[3] - edges[1]) >= 8:
                    yield *(edge * scale for edge in edges), confidence, label

    def detect(pictures, size, conf):
        return [from_rows(list(find(picture, size, conf))) for picture in pictures]

    return Model("colours", sha256, classes, input_size, detect)


def inspect(photos, model, out, **options):
    """Each photo's result."""
    return inspect_flight(photos, out, model=model, **options).photos


def named(found, classes=CLASSES):
    """Detections as tuples of a class name, a confidence and a box."""
    return list(zip((classes[label] for label in found.labels), found.scores, found.rects(), strict=True))


def searched(path, model, tile_size=None, close_look=False):
    settings = Settings(model.sha256, 0.25, tile_size, model.defect_classes(), close_look)
    return named(search(Photo(PhotoFile(path)), model, settings)[0], model.classes)


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))
