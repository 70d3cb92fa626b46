"""The review server: whom it answers, what it serves, and that no saved change is lost."""

import errno
import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import pytest
from inspection.flights import BLUE, RED, colour_model, inspect, paint, save, table
from PIL import Image
from report.reports import BOX, PICTURE, make_report, photo
from review.reviewing import Window, serving

from insulator_plugins.review.session import Session


@pytest.fixture
def ids(out):
    make_report(out, [photo(f"{n}.jpg", BOX) for n in range(6)])
    return [row["id"] for row in table(out / "defects.csv")]


def notes(out):
    report = Session(out).report
    return [report.repair_of[finding.id].note for finding in report.defects]


def test_it_answers_only_its_own_page(out, ids):
    with serving(out) as address:
        window, act = Window(address), {"act": "judge", "ids": ids, "note": "x"}
        assert window.address.hostname == "127.0.0.1"
        assert window.request("")[0] == window.request(PICTURE, Origin=f"http://{window.address.netloc}")[0] == 200
        for path in ("/", "/index.html", f"/wrong/{PICTURE}", "/%C3%A9/"):
            assert window.request(path)[0] == 403
        for headers in ({"Host": "example.test"}, {"Origin": "http://example.test"}, {"Origin": "null"}):
            assert window.request("", **headers)[0] == 403
            assert window.request("changes?since=0&seen=0", act, **headers)[0] == 403
        assert window.request("changes?since=0&seen=0", act, **{"Content-Type": "text/plain"})[0] == 415
    assert not any(notes(out))


def test_it_serves_nothing_outside_the_report_and_its_photos(card, out, tmp_path):
    tags = Image.Exif()
    tags[0x0112] = 6
    save(card / "turned.jpg", exif=tags)
    save(card / "replaced.jpg")
    inspect(card, colour_model(), out)
    save(card / "replaced.jpg", paint([]))
    save(card / "later.jpg")
    (out / "pictures/link.jpg").symlink_to(save(tmp_path / "private.jpg"))
    with serving(out) as address:
        window = Window(address)
        assert Image.open(BytesIO(window.request("original?photo=turned.jpg")[1])).size == (160, 320)
        others = ("replaced.jpg", "later.jpg", "../private.jpg")
        paths = ("pictures/link.jpg", "pictures/..%2F..%2Fprivate.jpg", "../private.jpg", "inspection.json")
        for path in (*(f"original?photo={name}" for name in others), *paths):
            assert window.request(path)[0] == 404


def test_a_defect_is_shown_on_its_whole_string(card, out):
    inspect(
        save(card / "a.png", paint([(BLUE, (100, 300, 1500, 500)), (RED, (200, 360, 280, 440))], (1600, 900))),
        colour_model(),
        out,
    )
    with serving(out) as address:
        picture = Image.open(
            BytesIO(Window(address).request(f"string?finding={table(out / 'defects.csv')[0]['id']}")[1])
        )
    row = [
        picture.getpixel((x, picture.height * 4 // 9))[2] > 200 for x in (5, picture.width * 9 // 10, picture.width - 5)
    ]
    assert row == [False, True, False]  # The sky, the string's far end, and the sky again.


def test_a_download_has_the_latest_change(out, ids):
    with serving(out) as address:
        (window := Window(address)).act("judge", ids=ids[:1], note="just now")
        assert b"just now" in window.request("repairs.csv")[1]
        assert b"just now" in window.request("work_order.html")[1]


def test_two_windows_lose_nothing_to_each_other(out, ids):
    with serving(out) as address, serving(out) as second_address:
        first, second = Window(address), Window(second_address)
        mine = first.act("judge", ids=ids[:1], note="first")
        assert second.act("judge", ids=ids[:1], note="second")["status"] == 409
        (news,) = second.act("judge", ids=ids[:1], severity="low")["changes"]["repairs"].values()
        assert (news["note"], news["severity"]) == ("first", "low")
        assert "another window" in first.act("undo", revision=mine["saved"])["error"]
        with ThreadPoolExecutor(5) as pool:
            windows = [Window(one) for one in (address, second_address) * 3]
            list(pool.map(lambda window, id: window.act("judge", ids=[id], note=id), windows, ids[1:]))
    assert notes(out) == ["first", *ids[1:]]


def test_a_full_disk_is_said_so_and_loses_nothing(out, ids, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with serving(out) as address:
        (window := Window(address)).act("judge", ids=ids[:1], note="before")
        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", full)
            assert "No space left" in window.act("judge", ids=ids[1:2], note="during")["error"]
            assert window.request("repairs.csv")[0] == 503
        window.act("judge", ids=ids[2:3], note="after")
    assert [row["note"] for row in table(out / "defects.csv")][:3] == ["before", "", "after"]


def test_a_run_during_a_review_shows_up(out, ids):
    with serving(out) as address:
        before = (window := Window(address)).act("judge", ids=ids[:1], note="kept")
        make_report(out, [photo("new.jpg", BOX)])
        assert window.act("judge", ids=ids[1:2], note="too")["edition"] != before["edition"]
    assert [row["note"] for row in table(out / "defects.csv")] == ["kept", "too", *[""] * 5]


def as_in_a_terminal():
    signal.signal(signal.SIGHUP, signal.SIG_DFL)  # The tests may run under nohup.


def test_a_server_that_is_killed_or_loses_its_terminal_loses_nothing(out, ids):
    command = [sys.executable, "-c", "from insulator_plugins.cli import app; app()", "review", out, "--no-browser"]
    for stop in (signal.SIGKILL, signal.SIGHUP, signal.SIGTERM):
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, preexec_fn=as_in_a_terminal) as server:
            try:
                address = next(filter(None, (re.search(r"http\S+", line) for line in server.stdout)))[0]
                assert Window(address).act("judge", ids=[ids.pop(0)], note=stop.name)["status"] == 200
            finally:
                server.stdout.close()  # As a closed terminal does.
                server.send_signal(stop)
        assert stop == signal.SIGKILL or stop.name in (out / "work_order.html").read_text("utf-8")
        with (out / "review.jsonl").open("ab") as journal:
            journal.write(b'{"version": 1, "findings": {"half a li')
    assert [row["note"] for row in table(out / "defects.csv")][:3] == ["SIGKILL", "SIGHUP", "SIGTERM"]
