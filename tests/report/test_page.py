"""index.html and work_order.html in a real browser."""

import re
import shutil
from dataclasses import replace

import pytest
from datasets.sources import write
from inspection.flights import BLUE, DEFECT, GREEN, RED, STRING, colour_model, exif, inspect, paint, save
from playwright.sync_api import expect
from report.browsing import browser, chromium_only  # noqa: F401
from report.reports import BOX, PICTURE, circled, make_report, photo

from insulator_plugins.imaging.camera import Camera
from insulator_plugins.imaging.rectangles import Rect
from insulator_plugins.inference.results import Detection, PhotoResult

EDGES = "all => all.map(one => one.getBoundingClientRect()).map(box => [box.left, box.top, box.right, box.bottom])"


@pytest.fixture
def visit(browser, out):  # noqa: F811
    """Moves the report and opens it. Any error, or request beyond its folder, fails the test."""
    moved = out.with_name("moved #1 报告")
    page = browser.new_page()
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda request: request.url.startswith((moved.as_uri(), "data:")) or faults.append(request.url))

    def open_moved():
        page.goto((out.rename(moved) / "index.html").as_uri())
        return page

    yield open_moved
    page.close()
    assert not faults


def test_summary_filters_viewer_and_plot(card, out, visit):
    save(card / "a.jpg", paint([(GREEN, DEFECT)]), exif=exif())
    save(card / "b.png", paint([(BLUE, STRING), (RED, DEFECT)]), exif=exif(("N", 10, 30, 0.6), ("E", 20, 15, 36.3)))
    save(card / "c.jpg", paint([(BLUE, STRING)]))
    write(card, {"d.jpg": b""})
    inspect(card, colour_model(), out)
    shutil.rmtree(card)
    page = visit()
    cards = page.locator(".card b")

    expect(page.locator("#summary dd")).to_have_text(["2", "2", "4", "1"])
    expect(page.locator("#failed")).to_contain_text("d.jpg")
    expect(cards).to_have_text(["broken 0.90", "flashover 0.50"])
    page.wait_for_function("[...document.images].every(image => image.naturalWidth)")
    south_west, north_east = (dot.bounding_box() for dot in page.locator("#plot .defects circle").all())
    assert south_west["y"] - north_east["y"] == pytest.approx(2 * (north_east["x"] - south_west["x"]), rel=0.03)

    cards.first.click()
    expect(page.locator("#details")).to_contain_text("10.500167, 20.260083")
    expect(page.locator("#details")).to_contain_text("on insulator 1")
    box = page.locator("#photo .chosen rect").evaluate("r => (b => [b.x, b.y, b.width, b.height])(r.getBBox())")
    assert box == [140, 56, 40, 32]
    page.keyboard.press("ArrowRight")
    expect(page.locator("#viewer-title")).to_have_text("a.jpg")
    page.keyboard.press("Escape")

    page.get_by_label("broken").uncheck()
    expect(cards).to_have_text(["flashover 0.50"])
    expect(page.locator("#plot .defects circle")).to_have_count(2)  # A filter never paints a photo as clean.
    expect(page.locator("#plot .faded circle")).to_have_count(1)
    page.locator("#confidence").fill("0.6")
    expect(page.locator("#nothing")).to_have_text("Nothing matches the filters.")
    page.locator("#plot circle").first.click()
    expect(page.locator("#viewer-title")).to_have_text("a.jpg")
    page.keyboard.press("Escape")

    page.locator("#show-photos").click()
    expect(page.locator("#nothing")).to_be_visible()
    page.get_by_text("Clear the filters").click()
    expect(cards).to_contain_text(["1 defect", "1 defect", "No defect found", "Not inspected"])
    cards.last.click()
    expect(page.locator("#details")).to_contain_text("Not inspected")


def test_names_stay_text(card, out, visit):
    markup = "<u>{{ 1 }}\"'&amp;<!--塔"
    save(card / markup / f"{markup}.jpg", exif=exif())
    write(card / markup, {f"{markup}.png": b""})
    name = f"</script>{markup}"
    inspect(card / markup, replace(colour_model(("insulator", name)), name=markup), out)
    page = visit()
    expect(page.locator("h1")).to_have_text(markup)
    expect(page.locator("fieldset span")).to_have_text(name)
    expect(page.locator(".card b")).to_have_text(f"{name} 0.90")
    expect(page.locator(".card")).to_contain_text(f"{markup}.jpg")
    page.locator(".card").click()
    expect(page.locator("#viewer-title")).to_have_text(f"{markup}.jpg")
    expect(page.locator("u")).to_have_count(0)
    page.keyboard.press("Escape")
    page.get_by_role("link", name="Work order").click()
    expect(page.locator("article")).to_contain_text(f"{markup}.jpg")
    expect(page.locator("u")).to_have_count(0)


