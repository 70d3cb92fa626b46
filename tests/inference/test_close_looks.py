"""The second, closer search, and how the looks are weighed."""

from dataclasses import replace
from unittest.mock import Mock

import pytest
from inspection.flights import BLUE, RED, colour_model, named, paint, save, searched

from insulator_plugins.imaging.detections import from_rows
from insulator_plugins.imaging.rectangles import Rect
from insulator_plugins.inference.box_fusion import View, vote
from insulator_plugins.inference.multiscale import MAX_CLOSE_LOOKS, close_look_areas

PHOTO, NEAR, DEFECT = Rect(0, 0, 4000, 2000), Rect(900, 400, 1500, 700), Rect(1000, 500, 1060, 540)


def look(area, scale, *found):
    return View(area, scale, from_rows([(*box, score, 1) for box, score in found]))


@pytest.mark.parametrize("is_resizable", [True, False])
@pytest.mark.parametrize("tile_size", [None, 1280])
@pytest.mark.parametrize(("x", "y"), [(0, 0), (700, 500), (1700, 920)])
def test_a_defect_that_only_a_close_look_shows_is_found_in_its_place(card, x, y, tile_size, is_resizable):
    string, defect = (x, y, x + 300, y + 80), (x + 40, y + 20, x + 60, y + 40)
    path = save(card / "a.jpg", paint([(BLUE, string), (RED, defect)], (2000, 1000)))
    model = replace(colour_model(), is_resizable=is_resizable)
    assert [name for name, *_ in searched(path, model, tile_size)] == ["insulator"]
    assert sorted((name, box) for name, _, box in searched(path, model, tile_size, close_look=True)) == [
        ("broken", pytest.approx(defect, abs=3)),
        ("insulator", pytest.approx(string, abs=5)),
    ]


def test_a_large_string_is_not_searched_again_and_its_defect_counts(card):
    path = save(card / "a.jpg", paint([(BLUE, (300, 400, 1700, 600)), (RED, (500, 450, 600, 550))], (2000, 1000)))
    looks = Mock()
    found = searched(path, colour_model(before=looks), close_look=True)
    assert [(name, score) for name, score, _ in found] == [
        ("broken", pytest.approx(0.9)),
        ("insulator", pytest.approx(0.8)),
    ]
    assert looks.call_count == 2


def test_areas_hold_their_strings_in_a_few_shapes():
    strings = [Rect(x, 900, x + 300, 900 + height) for x, height in ((0, 20), (1000, 130), (2000, 300), (3700, 500))]
    areas = close_look_areas(strings, PHOTO)
    assert all(
        string.share_inside(area) == area.share_inside(PHOTO) == 1 for string, area in zip(strings, areas, strict=True)
    )
    assert [round(area.height / area.width, 1) for area in areas] == [0.4, 0.6, 1, 1]


def test_one_string_marked_twice_gets_one_area_and_a_crowd_a_bounded_number():
    assert len(close_look_areas([NEAR, NEAR.grown(-10)], PHOTO)) == 1
    crowd = [Rect(x, y, x + 150, y + 30) for x in range(0, 3800, 300) for y in range(0, 1900, 300)]
    assert len(close_look_areas(crowd, PHOTO)) == MAX_CLOSE_LOOKS


@pytest.mark.parametrize(
    ("close", "confidence"),
    [
        (look(NEAR, 1, (DEFECT, 0.9)), 0.8),
        (look(NEAR, 1), 0.08),
        (look(Rect(2000, 0, 2600, 300), 1), 0.4),
        (look(Rect(1030, 400, 1630, 700), 1, ((1030, 500, 1060, 540), 0.9)), 0.4),
    ],
    ids=["confirmed", "refuted", "not shown", "cut by the look's edge"],
)
def test_each_look_that_shows_a_mark_votes_by_its_scale(close, confidence):
    found = vote([look(PHOTO, 0.25, (DEFECT, 0.4)), close], PHOTO)
    assert named(found) == [("broken", pytest.approx(confidence), DEFECT)]


def test_neighbours_that_one_look_told_apart_stay_apart():
    pair = [(DEFECT, 0.9), (Rect(1015, 500, 1075, 540), 0.8)]
    found = vote([look(PHOTO, 1, *pair), look(NEAR, 1, *pair[::-1])], PHOTO)
    assert [(box, score) for _, score, box in named(found)] == pair
