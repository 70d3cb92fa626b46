"""Writing a report's pages and tables, opening it in Chromium, and saving a verdict.

    python -m benchmarks.speed.review 50 5000

A simulated line: ten posed photos at each tower, which show two defects, and a false finding in every third photo.
"""

import argparse
import shutil
import statistics
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image
from playwright.sync_api import Page, sync_playwright

from insulator_plugins.imaging.rectangles import Rect
from insulator_plugins.inference.results import Detection, PhotoResult, Settings
from insulator_plugins.report.export import export_report
from insulator_plugins.report.pictures import picture_path
from insulator_plugins.report.store import Manifest, ReportFolder, open_for_run
from insulator_plugins.review.server import listen
from insulator_plugins.review.session import Exporter, Session
from tests.report.simulated import HEIGHT, TOWER, WIDTH, neighbours, orbit


def simulated_report(folder: Path, photos: int) -> ReportFolder:
    rng = np.random.default_rng(0)
    settings = Settings("none", 0.25, None, ["broken"])
    with open_for_run(folder, Manifest(settings, "simulated", "none", ["insulator", "broken"])) as report:
        picture = picture_path("any", "photo")
        (folder / picture).parent.mkdir()
        Image.effect_noise((256, 256), 20).save(folder / picture, quality=88)
        for tower in range(photos // 10):
            shots = orbit(neighbours(rng, 4), rng, 10, gps=0.02, compass=0.1, tower=TOWER.moved(300 * tower, 0))
            for number, (camera, boxes) in enumerate(shots):
                x, y = rng.integers(0, HEIGHT - 60, 2).tolist()
                found = [*boxes.values(), *[Rect(x, y, x + 60, y + 60)] * (number % 3 == 0)]
                defects = [Detection("broken", round(rng.uniform(0.3, 1), 4), box, crop=picture) for box in found]
                name = f"{tower:04}/{number}.jpg"
                report.save_result(
                    PhotoResult(name, "defects", camera, None, name, WIDTH, HEIGHT, picture, [], defects)
                )
    return report


def seconds(work) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def measure(report: ReportFolder, page: Page) -> Iterator[float]:
    yield seconds(lambda: export_report(report))
    yield seconds(lambda: (page.goto((report.path / "index.html").as_uri()), page.wait_for_selector(".card")))
    yield seconds(lambda: page.locator("#confidence").fill("0.5"))
    exporter = Exporter(report.path, print)
    server, address = listen(Session(report.path, exporter.soon), exporter)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    page.goto(address)
    page.locator(".card").first.click()

    def confirm() -> None:
        page.keyboard.press("c")
        page.wait_for_selector("#viewer .saving:not(.busy, .unsaved)")

    yield statistics.median(seconds(confirm) for _ in range(7))
    server.shutdown()
    exporter.now()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=int, nargs="+")
    print("| photos | write all files, s | open the page, s | filter, s | key to saved, s |\n|--:|--:|--:|--:|--:|")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for photos in parser.parse_args().photos:
            with TemporaryDirectory() as folder, browser.new_page() as page:
                times = measure(simulated_report(Path(folder) / "report", photos), page)
                print(f"| {photos:,} |", *(f"{one:.2f} |" for one in times))


if __name__ == "__main__":
    main()
