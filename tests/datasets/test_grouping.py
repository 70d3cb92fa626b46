"""What stays together besides copies, and that the index of copies misses none."""

from dataclasses import replace
from datetime import datetime, timedelta
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from datasets.sources import picture, voc, write
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base
from scipy.sparse.csgraph import connected_components

from insulator_plugins.datasets import copies
from insulator_plugins.datasets.grouping import group_copies, group_scenes
from insulator_plugins.datasets.prepare import Options, prepare
from insulator_plugins.datasets.samples import Remarks, Sample
from insulator_plugins.datasets.splitting import split_groups
from insulator_plugins.errors import InsulatorError
from insulator_plugins.imaging.camera import Camera

DEGREES_A_METRE = 1 / 111_195


def sample(name):
    return Sample(Path(f"{name}.jpg"), 80, 40, fingerprint=copies.fingerprint(picture(name)))


def shot(metres_north, seconds, longitude=10.0):
    time = None if seconds is None else (datetime(2024, 5, 1, 12) + timedelta(seconds=seconds)).isoformat()
    return replace(
        sample(f"{metres_north} {seconds}"), camera=Camera(metres_north * DEGREES_A_METRE, longitude, time=time)
    )


def scene_sizes(samples):
    return [len(group) for group in group_scenes([[each] for each in samples])]


@pytest.mark.parametrize(
    "names",
    [
        ["DJI_1_JPG.rf.00d2a7", "DJI_1_JPG.rf.6b4201", "DJI_1", "DJI_1_JPG_jpg.rf.e3e810"],
        ["pole (1)", "pole-1-_jpg.rf.00d2a7"],
        ["DJI_1", "DJI_1_x0_y0", "DJI_1_x906_y0"],
        ["P1__1024__0___0", "P1__1024__824___0"],
        ["DJI_1", "DJI_1_aug_3", "DJI_1-aug"],
    ],
)
def test_versions_that_are_named_after_a_photo_stay_with_it(names):
    groups = group_copies([sample(name) for name in [*names, "DJI_10_JPG.rf.00d2a7", "DJI_1_august"]])
    assert [len(group) for group in groups] == [len(names), 1, 1]


def test_namesakes_of_two_flights_are_different_photos():
    assert len(group_copies([sample("north/DJI_1"), sample("south/DJI_1")])) == 2


def test_shots_are_one_scene_if_near_in_place_whatever_their_dates():
    around_a_tower = [shot(0, 0), shot(6, 13), shot(26, 60), shot(46, 1200)]
    assert scene_sizes([*around_a_tower, shot(90, 1220), shot(0, 86_400), sample("no position")]) == [5, 1, 1]
    assert scene_sizes([shot(0, None), shot(6, None), shot(60, None)]) == [2, 1]
    assert scene_sizes([shot(0, 0, 179.99995), shot(0, 5, -179.99995)]) == [2]


def test_an_earlier_shot_of_a_tower_leaves_it_in_its_split():
    def homes(groups):
        splits, _ = split_groups(groups, None, False, Remarks(Path()))
        return {each.path: name for name, part in splits.items() for each in part}

    starts = [(round(tower * 0.003 / DEGREES_A_METRE), tower * 300) for tower in range(60)]
    before = homes([[shot(metres, seconds)] for metres, seconds in starts])
    after = homes([[shot(metres, seconds), shot(metres + 8, seconds - 20)] for metres, seconds in starts])
    assert before.items() <= after.items()


def test_a_tower_has_one_split_on_every_day():
    def homes(day):
        groups = [[shot(tower * 333, day * 86_400)] for tower in range(60)]
        splits, _ = split_groups(groups, None, False, Remarks(Path()))
        return {each.camera.latitude: name for name, part in splits.items() for each in part}

    assert homes(0) == homes(400)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
def test_editing_only_the_metadata_moves_no_photo(tmp_path, suffix):
    def homes(folder, tags):
        for number in range(25):
            write(tmp_path / folder, {f"{number}.txt": "0 0.5 0.5 0.4 0.4"})
            picture(number).save(tmp_path / folder / f"{number}.{suffix}", exif=tags)
        splits = prepare(tmp_path / folder, tmp_path / f"{folder}_out", Options({"train": 1, "val": 1})).splits
        return {each.path.name: name for name, part in splits.items() for each in part}

    picture("thumbnail").save(thumbnail := BytesIO(), "JPEG")
    edited = Image.Exif()
    edited.update({Base.Artist: "Crew 2", Base.Orientation: 6, Base.MakerNote: thumbnail.getvalue()})
    assert homes("plain", Image.Exif()) == homes("edited", edited)


def write_tower(folder, tower, shots):
    for number in shots:
        tags = Image.Exif()
        tags[IFD.GPSInfo] = {
            GPS.GPSLatitudeRef: "N",
            GPS.GPSLatitude: (55, tower, 0.05 * number),
            GPS.GPSLongitudeRef: "E",
            GPS.GPSLongitude: (48, 0, 0),
        }
        tags[IFD.Exif] = {Base.DateTimeOriginal: f"2024:05:01 12:{tower:02}:{4 * number:02}"}
        write(folder, {f"{tower}_{number}.xml": voc()})
        picture((tower, number)).save(folder / f"{tower}_{number}.jpg", exif=tags)


def test_a_tower_is_in_one_split_even_if_the_source_has_it_in_two(tmp_path):
    for tower in range(6):
        write_tower(tmp_path / "in/train", tower, range(3))
        write_tower(tmp_path / "in/val", tower, [3])
    prepared = prepare(tmp_path / "in", tmp_path / "out")
    assert len({(name, each.path.name[0]) for name, part in prepared.splits.items() for each in part}) == 6
    assert [len(scene) for scene in prepared.scenes] == [4] * 6


def test_one_tower_is_split_only_by_hand(tmp_path):
    write_tower(tmp_path / "in/train", 0, range(3))
    write_tower(tmp_path / "in/val", 0, [3])
    with pytest.raises(InsulatorError, match=r"within 25 m.*--keep-split"):
        prepare(tmp_path / "in", tmp_path / "out")
    splits = prepare(tmp_path / "in", tmp_path / "out", Options(keep_split=True)).splits
    assert [len(part) for part in splits.values()] == [3, 1]


def test_the_real_flight_is_two_towers(shared_data, tmp_path):
    assert sorted(map(len, prepare(shared_data / "flight", tmp_path / "out").scenes)) == [2, 8]


@pytest.mark.parametrize("crowd", [2, 5, 200])
def test_the_index_finds_what_comparing_every_pair_does(monkeypatch, crowd):
    monkeypatch.setattr(copies, "_CROWD", crowd)
    random = np.random.default_rng(0)
    scenes = random.integers(60, 160, (4, 32, 32))
    squares = scenes[random.integers(0, 4, 120)] + random.integers(0, 60, (120, 1, 1))
    for square in squares:
        square[tuple(random.integers(0, 2, 2))] += random.integers(20, 36)
    squares = [np.rot90(square, turn % 4)[:: 1 - turn % 3 // 2 * 2] for turn, square in enumerate(squares)]

    views = np.array([[np.rot90(side, turn) for side in (s, s.T) for turn in range(4)] for s in squares])
    differences = (np.abs(views - square) for square in squares)
    pairs = [((np.square(d).mean((2, 3)) <= 25) & (d.max((2, 3)) <= 30)).any(1) for d in differences]
    count, expected = connected_components(np.array(pairs))
    found = copies.find_copies([square.astype(np.uint8).tobytes() for square in squares])
    assert 4 < count < 100
    assert len(set(found)) == len(set(zip(found, expected, strict=True))) == count