def many(photos, defects=1):
    boxes = [BOX.scaled(1 - n / 4) for n in range(defects)]
    return [photo(f"{n:04}.jpg", *boxes, camera=Camera(50 + n // 10 / 300, 8)) for n in range(photos)]


def test_a_long_flight_shows_one_page_of_cards_at_a_time(out, visit):
    make_report(out, many(400, defects=3))
    page = visit()
    expect(page.locator("#tabs button")).to_have_text(["1,200 repairs", "1,200 findings", "400 photos", "40 towers"])
    expect(page.locator("img")).to_have_count(60)
    page.locator("#more").click()
    expect(page.locator("img")).to_have_count(120)
    page.get_by_label("Search").fill("0399")
    expect(page.locator("img")).to_have_count(3)
    expect(page.locator("#more")).to_be_hidden()


@pytest.mark.parametrize(
    ("statuses", "headline"),
    [
        (["no_insulator", "blurred"], "No photo could be judged, so this says nothing about defects."),
        (["no_insulator", "none_found"], "1 of 2 photos judged. No defect is listed for it."),
    ],
)
def test_the_headline_says_what_was_not_judged(out, visit, statuses, headline):
    make_report(out, [photo(f"{status}.jpg", status=status) for status in statuses])
    page = visit()
    expect(page.locator("#nothing")).to_have_text(headline)
    expect(page.locator("#coverage")).to_contain_text(headline)
    expect(page.locator("#coverage")).to_contain_text("It misses chips.")
    page.locator("#show-unjudged").click()
    expect(page.locator(".card b").last).to_have_text("Not judged: no insulator recognised")
    assert "No defect found" not in page.locator("body").inner_text()


def test_every_photo_of_a_hover_can_be_reached_on_the_plot(out, visit):
    make_report(out, [photo(f"{n:02}.jpg", camera=Camera(50 + n // 60 / 300, 8)) for n in range(120)])
    page = visit()
    page.get_by_role("button", name="Tower 2:").click()
    topmost = """dots => dots.map(dot => {
        const box = dot.getBoundingClientRect();
        return document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2).parentNode.ariaLabel;
    })"""
    assert sorted(page.locator("#plot circle").evaluate_all(topmost)) == sorted(f"{n}.jpg" for n in range(60, 120))
    page.get_by_role("button", name="77.jpg").first.click()
    expect(page.locator("#viewer-title")).to_have_text("77.jpg")


def test_the_plot_works_by_keyboard(out, visit):
    make_report(out, many(20))
    page = visit()
    plot, scale = page.locator("#plot"), page.locator("#plot > text").last
    before = scale.text_content()
    plot.press("-")
    plot.press("-")
    expect(scale).not_to_have_text(before)
    for key in ("0", "ArrowRight", "ArrowRight", "Enter"):
        plot.press(key)
    expect(page.locator("#tower")).to_have_value("Tower 2")
    for key in ("ArrowRight", "ArrowRight", "Enter"):
        plot.press(key)
    expect(page.locator("#viewer-title")).to_have_text("0011.jpg")


def test_filters_match_what_is_shown_and_outlive_a_reload(out, visit):
    findings = [Detection(name, score, BOX, crop=PICTURE) for name, score in (("broken", 0.6463), ("broken", 0.6449))]
    flashover = Detection("flashover", 0.9, BOX, crop=PICTURE)
    make_report(out, [photo("a.jpg", findings[0]), photo("b.jpg", findings[1]), photo("c.jpg", flashover)])
    page = visit()
    page.locator("#confidence").fill("0.65")
    page.get_by_label("flashover").uncheck()
    expect(page.locator(".card b")).to_have_text(["broken 0.65"])
    page.locator("#show-photos").click()
    page.reload()
    expect(page.locator(".card.photo")).to_have_text([re.compile("a.jpg")])
    expect(page.get_by_label("flashover")).not_to_be_checked()


def line_with_gaps(out):
    """Six listed towers with long names, of which two have photos, and a video."""
    rows = [f"Northern ridge feeder 110 kV tower {n:04},{50 + n / 300},{8 + n / 300}" for n in range(6)]
    write(out.parent, {"towers.csv": "\n".join(["name,lat,lon", *rows])})
    first, last = Camera(50, 8), Camera(50 + 5 / 300, 8 + 5 / 300)
    flashover = Detection("flashover", 0.9, BOX, crop=PICTURE)
    photos = [photo("a.jpg", BOX, camera=first), photo("b.jpg", flashover, BOX.scaled(0.5), camera=last)]
    unjudged = [
        photo("sky.jpg", status="no_insulator", camera=last),
        PhotoResult("cut.jpg", "unreadable", last, "is cut"),
    ]
    make_report(
        out, [*photos, *unjudged, PhotoResult("a.mp4", "passed_over", problem="is a video")], out.parent / "towers.csv"
    )


def test_counts_and_gaps_agree_between_the_page_and_the_work_order(out, visit):
    line_with_gaps(out)
    page = visit()
    headline = (
        "2 of 4 photos judged. 3 repairs: 0 confirmed, 3 unreviewed. No photo shows 4 of 6 listed towers. "
        "1 video was passed over, not inspected."
    )
    expect(page.locator("#headline")).to_have_text(headline)
    expect(page.locator("#summary div")).to_have_text(
        ["repairs3", "repairs unreviewed3", "photos4", "photos not judged2"]
    )
    expect(page.locator("#tabs button")).to_have_text(["3 repairs", "3 findings", "4 photos", "6 towers"])
    page.get_by_role("link", name="Work order").click()
    for text in (headline, "a.mp4"):
        expect(page.locator("body")).to_contain_text(text)


def test_names_on_the_map_keep_their_numbers_and_cover_nothing(out, visit):
    line_with_gaps(out)
    page = visit()
    expect(page.locator("#plot .name", has_text="0000")).to_be_visible()
    names, squares = (
        [Rect(*edges) for edges in page.locator(selector).evaluate_all(EDGES)]
        for selector in ("#plot .name", "#plot rect")
    )
    assert len(names) >= 3
    assert not any((name & other).area for name in names for other in (*names, *squares) if other is not name)


def test_search_finds_towers_and_classes_and_prints_what_it_shows(out, visit):
    line_with_gaps(out)
    page = visit()
    tabs, printed = page.locator("#tabs button"), page.locator("[data-repair]:visible")
    page.get_by_label("Search").fill("tower 0003")
    expect(tabs).to_have_text(["0 of 3 repairs", "0 of 3 findings", "0 of 4 photos", "1 of 6 towers"])
    page.get_by_label("Search").fill("BROKEN")
    page.get_by_role("link", name="Print these 2 repairs").click()
    expect(page.locator("#excerpt")).to_contain_text("2 of its 3 repairs")
    expect(printed).to_contain_text(["broken", "broken"])
    expect(page.locator(".left-out")).to_have_text("This print leaves out 1 of this tower's repairs.")
    page.get_by_role("link", name="Report").click()
    page.locator("#tower").select_option(index=1)
    page.get_by_role("link", name="Print this tower").click()
    expect(printed).to_have_count(1)
    expect(page.locator("[data-tower]:visible")).to_contain_text("tower 0000")


def test_a_repair_is_drawn_at_its_own_position(out, visit):
    make_report(out, circled())
    page = visit()
    page.locator("#plot .repair").click()
    expect(page.locator("#details")).to_contain_text("Views of this defect")


def test_a_new_filter_shows_the_start_of_the_list(out, visit):
    make_report(out, many(70))
    page = visit()
    page.locator("#more").scroll_into_view_if_needed()
    page.get_by_label("Search").fill("0")
    expect(page.locator(".card").first).to_be_in_viewport(ratio=1)


def test_on_a_phone(out, visit):
    make_report(out, many(127))
    page = visit()
    page.set_viewport_size({"width": 320, "height": 640})
    page.reload()
    assert len({number.bounding_box()["height"] for number in page.locator("#summary dd").all()}) == 1
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
    expect(page.locator(".card").first).to_be_in_viewport(ratio=0.5)
    page.locator(".card").nth(1).click()
    for selector, text in (("#viewer-class", "broken 0.90"), ("#place", "2 of 127")):
        expect(page.locator(selector)).to_have_text(text)
        expect(page.locator(selector)).to_be_in_viewport(ratio=1)
    page.go_back()
    expect(page.locator("#viewer")).to_be_hidden()
    page.get_by_text("Filters and map").click()
    expect(page.locator("#plot .tower").first).to_be_visible()
    page.locator("#tower").select_option("Tower 2")
    page.get_by_text("Filters and map").click()
    expect(page.locator(".chip")).to_be_in_viewport(ratio=1)
    page.locator(".chip", has_text="Tower 2").click()
    expect(page.locator("#show-repairs")).to_have_text("127 repairs")


@pytest.mark.usefixtures("chromium_only")
def test_a_print_of_the_page_has_every_repair_and_its_position(out, visit):
    make_report(out, many(70))
    page = visit()
    page.evaluate("addEventListener('beforeprint', () => window.printed = document.body.textContent.split('{')[0])")
    page.pdf()
    assert page.evaluate("printed").count("Camera at 50.") == 70


@pytest.mark.usefixtures("chromium_only")
def test_the_work_order_has_a_page_for_each_tower(out, visit):
    far = [photo(f"far{n}.jpg", BOX, camera=Camera(50 + n, 8, time="2024-05-06T07:08:09")) for n in range(2)]
    make_report(out, [*circled(), *far, photo("sky.jpg", status="no_insulator", camera=Camera(50, 8))])
    page = visit()
    page.get_by_role("link", name="Work order").click()
    for text in ("unreviewed", "50.000000, 8.000000", "Of the camera", "2024-05-06 07:08", "sky.jpg (no insulator"):
        expect(page.locator(".tower").first).to_contain_text(text)
    expect(page.locator(".tower").last).to_contain_text("48.200000, 11.500000")
    expect(page.locator(".tower").last.locator("img")).to_have_count(4)
    assert len(re.findall(rb"/Type /Page\b", page.pdf())) == 1 + 3
