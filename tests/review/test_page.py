"""Reviewing in real browsers."""

import errno
import os
import threading
from contextlib import contextmanager

import pytest
from inspection.flights import colour_model, inspect, save, table
from playwright.sync_api import expect
from report.browsing import browser, chromium_only  # noqa: F401
from report.reports import BOX, PICTURE, circled, make_report, photo
from review.reviewing import serving

from insulator_plugins.imaging.camera import Camera
from insulator_plugins.inference.results import Detection
from insulator_plugins.review.session import Session


@pytest.fixture
def open_first(browser):  # noqa: F811
    """Opens the first card in a new window. An error in a script fails the test."""
    faults, contexts = [], []

    def open_window(address, **options):
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.goto(address)
        page.locator(".card").first.click()
        return page

    yield open_window
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def slow_answers(monkeypatch):
    """Within `with slow_answers():`, the server saves nothing. It catches up afterwards."""
    may_save, save_now = threading.Event(), Session.save
    may_save.set()
    monkeypatch.setattr(Session, "save", lambda *arguments: may_save.wait() and save_now(*arguments))

    @contextmanager
    def holding():
        may_save.clear()
        try:
            yield
        finally:
            may_save.set()

    return holding


def saved(page):
    expect(page.locator("#viewer .saving")).to_have_text("Saved")


