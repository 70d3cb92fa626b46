"""Outlines in tiles, and `--task obb`."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from datasets.sources import contents, write
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from insulator_plugins.cli import app
from insulator_plugins.datasets.outlines import clip_outline, oriented_box
from insulator_plugins.datasets.prepare import Options, prepare
from insulator_plugins.datasets.reading.formats.shapes import rectangle_from_centre
from insulator_plugins.datasets.samples import Box, Sample, Task
from insulator_plugins.datasets.tile_samples import crop
from insulator_plugins.imaging.rectangles import Rect

CORNERS = [(33, 8.5), (53, 23.5), (47, 31.5), (27, 16.5)]
POLYGON = [*CORNERS[:2], (50, 27.5), *CORNERS[2:], (35, 18)]


@pytest.fixture
def source(tmp_path):
    shapes = [{"label": "string", "points": POLYGON}]
    return write(
        tmp_path / "in",
        {f"{i}{end}": c for i in range(3) for end, c in ((".jpg", None), (".json", {"shapes": shapes}))},
    )


def test_boxes_go_to_yolo_and_outlines_to_coco(source, tmp_path):
    out = prepare(source, tmp_path / "out").folder
    assert set(contents(out / "labels").values()) == {b"0 0.500000 0.500000 0.325000 0.575000\n"}
    [annotation] = json.loads((out / "annotations/val.json").read_bytes())["annotations"]
    assert annotation["segmentation"] == [[value for point in POLYGON for value in point]]


def test_the_host_reads_the_oriented_boxes(source, tmp_path):
    from ultralytics.cfg import get_cfg
    from ultralytics.data.dataset import YOLODataset

    out = tmp_path / "out"
    assert "yolo obb train" in CliRunner().invoke(app, ["prepare", str(source), str(out), "--task", "obb"]).output
    prepare(out, tmp_path / "again", Options(task=Task.OBB))
    assert contents(tmp_path / "again/annotations").keys() == contents(out / "annotations").keys()

    data = {"names": {0: "string"}, "channels": 3}
    dataset = YOLODataset(str(out / "images/val"), data=data, task="obb", imgsz=80, augment=False, hyp=get_cfg())
    [(x, y, *sides, angle)] = dataset[0]["bboxes"].tolist()
    assert np.array([x, y, *sorted(sides)]) * 80 == pytest.approx([40, 40, 10, 25], abs=0.1)
    assert angle % (math.pi / 2) == pytest.approx(math.atan2(3, 4), abs=0.01)


@given(st.floats(20, 180), st.floats(20, 80), st.floats(60, 400), st.floats(0, 180))
def test_a_string_that_leaves_the_photo_keeps_its_angle_and_has_no_corner_outside(x, y, length, degrees):
    box = Box.around("x", [rectangle_from_centre(x, y, length, 6, degrees)])
    box = Box.around("x", clip_outline(box._replace(outline=box.outline or (box.corners,)), 200, 100))
    [corners] = oriented_box(box, 200, 100).outline
    assert all(0 <= x <= 200 and 0 <= y <= 100 for x, y in corners)
    (x1, y1), (x2, y2) = max(zip(corners, corners[1:] + corners[:1], strict=True), key=lambda side: math.dist(*side))
    assert math.sin(math.atan2(y2 - y1, x2 - x1) - math.radians(degrees)) == pytest.approx(0, abs=0.01)


def test_a_tile_gets_only_the_part_of_a_string_that_it_shows():
    string = Box.around("x", [[(0, 0), (20, 0), (400, 380), (400, 400), (380, 400), (0, 20)]])
    photo = Sample(Path("a.jpg"), 400, 400, boxes=(string,))
    assert crop(photo, Rect(250, 0, 400, 150)).boxes == ()
    assert [box.edges for box in crop(photo, Rect(100, 0, 400, 200)).boxes] == [(0, 80, 120, 200)]
