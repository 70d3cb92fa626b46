"""Tiles, and `insulator prepare --tile`."""

import json
from itertools import pairwise

import numpy as np
from datasets.sources import picture, voc, write
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from PIL.ExifTags import Base
from typer.testing import CliRunner

from insulator_plugins.cli import app
from insulator_plugins.datasets.prepare import Options, prepare
from insulator_plugins.imaging.tiles import tiles

SIZE = (832, 320)
BOXES = [("insulator", 30, 120, 800, 180), ("broken", 315, 140, 355, 160)]


@given(st.integers(10, 9000), st.integers(10, 9000), st.integers(320, 3000))
def test_tiles_cover_the_photo_and_overlap_by_a_fifth(width, height, size):
    cut = tiles(width, height, size)
    assert bool(cut) == (max(width, height) > size)
    for axis, length in enumerate((width, height) if cut else ()):
        spans = sorted({tile[axis::2] for tile in cut})
        assert (spans[0][0], spans[-1][1]) == (0, length)
        assert {end - start for start, end in spans} == {min(size, length)}
        assert all(end - start >= size / 5 - 1e-6 for (_, end), (start, _) in pairwise(spans))


def test_a_photos_tiles_share_its_split_and_carry_their_part_of_each_box(tmp_path):
    source, out = tmp_path / "in", tmp_path / "out"
    for name in "abcd":
        write(source, {f"{name}.jpg": picture(name, SIZE), f"{name}.xml": voc(BOXES, SIZE)})
    result = CliRunner().invoke(app, ["prepare", str(source), str(out), "--tile", "--tile-size", "320"])
    assert "12 tiles were cut" in result.output

    origins = json.loads((out / "report.json").read_bytes())["photos"]
    assert len(origins) == 16
    assert len({(origin, file.split("/")[1]) for file, origin in origins.items()}) == 4

    coco = json.loads((out / "annotations/val.json").read_bytes())
    boxes = {
        image["file_name"][1:]: [box["bbox"] for box in coco["annotations"] if box["image_id"] == image["id"]]
        for image in coco["images"]
    }
    assert boxes == {
        ".jpg": [[30, 120, 770, 60], [315, 140, 40, 20]],
        "_x0_y0.jpg": [[30, 120, 290, 60]],  # Without the sliver of the defect.
        "_x256_y0.jpg": [[0, 120, 320, 60], [59, 140, 40, 20]],
        "_x512_y0.jpg": [[0, 120, 288, 60]],
    }


def test_tiles_are_cut_from_the_upright_photo(tmp_path):
    source = write(tmp_path / "in", {"a.xml": voc(BOXES, SIZE), "b.jpg": None, "b.xml": voc()})
    tags = Image.Exif()
    tags[Base.Orientation] = 6
    upright = picture("a", SIZE)
    upright.rotate(90, expand=True).save(source / "a.png", exif=tags)
    prepare(source, tmp_path / "out", Options(tile_size=320))
    with Image.open(next(tmp_path.glob("out/images/*/a_x256_y0.png"))) as tile:
        assert np.array_equal(tile, upright.crop((256, 0, 576, 320)))
    assert [path.name for path in tmp_path.glob("out/images/*/b*")] == ["b.jpg"]


def test_a_tile_size_without_tiles_is_refused(tmp_path):
    result = CliRunner().invoke(app, ["prepare", str(tmp_path), str(tmp_path), "--tile-size", "320"])
    assert "needs --tile" in result.output