def type_keys(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def press(page, *keys):
    type_keys(page, *keys)
    saved(page)


def rows(out, *columns):
    return sorted(tuple(row[column] for column in columns) for row in table(out / "repairs.csv"))


def single_views(names):
    return [photo(f"{name}.jpg", BOX) for name in names]


def test_by_keyboard(out, open_first, slow_answers):
    make_report(out, [*circled(), *single_views("xyz")])
    with serving(out) as address:
        page = open_first(address)
        with slow_answers():
            type_keys(page, "ArrowDown", "Shift+X", "s")
        saved(page)
        expect(page.locator("#place")).to_have_text("1 of 5")
        press(page, "m", "Space", "Enter")
        expect(page.locator("#place")).to_have_text("1 of 4")
        with slow_answers():
            type_keys(page, "4", "n")
            page.keyboard.type("<u>cx</u>")
            type_keys(page, "Tab", "1", "Tab", "B", "Enter", "ArrowRight", "x", "x", "c", "z", "z")
            expect(page.locator("#place")).to_have_text("3 of 4")
            type_keys(page, "l")
        saved(page)
        page.reload()
        expect(page.locator("#viewer-class")).to_have_text("flashover 0.90")
        expect(page.locator("u")).to_have_count(0)
    assert rows(out, "class", "verdict", "severity", "note", "circuit", "phase", "views") == [
        ("broken", "confirmed", "critical", "<u>cx</u>", "1", "B", "3"),
        ("broken", "unreviewed", "", "", "", "", "1"),
        ("flashover", "unreviewed", "", "", "", "", "1"),
    ]


def test_undo_shows_what_it_takes_back_and_redo_restores_it(out, open_first, slow_answers):
    make_report(out, single_views("ab"))
    with serving(out) as address:
        page = open_first(address)
        with slow_answers():
            page.locator("#note").fill("mine")
            page.locator("#next").click()
            expect(page.locator("#viewer-title")).to_have_text("b.jpg")
        saved(page)
        page.locator("#undo").click()
        saved(page)
        expect(page.locator("#viewer-title")).to_have_text("a.jpg")
        expect(page.locator("#told")).to_contain_text("Undone: the note on R-")
        expect(page.locator("#note")).to_have_value("")
        page.reload()
        page.locator("#redo").click()
        expect(page.locator("#note")).to_have_value("mine")
        saved(page)
    assert rows(out, "photo", "note") == [("a.jpg", "mine"), ("b.jpg", "")]


def test_a_double_click_rejects_one_repair_and_a_photo_moves_to_a_new_tower(out, open_first):
    make_report(out, single_views("abc"))
    with serving(out) as address:
        page = open_first(address)
        if page.context.browser.browser_type.name == "chromium":
            page.locator("[data-verdict=rejected]").dblclick()
        else:  # Firefox's driver does not count clicks, so they must come together even on a busy machine.
            page.locator("[data-verdict=rejected]").evaluate("button => { button.click(); button.click() }")
        expect(page.locator("#place")).to_have_text("2 of 3")
        page.once("dialog", lambda question: question.accept("T-7"))
        page.locator("#move").select_option(label="New tower…")
        expect(page.locator("#viewer-tower")).to_have_text("T-7")
        press(page, "Escape")
        expect(page.locator("#tower option")).to_have_text(["All", "No position", "T-7"])
    assert rows(out, "photo", "tower") == [("b.jpg", "T-7"), ("c.jpg", "No position")]


def test_several_repairs_of_one_tower_are_merged_at_once(out, open_first, slow_answers):
    others = [photo("e.jpg", Detection("flashover", 0.5, BOX, crop=PICTURE)), photo("far/f.jpg", BOX)]
    make_report(out, [*single_views("abcd"), *others])
    with serving(out) as address:
        page = open_first(address)
        page.locator("#merge").click()
        tiles = page.locator("button.tile")
        expect(tiles).to_contain_text(["b.jpg", "c.jpg", "d.jpg", "becomes broken"])
        page.wait_for_function("() => document.querySelector('.tile img').naturalWidth > 0")
        tiles.nth(0).click()
        tiles.nth(2).click(modifiers=["Shift"])
        with slow_answers():
            page.get_by_role("button", name="Merge 4 repairs").click()
            expect(page.locator("#place")).to_have_text("1 of 3")
            type_keys(page, "c", "x")
        saved(page)
        press(page, "z", "z", "z")
        expect(page.locator("#place")).to_have_text("1 of 6")
        press(page, "y", "y", "y")
    assert rows(out, "class", "views", "verdict") == [("broken", "4", "confirmed"), ("flashover", "1", "unreviewed")]


def test_panning_moving_drawing_checking_and_zooming(card, out, open_first):
    inspect(save(card / "a.png"), colour_model(), out)
    with serving(out) as address:
        page = open_first(address)

        def drag(start, by):
            """In pixels of the photo, or from a handle."""
            frame = page.locator("#picture image").first.evaluate("image => image.getBoundingClientRect().toJSON()")
            scale = frame["width"] / 320
            if isinstance(start, str):
                handle = page.locator(f"[data-edges='{start}'] .reach").bounding_box()
                x, y = handle["x"] + handle["width"] / 2, handle["y"] + handle["height"] / 2
            else:
                x, y = frame["x"] + start[0] * scale, frame["y"] + start[1] * scale
            page.mouse.move(x, y)
            page.mouse.down()
            page.mouse.move(x + by[0] * scale, y + by[1] * scale)
            page.mouse.up()
            saved(page)

        drag((160, 70), (-15, 5))
        assert not (out / "review.jsonl").exists()
        drag("0123", (10, 5))
        drag("23", (10, 6))
        press(page, "d")
        drag((80, 90), (-40, -40))
        press(page, "k", "f", "+")
        expect(page.locator("#resolution")).to_have_text("Full resolution")
    boxes = [int(row[edge]) for row in table(out / "defects.csv") for edge in ("x1", "y1", "x2", "y2")]
    assert boxes == pytest.approx([150, 61, 200, 99, 40, 50, 80, 90], abs=1)
    assert table(out / "towers.csv")[0]["checked"] == "1"


@pytest.mark.usefixtures("chromium_only")
def test_by_touch(out, open_first):
    make_report(out, [photo(f"{n}.jpg", BOX, camera=Camera(50 + n / 20_000, 8)) for n in range(3)])
    with serving(out) as address:
        page = open_first(address, viewport={"width": 360, "height": 700}, has_touch=True, is_mobile=True)
        for control in page.locator("#viewer :is(button, .reach):visible").all():
            assert control.bounding_box()["height"] >= 43.9
        page.locator("#close").tap()
        page.get_by_text("Filters and map").tap()
        page.locator("#viewer").evaluate("viewer => { viewer.onclick = () => window.wasClicked = true }")
        page.get_by_role("button", name="1.jpg", exact=True).tap()
        expect(page.locator("#viewer-title")).to_have_text("1.jpg")
        page.locator("#next").focus()
        assert page.evaluate("window.wasClicked") is None


def test_a_change_that_is_not_on_disk_is_not_shown_and_a_note_is_kept(out, open_first, slow_answers, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    make_report(out, single_views("abc"))
    with serving(out) as address:
        page = open_first(address)
        failure = page.locator("#viewer .failure")
        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", full)
            with slow_answers():
                type_keys(page, "c", "x")
            expect(failure).to_contain_text("and 1 later change. [Errno 28] No space left")
            expect(page.locator("#place")).to_have_text("1 of 3")
            expect(page.locator("#viewer-badges")).to_have_text("unreviewed")
            page.locator("#note").fill("mine")
            page.keyboard.press("Enter")
            expect(failure).to_contain_text("Not saved: the note")
        other = open_first(address)
        other.locator("#note").fill("theirs")
        press(other, "Enter")
        page.locator("#note").press("Enter")
        expect(page.locator("#note")).to_have_value("theirs\nmine")
        page.locator("#note").press("Enter")
        saved(page)
    assert rows(out, "verdict", "note")[-1] == ("unreviewed", "theirs\nmine")
