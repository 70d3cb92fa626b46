"""Bad photos, interrupted runs, and folders that belong to something else."""

import json
import shutil
import signal
import struct
import subprocess
import sys
import threading
import time
from pathlib import Path
from unittest.mock import Mock

import pytest
from datasets.sources import contents, write
from inspection.flights import colour_model, exif, inspect, paint, save, table

from insulator_plugins.errors import InsulatorError


@pytest.fixture
def flight(card):
    for name in "abcd":
        save(card / f"{name}.jpg")
    return card


def statuses(out):
    return {row["photo"]: row["status"] for row in table(out / "photos.csv")}


def photos_searched(source, out):
    counter = Mock()
    inspect(source, colour_model(before=counter), out)
    return counter.call_count / 2  # A photo with one large string is looked at twice.


def assert_refused(source, out, message, model=None, **settings):
    before = contents(out)
    with pytest.raises(InsulatorError, match=message):
        inspect(source, model or colour_model(), out, **settings)
    assert contents(out) == before


def test_every_photo_gets_a_row_and_stays_as_it_was(card, out):
    save(card / "100/DJI_0001.JPG")
    save(card / "101/DJI_0001.JPG", paint([]))
    save(card / "101/DJI_0002.JPG", format="MPO", save_all=True, append_images=[paint([])])
    write(card, {"100/DJI_0001.DNG": b"raw", "100/DJI_0003.DNG": b"raw", "100/DJI_0004.MP4": b"film"})
    before = contents(card)
    results = inspect(card, colour_model(), out)
    assert statuses(out) == {
        "100/DJI_0001.JPG": "defects",
        "100/DJI_0001.DNG": "passed_over",
        "100/DJI_0003.DNG": "unreadable",
        "100/DJI_0004.MP4": "passed_over",
        "101/DJI_0001.JPG": "no_insulator",
        "101/DJI_0002.JPG": "defects",
    }
    assert len({result.preview for result in results}) == 4
    assert contents(card) == before


