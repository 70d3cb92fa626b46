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


def test_a_kept_class_is_named_without_a_box_and_can_be_renamed(tmp_path):
    source = write(tmp_path / "source", {f"{number}.png": picture(number) for number in range(3)})
    samples = [replace(measure_photo(path), boxes=(Box("broken", 2, 4, 22, 24),)) for path in source.iterdir()]
    order, options = ["insulator", "broken", "rust", "flashover"], Options(renames={"flashover": "burn"})
    prepared = prepare_samples(samples, tmp_path / "out", Remarks(source), options, order, ["insulator", "flashover"])
    assert prepared.names == ["insulator", "broken", "burn"]
