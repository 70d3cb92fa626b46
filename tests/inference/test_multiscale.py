"""Tiles, merging, and boxes that land where the objects are."""

from io import BytesIO

import pytest
from inspection.flights import BLUE, CLASSES, DEFECT, RED, SKY, STRING, colour_model, named, paint, save, searched
from PIL import Image, ImageDraw
from PIL.ExifTags import Base

from insulator_plugins.imaging.detections import from_rows
from insulator_plugins.imaging.photos import Photo, PhotoFile
from insulator_plugins.imaging.rectangles import Rect
from insulator_plugins.inference.box_fusion import merge_tiles
from insulator_plugins.inference.photo import insulator_under
from insulator_plugins.inference.results import Detection, PhotoResult
from insulator_plugins.report.pictures import with_pictures

PHOTO = Rect(0, 0, 2600, 1000)
LEFT, MIDDLE, RIGHT = (Rect(x, 0, x + 1000, 1000) for x in (0, 800, 1600))


def boxes(path, tile_size=None, **model):
    return sorted((name, tuple(box)) for name, _, box in searched(path, colour_model(**model), tile_size))


def near(box, pixels=4):
    return pytest.approx(box, abs=pixels)


def seen(box, confidence=0.5, name="insulator"):
    return name, confidence, Rect(*box)


def merge(views, photo):
    rows = {view: [(*box, score, CLASSES.index(name)) for name, score, box in found] for view, found in views.items()}
    return named(merge_tiles({view: from_rows(found) for view, found in rows.items()}, photo))


def pieces(*objects):
    return {tile: [seen(tile & Rect(*box)) for box in objects] for tile in (LEFT, MIDDLE, RIGHT)}


@pytest.mark.parametrize("x", [100, 310, 400, 570])
def test_a_string_across_three_tiles_is_one_box_and_its_small_defect_survives(card, x):
    string, defect = (30, 120, 800, 180), (x, 140, x + 14, 154)
    path = save(card / "a.jpg", paint([(BLUE, string), (RED, defect)], (832, 320)))
    assert boxes(path) == [("insulator", near(string))]
    assert boxes(path, 320) == [("broken", near(defect)), ("insulator", near(string))]


@pytest.mark.parametrize(
    "lines", [[(40, 40, 790, 560)], [(40, 560, 790, 40)], [(40, 30, 790, 300), (40, 250, 790, 520)]]
)
def test_slanting_strings_stay_one_box_each(card, lines):
    picture = Image.new("RGB", (832, 600), SKY)
    for line in lines:
        ImageDraw.Draw(picture).line(line, BLUE, 30)
    path = save(card / "a.png", picture)
    whole = boxes(path)
    assert len(whole) == len(lines)
    assert boxes(path, 320) == [(name, near(box, 6)) for name, box in whole]


def test_pieces_join_where_the_whole_photo_missed_them_and_parallel_strings_stay_apart():
    strings = (100, 300, 2500, 420), (100, 400, 2500, 520)
    assert sorted(box for *_, box in merge(pieces(*strings), PHOTO)) == list(strings)


def test_pieces_complete_a_string_that_the_whole_photo_saw_in_part():
    views = {PHOTO: [seen((100, 300, 1700, 420), 0.9)], **pieces((100, 300, 2500, 420))}
    assert merge(views, PHOTO) == [seen((100, 300, 2500, 420), 0.9)]


def test_a_complete_box_wins_over_a_piece_and_takes_its_confidence():
    views = {LEFT: [seen((950, 100, 1000, 200), 0.9)], MIDDLE: [seen((950, 100, 1100, 200), 0.4)]}
    assert merge(views, PHOTO) == [seen((950, 100, 1100, 200), 0.9)]


def test_neighbouring_defects_and_other_classes_are_not_swallowed():
    found = [
        seen((850, 100, 900, 160)),
        seen((865, 100, 915, 160)),
        seen((850, 100, 900, 160), name="broken"),
    ]
    assert sorted(merge({LEFT: found, MIDDLE: found[::-1]}, PHOTO)) == sorted(found)


def test_a_second_fragment_of_a_known_string_is_dropped():
    string = seen((100, 300, 2500, 420), 0.9)
    views = {PHOTO: [string], MIDDLE: [seen((800, 300, 1300, 420)), seen((1400, 300, 1800, 420))]}
    assert merge(views, PHOTO) == [string]


def test_a_defect_lies_on_the_tightest_insulator_that_holds_it():
    insulators = [Rect(0, 0, 900, 900), Rect(0, 0, 300, 100), Rect(0, 45, 300, 145)]
    assert insulator_under(Rect(10, 10, 50, 50), insulators) == 2
    assert insulator_under(Rect(890, 10, 950, 50), insulators) is None
    assert insulator_under(Rect(10, 10, 50, 50), []) is None


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp"])
@pytest.mark.parametrize(("orientation", "angle"), [(3, 180), (6, 90), (8, 270)])
def test_boxes_are_on_the_upright_photo(card, suffix, orientation, angle):
    tags = Image.Exif()
    tags[Base.Orientation] = orientation
    path = card / f"a{suffix}"
    card.mkdir()
    paint().rotate(angle, expand=True).save(path, exif=tags)
    assert boxes(path) == [("broken", near(DEFECT)), ("insulator", near(STRING))]


def test_a_photo_decoded_small_has_full_size_boxes_and_sharp_crops(card):
    defect = Rect(1000, 3900, 1100, 4000)
    tags = Image.Exif()
    tags[Base.Orientation] = 6
    path = save(card / "a.jpg", paint([(RED, defect)], (1203, 4101)).rotate(90, expand=True), exif=tags)
    assert boxes(path, input_size=1024) == [("broken", near(defect))]
    photo = Photo(PhotoFile(path))
    assert photo.area == (0, 0, 1203, 4101)
    result, pictures = with_pictures(PhotoResult("a.jpg", "defects", defects=[Detection("broken", 1, defect)]), photo)
    assert 1024 <= Image.open(BytesIO(pictures[result.preview])).height <= 2048
    crop = Image.open(BytesIO(pictures[result.defects[0].crop]))
    assert crop.size == (256, 256)
    assert crop.getpixel((128, 128)) == near(RED)


def test_a_very_thin_photo_is_searched(card):
    assert boxes(save(card / "a.jpg", paint([], (30000, 10)))) == []