DAMAGE = {
    "cut": lambda data: data[:-300],
    "cut and closed": lambda data: data[:-900] + b"\xff\xd9",
    "cut and filled with zeros": lambda data: data[:-900] + bytes(90_000),
    "cut in its header": lambda data: data[:30],
    "empty": lambda data: b"",
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_photo_is_never_free_of_defects_and_is_tried_again(flight, out, damage):
    path = save(flight / "b.jpg", exif=exif())
    intact = path.read_bytes()
    path.write_bytes(DAMAGE[damage](intact))
    inspect(flight, colour_model(), out)
    first, damaged, *others = table(out / "photos.csv")
    assert (damaged["status"], damaged["defects"]) == ("unreadable", "")
    assert damaged["problem"]
    assert damaged["latitude"] == ("10.5" if path.stat().st_size > 30 else "")
    assert {row["status"] for row in (first, *others)} == {"defects"}

    path.write_bytes(intact)
    assert photos_searched(flight, out) == 1
    assert statuses(out)["b.jpg"] == "defects"


def test_a_photo_past_the_limit_is_refused_by_its_header(flight, out):
    header = save(flight / "huge.bmp").read_bytes()[:54]
    write(flight, {"huge.bmp": header[:18] + struct.pack("<ii", 13000, 13000) + header[26:]})
    assert photos_searched(flight, out) == 4
    assert statuses(out)["huge.bmp"] == "too_large"


def test_a_report_holds_no_path_of_this_computer(flight, out, tmp_path):
    (flight / "gone.jpg").symlink_to(tmp_path / "nowhere")
    inspect(flight, colour_model(), out)
    assert statuses(out)["gone.jpg"] == "unreadable"
    assert not any(tmp_path.name.encode() in data for data in contents(out).values())


KILLED_AT_THE_THIRD_PHOTO = """
import itertools, os, pathlib, signal, sys, time
from inspection.flights import colour_model
from insulator_plugins import inspection
def kill_once_two_are_saved():
    while len(list(pathlib.Path(sys.argv[2]).glob("results/*.json"))) < 2:
        time.sleep(0.01)
    os.kill(os.getpid(), signal.SIGKILL)
inspection.PHOTOS_AT_ONCE = 1
looks = itertools.count(1)
model = colour_model(before=lambda: next(looks) == 5 and kill_once_two_are_saved())
assert not {"torch", "ultralytics"} & set(sys.modules)
inspection.inspect_flight(sys.argv[1], sys.argv[2], model=model)
"""


def test_a_killed_run_resumes_and_ends_like_an_unbroken_one(flight, out, tmp_path):
    command = [sys.executable, "-c", KILLED_AT_THE_THIRD_PHOTO, flight, out]
    assert subprocess.run(command, cwd=Path(__file__).parents[1], timeout=120).returncode == -signal.SIGKILL
    assert not (out / "photos.csv").exists()
    assert photos_searched(flight, out) == 2
    assert photos_searched(flight, tmp_path / "unbroken") == 4
    assert contents(out) == contents(tmp_path / "unbroken")


def test_an_interruption_drops_the_photos_that_are_waiting(card, out):
    for number in range(30):
        save(card / f"{number}.jpg", paint([]).resize((64, 64)))
    interrupt = Mock(side_effect=KeyboardInterrupt)
    with pytest.raises(KeyboardInterrupt):
        inspect(card, colour_model(before=lambda: time.sleep(0.05) or interrupt()), out)
    assert interrupt.call_count < 30


def test_the_model_is_only_ever_run_by_one_thread(flight, out):
    threads = set()
    inspect(flight, colour_model(before=lambda: threads.add(threading.get_ident())), out)
    assert len(threads) == 1


@pytest.mark.parametrize("loss", ["result", "picture"])
def test_what_was_half_written_or_deleted_is_made_again(flight, out, loss):
    inspect(flight, colour_model(), out)
    before = contents(out)
    if loss == "result":
        next(out.glob("results/*")).write_bytes(b'{"photo": "a')
    else:
        next(out.glob("pictures/*")).unlink()
    assert photos_searched(flight, out) == (loss == "result")
    assert contents(out) == before


def test_moved_photos_resume_and_new_ones_are_added(flight, out, tmp_path):
    inspect(flight, colour_model(), out)
    copy = shutil.copytree(flight, tmp_path / "copy", copy_function=shutil.copy)
    save(copy / "e.jpg")
    assert photos_searched(copy, out) == 1
    assert len(statuses(out)) == 5


def test_a_report_among_the_photos_is_not_inspected(flight, out):
    assert [photos_searched(flight, folder) for folder in (flight / "in", flight / "in", out)] == [4, 0, 4]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model": colour_model(sha256="other")}, "another model"),
        ({"conf": 0.5}, "conf 0.3, not 0.5"),
        ({"tile_size": 640}, "tile_size"),
        ({"close_look": False}, "close_look"),
        ({"defect_classes": ["broken"]}, "defect_classes"),
    ],
)
def test_other_settings_are_never_mixed_in(flight, out, change, message):
    inspect(flight, colour_model(), out)
    assert_refused(flight, out, message, **change)


def test_another_card_does_not_replace_a_report(flight, out, tmp_path):
    inspect(flight, colour_model(), out)
    assert_refused(save(tmp_path / "other/a.jpg", paint([])).parent, out, "none of its 4, such as a.jpg, is here")


@pytest.mark.parametrize("files", [{"index.html": "mine"}, {"inspection.json": "[]"}, {"inspection.json": "{"}])
def test_a_folder_that_is_not_a_report_is_left_alone(flight, out, files):
    assert_refused(flight, write(out, files), "neither a report")
    assert_refused(flight, flight, "neither a report")
    assert_refused(flight, flight / "a.jpg", "neither a report")


def test_a_newer_format_is_left_alone(flight, out):
    inspect(flight, colour_model(), out)
    manifest = json.loads((out / "inspection.json").read_bytes())
    assert (manifest["format"], manifest["version"]) == ("insulator-inspection", 3)
    assert_refused(flight, write(out, {"inspection.json": manifest | {"version": 4}}), "newer release")
    for version in (0, "2", None):
        assert_refused(flight, write(out, {"inspection.json": manifest | {"version": version}}), "no such version")


def test_a_folder_without_photos_starts_no_report(card, out):
    assert_refused(write(card, {"notes.txt": "x"}), out, "holds no photos")
    assert not out.exists()
