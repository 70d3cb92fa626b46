import json
from dataclasses import replace

from datasets.sources import picture, write
from PIL import Image

from insulator_plugins.datasets.measuring import measure_photo
from insulator_plugins.datasets.prepare import Options, prepare_samples
from insulator_plugins.datasets.samples import Box, Remarks
from insulator_plugins.datasets.tile_samples import crop
from insulator_plugins.imaging.rectangles import Rect


def test_crops_of_one_tower_are_written_to_one_split(tmp_path):
    source, out = tmp_path / "source", tmp_path / "out"
    write(source, {f"{number}.png": picture(number) for number in range(24)})
    samples = []
    for number in range(24):
        photo = measure_photo(source / f"{number}.png")
        photo = replace(photo, boxes=(Box("broken", 12, 14, 22, 24),), group=f"tower {number % 6}")
        samples += [crop(photo, Rect(10, 10, 40, 30)), crop(photo, Rect(0, 0, 30, 30))]

    splits = prepare_samples(samples, out, Remarks(source), Options()).splits

    towers = [{sample.group for sample in part} for part in splits.values()]
    assert len(towers) == 3
    assert sum(map(len, towers)) == 6
    coco = json.loads((out / "annotations/val.json").read_bytes())
    assert {tuple(box["bbox"]) for box in coco["annotations"]} == {(2, 4, 10, 10), (12, 14, 10, 10)}
    assert {Image.open(path).size for path in (out / "images/val").iterdir()} == {(30, 20), (30, 30)}
