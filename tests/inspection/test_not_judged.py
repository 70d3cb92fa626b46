"""A photo is called free of defects only if its strings could be judged, and no file is dropped without a word."""

import os

import pytest
from datasets.sources import write
from inspection.flights import BLUE, RED, STRING, colour_model, inspect, paint, save, table
from PIL import ImageFilter

from insulator_plugins.imaging.detections import from_rows
from insulator_plugins.inference.model import Model
from insulator_plugins.inspection import summary
from insulator_plugins.report.store import ReportFolder


def discs(x, y, count):
    return [(BLUE, (x + 16 * number, y, x + 16 * number + 8, y + 40)) for number in range(count)]


def marking(string):
    """A model that marks a string in the middle, however the photo looks."""
    found = from_rows([(*string, 0.9, 0)])
    return Model("fixed", "fixed", ["insulator", "broken"], 640, lambda pictures, *_: [found] * len(pictures))


def said(out):
    report = ReportFolder(out)
    return "\n".join(summary(report.results(), report.manifest))


def test_a_thermal_picture_is_passed_over(card, out):
    save(card / "DJI_0001_T.JPG")
    save(card / "DJI_0001_W.JPG")
    assert [result.status for result in inspect(card, colour_model(), out)] == ["passed_over", "defects"]
    assert "Passed over: DJI_0001_T.JPG is a thermal picture" in said(out)


SPOILED = {
    "none_found": lambda photo: photo,
    "too_dark": lambda photo: photo.point(lambda level: level // 10),
    "blurred": lambda photo: photo.filter(ImageFilter.GaussianBlur(3)),
    "blurred by motion": lambda photo: photo.filter(ImageFilter.BoxBlur((0, 5))),
}


@pytest.mark.parametrize("spoiled", SPOILED)
def test_dark_and_blurred_strings_are_not_judged(card, out, spoiled):
    save(card / "a.jpg", SPOILED[spoiled](paint(discs(196, 140, 16), (640, 320))))
    (result,) = inspect(card, marking((196, 140, 444, 180)), out)
    assert result.status == spoiled.split()[0]


@pytest.mark.parametrize(
    ("shapes", "close_look", "status"),
    [
        ([], True, "no_insulator"),
        ([(BLUE, (100, 100, 200, 160))], True, "too_small"),
        ([(BLUE, (100, 100, 400, 160))], True, "none_found"),
        ([(BLUE, (100, 100, 400, 160))], False, "too_small"),  # As the network saw it.
        ([(BLUE, (100, 100, 400, 160)), (BLUE, (700, 300, 800, 360))], True, "none_found"),
        ([(BLUE, (100, 100, 240, 160)), (BLUE, (700, 300, 800, 360))], True, "too_small"),
        ([(BLUE, (100, 100, 200, 160)), (RED, (130, 110, 170, 150))], True, "defects"),
    ],
)
def test_the_main_strings_must_be_large_enough(card, out, shapes, close_look, status):
    (result,) = inspect(save(card / "a.png", paint(shapes, (1200, 600))), colour_model(), out, close_look=close_look)
    assert result.status == status


def test_the_summary_counts_what_was_not_judged(card, out):
    inspect(save(card / "sky.jpg", paint([])).parent, colour_model(), out)
    assert "No photo could be judged" in said(out)
    assert "no defect" not in said(out).lower()

    inspect(save(card / "sound.jpg", paint([(BLUE, STRING)])).parent, colour_model(), out)
    assert "no defect found: 1\nPhotos not judged, which may show defects: 1\n  no insulator recognised: 1" in said(out)


def test_a_model_without_insulators_calls_no_photo_clean(card, out):
    (result,) = inspect(save(card / "a.jpg", paint([])), colour_model(["broken"]), out)
    assert result.status == "no_insulator"
    assert "has no class for insulators" in said(out)


def test_every_picture_and_video_is_inspected_or_named(card, out):
    for name in ("a.jfif", "b.JPE", ".c.jpg", ".old/d.jpg"):
        save(card / name, format="JPEG")
    others = ["a.DNG", "e.jp2", "f.HIF", "g.3FR", "h.gif", "i.MOV", "j.insv", "._a.jfif", ".git/HEAD", "i.SRT", "k.txt"]
    inspect(write(card, dict.fromkeys(others, b"stand-in")), colour_model(), out)
    statuses = {row["photo"]: row["status"] for row in table(out / "photos.csv")}
    assert statuses == {
        **dict.fromkeys(["a.jfif", "b.JPE"], "defects"),
        **dict.fromkeys(["e.jp2", "f.HIF", "g.3FR", "h.gif"], "unreadable"),
        **dict.fromkeys([".c.jpg", ".old", "a.DNG", "i.MOV", "j.insv"], "passed_over"),
    }
    assert "Passed over: i.MOV is a video" in said(out)
    assert "Photos inspected: 2 of 6" in said(out)


def test_a_folder_or_link_that_cannot_be_read_does_not_stop_the_run(card, out, monkeypatch):
    write(card, {"locked/b.jpg": b"", "lost+found/c": b""})
    (card / "loop.jpg").symlink_to(save(card / "a.jpg").with_name("loop.jpg"))
    scandir = os.scandir

    def forbidding(folder):  # Permissions would not stop root.
        if folder in (card / "locked", card / "lost+found"):
            raise PermissionError(13, "Permission denied")
        return scandir(folder)

    monkeypatch.setattr(os, "scandir", forbidding)
    statuses = {result.photo: result.status for result in inspect(card, colour_model(), out)}
    assert statuses == {
        "a.jpg": "defects",
        "locked": "unreadable",
        "loop.jpg": "unreadable",
        "lost+found": "passed_over",
    }
