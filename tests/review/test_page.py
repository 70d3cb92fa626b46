"""Reviewing in a real browser."""

import errno
import os

import pytest
from inspection.flights import colour_model, inspect, save, table
from playwright.sync_api import expect
from report.browsing import browser  # noqa: F401
from report.reports import BOX, circled, make_report, photo
from review.reviewing import serving


@pytest.fixture
def open_first(browser):  # noqa: F811
    """Opens the first card in a new window. An error in a script fails the test."""
    faults, context = [], browser.new_context()
    context.on("weberror", lambda fault: faults.append(fault.error))

    def open_window(address):
        page = context.new_page()
        page.goto(address)
        page.locator(".card").first.click()
        return page

    yield open_window
    context.close()
    assert not faults


def saved(page):
    expect(page.locator("#viewer .saving")).to_have_text("Saved")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
    saved(page)


def test_by_keyboard(out, open_first):
    make_report(out, [*circled(), *(photo(f"{name}.jpg", BOX) for name in "xyz")])
    with serving(out) as address:
        page = open_first(address)
        press(page, "ArrowDown", "Shift+X", "s")
        expect(page.locator("#place")).to_have_text("1 of 5")
        page.keyboard.press("Escape")
        expect(page.locator("#tabs button").first).to_have_text("5 repairs")
        page.locator(".card", has_text="2 views").click()
        press(page, "m", "Enter", "4", "n")
        page.keyboard.type("<u>cx</u>")
        press(page, "Enter", "ArrowRight", "x", "x", "c", "z", "z")
        expect(page.locator("#place")).to_have_text("4 of 5")
        press(page, "l")
        page.reload()
        expect(page.locator("#viewer-class")).to_have_text("flashover 0.90")
        expect(page.locator("u")).to_have_count(0)
    columns = ("class", "verdict", "severity", "note", "views")
    assert sorted(tuple(row[column] for column in columns) for row in table(out / "repairs.csv")) == [
        ("broken", "confirmed", "critical", "<u>cx</u>", "3"),
        ("broken", "unreviewed", "", "", "1"),
        ("flashover", "unreviewed", "", "", "1"),
    ]


def test_moving_drawing_checking_and_zooming(card, out, open_first):
    inspect(save(card / "a.png"), colour_model(), out)
    with serving(out) as address:
        page = open_first(address)
        frame = page.locator("#picture image").bounding_box()

        def drag(*points):
            for (x, y), button in zip(points, (page.mouse.down, page.mouse.up), strict=True):
                page.mouse.move(frame["x"] + x * frame["width"] / 320, frame["y"] + y * frame["width"] / 320)
                button()
            saved(page)

        drag((160, 70), (170, 75))
        drag((190, 93), (200, 99))
        press(page, "d")
        drag((80, 90), (40, 50))
        press(page, "k", "f", "+")
        expect(page.locator("#resolution")).to_have_text("Full resolution")
    boxes = [[int(row[edge]) for edge in ("x1", "y1", "x2", "y2")] for row in table(out / "defects.csv")]
    assert boxes == [[150, 61, 200, 99], [40, 50, 80, 90]]
    assert table(out / "towers.csv")[0]["checked"] == "1"


def test_a_change_that_is_not_on_disk_is_not_shown_and_a_note_is_kept(out, open_first, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    make_report(out, [photo("a.jpg", BOX), photo("b.jpg", BOX)])
    with serving(out) as address:
        page = open_first(address)
        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", full)
            page.keyboard.press("c")
            expect(page.locator("#viewer .failure")).to_contain_text("No space left")
            expect(page.locator("#viewer-badges")).to_have_text("unreviewed")
            page.locator("#note").fill("mine")
            with page.expect_response(lambda response: response.status == 507):
                page.keyboard.press("Enter")
        other = open_first(address)
        other.locator("#note").fill("theirs")
        press(other, "Enter")
        page.locator("#note").press("Enter")
        expect(page.locator("#note")).to_have_value("theirs\nmine")
        page.locator("#note").press("Enter")
        saved(page)
    assert table(out / "repairs.csv")[0]["note"] == "theirs\nmine"
