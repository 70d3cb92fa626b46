"""index.html in a real browser."""

import shutil
from dataclasses import replace

import pytest
from datasets.sources import write
from inspection.flights import BLUE, DEFECT, GREEN, RED, STRING, colour_model, exif, paint, save
from playwright.sync_api import expect, sync_playwright

from insulator_plugins.imaging.camera import Camera
from insulator_plugins.inspection.inspect import inspect
from insulator_plugins.inspection.report.folder import ReportFolder
from insulator_plugins.inspection.report.page import write_page
from insulator_plugins.inspection.report.results import Settings

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    if not executable:
        pytest.skip("chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture
def visit(browser, out):
    """Moves the report and opens it offline. Any error, or request beyond its folder, fails the test."""
    moved = out.with_name("moved #1 报告")
    page = browser.new_page(offline=True)
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda request: request.url.startswith(moved.as_uri()) or faults.append(request.url))

    def open_moved():
        page.goto((out.rename(moved) / "index.html").as_uri())
        return page

    yield open_moved
    page.close()
    assert not faults


def test_summary_filters_viewer_and_plot(card, out, visit):
    save(card / "a.jpg", paint([(GREEN, DEFECT)]), exif=exif())
    save(card / "b.png", paint([(BLUE, STRING), (RED, DEFECT)]), exif=exif(("N", 10, 30, 2), ("E", 20, 15, 37)))
    save(card / "c.jpg", paint([]))
    write(card, {"d.jpg": b""})
    inspect(card, colour_model(), out)
    shutil.rmtree(card)
    page = visit()
    cards = page.locator(".card b")

    expect(page.locator("#summary dd")).to_have_text(["4", "2", "2", "1"])
    expect(page.locator("#failed")).to_contain_text("d.jpg")
    expect(cards).to_have_text(["broken 0.90", "flashover 0.50"])
    page.wait_for_function("[...document.images].every(image => image.naturalWidth)")
    south_west, north_east = (dot.bounding_box() for dot in page.locator("#plot .defects circle").all())
    assert south_west["y"] - north_east["y"] == pytest.approx(2 * (north_east["x"] - south_west["x"]), rel=0.03)

    cards.first.click()
    expect(page.locator("#details")).to_contain_text("10.500556, 20.260278")
    expect(page.locator("#details")).to_contain_text("on insulator 1")
    box = page.locator("#photo .chosen rect").evaluate("r => (b => [b.x, b.y, b.width, b.height])(r.getBBox())")
    assert box == [140, 56, 40, 32]
    page.keyboard.press("ArrowRight")
    expect(page.locator("#viewer-title")).to_have_text("a.jpg")
    page.keyboard.press("Escape")

    page.get_by_label("broken").uncheck()
    expect(cards).to_have_text(["flashover 0.50"])
    expect(page.locator("#plot .defects circle")).to_have_count(1)
    page.locator("#confidence").fill("0.6")
    expect(page.locator("#nothing")).to_have_text("Nothing matches the filters.")
    page.locator("#plot circle").last.click()
    expect(page.locator("#viewer-title")).to_have_text("a.jpg")
    page.keyboard.press("Escape")

    page.locator("#show-photos").click()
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
    expect(page.locator(".card")).to_have_text(f"{name} 0.90{markup}.jpg")
    page.locator(".card").click()
    expect(page.locator("#viewer-title")).to_have_text(f"{markup}.jpg")
    expect(page.locator("u")).to_have_count(0)


def test_a_long_flight_shows_one_page_of_cards_at_a_time(card, out, visit):
    (result,) = inspect(save(card / "a.jpg"), colour_model(), out)
    results = [
        replace(result, photo=f"{n:04}.jpg", camera=Camera(50 + n / 1e4, 8), defects=result.defects * 3)
        for n in range(2000)
    ]
    settings = Settings("colours", 0.25, None, ["broken", "flashover"])
    write_page(ReportFolder(out), results, "long", "colours", settings)
    page = visit()
    expect(page.locator("#show-defects")).to_have_text("6,000 defects")
    expect(page.locator("#plot circle")).to_have_count(2000)
    expect(page.locator("img")).to_have_count(60)
    page.locator("#more").click()
    expect(page.locator("img")).to_have_count(120)
    page.get_by_label("Photo name").fill("1999")
    expect(page.locator("img")).to_have_count(3)
    expect(page.locator("#more")).to_be_hidden()
