"""Going on with a reviewed report after its photos were sorted, renamed or saved again."""

import shutil
from pathlib import Path
from unittest.mock import Mock

import pytest
from inspection.flights import BLUE, RED, STRING, colour_model, exif, inspect, paint, save, table
from PIL import Image

from insulator_plugins.report.flight import link_photos, open_original
from insulator_plugins.report.store import ReportFolder
from insulator_plugins.review.session import Session


def damaged(left):
    return paint([(BLUE, STRING), (RED, (left, 56, left + 40, 88))])


def note(out, name, text):
    session = Session(out)
    ids = [finding.id for finding in session.report.defects if finding.photo == name]
    session.save({"act": "judge", "ids": ids, "note": text}, session.revision)
    session.save({"act": "check", "photo": name, "checked": True}, session.revision)


@pytest.fixture(autouse=True)
def reviewed(card, out):
    """Each photo's repair has the photo's first name as its note."""
    for name, left in (("a.jpg", 40), ("b.jpg", 120), ("c.jpg", 200)):
        save(card / name, damaged(left), exif=exif())
    inspect(card, colour_model(), out)
    for name in ("a.jpg", "b.jpg", "c.jpg"):
        note(out, name, name)


def go_on(card, out):
    """What the run says of the earlier photos, how many it searched, and each photo's note."""
    looks, lines = Mock(), []
    inspect(card, colour_model(before=looks), out, log=lines.append)
    return lines[-1], looks.call_count // 2, {row["photo"]: row["note"] for row in table(out / "repairs.csv")}


def test_going_on_reads_each_finished_photo_once(card, out, monkeypatch):
    opened, open_file = [], Path.open
    monkeypatch.setattr(Path, "open", lambda path, *how, **named: opened.append(path) or open_file(path, *how, **named))
    assert go_on(card, out)[1] == 0
    assert [path.name for path in opened if path.parent == card] == ["a.jpg", "b.jpg", "c.jpg"]


def test_photos_sorted_into_folders_keep_their_review_and_ids(card, out):
    ids = {repair.note: repair.id for repair in Session(out).report.repairs.values()}
    (card / "north").mkdir()
    (card / "a.jpg").rename(card / "north/first.jpg")
    (card / "b.jpg").rename(card / "a.jpg")
    account = "Found 3 of the report's 3 photos, 2 under another path."
    assert go_on(card, out) == (account, 0, {"north/first.jpg": "a.jpg", "a.jpg": "b.jpg", "c.jpg": "c.jpg"})
    assert {row["note"]: row["id"] for row in table(out / "repairs.csv")} == ids
    assert [row["checked"] for row in table(out / "photos.csv")] == ["yes"] * 3
    note(out, "a.jpg", "still b")
    (card / "a.jpg").rename(card / "b.jpg")
    assert go_on(card, out)[2]["b.jpg"] == "still b"


def test_two_cards_side_by_side(card, out):
    shutil.copytree(card, card / "first")
    for file in card.glob("*.jpg"):
        file.unlink()
    save(card / "a.jpg", damaged(80))
    save(card / "second/b.jpg", damaged(160))
    crops = {file: file.read_bytes() for file in out.glob("pictures/*")}
    notes = {f"first/{name}.jpg": f"{name}.jpg" for name in "abc"} | {"a.jpg": "", "second/b.jpg": ""}
    assert go_on(card, out)[1:] == (2, notes)
    assert go_on(card, out)[1:] == (0, notes)
    assert all(file.read_bytes() == content for file, content in crops.items())


def test_a_photo_that_was_saved_again_keeps_its_review_and_position(card, out):
    Image.open(card / "a.jpg").save(card / "a.jpg", quality=80)
    account, searched, notes = go_on(card, out)
    assert (account, searched, notes["a.jpg"]) == ("Found 3 of the report's 3 photos, 1 saved again.", 0, "a.jpg")
    folder = ReportFolder(out)
    first = folder.results()[0]
    assert (first.camera.latitude, open_original(folder, first).path) == (10.5, card / "a.jpg")


def test_a_photo_that_is_gone_or_replaced_stays_in_the_report(card, out):
    (card / "a.jpg").unlink()
    save(card / "b.jpg", damaged(130), exif=exif())
    account, searched, notes = go_on(card, out)
    assert account == "Found 1 of the report's 3 photos. The others, such as a.jpg, keep their findings and review."
    assert (searched, notes) == (1, {"a.jpg": "a.jpg", "b.jpg": "", "b.jpg (earlier)": "b.jpg", "c.jpg": "c.jpg"})
    assert go_on(card, out)[1:] == (0, notes)


def test_review_finds_sorted_photos_too(card, out, tmp_path):
    shutil.move(card, tmp_path / "archive/2024")
    save(tmp_path / "archive/a.jpg", damaged(80))
    assert len(link_photos(folder := ReportFolder(out), tmp_path / "archive").found) == 3
    assert [open_original(folder, result).path.parent.name for result in folder.results()] == ["2024"] * 3
