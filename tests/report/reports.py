"""Reports with findings of a test's choosing, made without a model."""

import numpy as np
from inspection.flights import paint
from report.simulated import HEIGHT, WIDTH, orbit

from insulator_plugins.imaging.camera import Camera
from insulator_plugins.imaging.rectangles import Rect
from insulator_plugins.inference.results import Detection, PhotoResult, Settings
from insulator_plugins.report.export import export_report
from insulator_plugins.report.store import Manifest, open_for_run
from insulator_plugins.report.tower_files import read_towers

PICTURE = "pictures/any.jpg"
STRING, BOX = Rect(400, 700, 2600, 1200), Rect(1000, 800, 1400, 1100)


def photo(name, *defects, camera=None, status=None):
    """A defect is a box, or a Finding."""
    found = [one if isinstance(one, Detection) else Detection("broken", 0.9, one, crop=PICTURE) for one in defects]
    status = status or ("defects" if found else "none_found")
    strings = [] if status == "no_insulator" else [Detection("insulator", 0.8, STRING)]
    return PhotoResult(name, status, camera or Camera(), None, name, WIDTH, HEIGHT, PICTURE, strings, found)


def circled(points=((0, 0, 130),), views=4, prefix="", **options):
    """Photos from around a tower, each of which shows all the points."""
    shots = orbit(dict(enumerate(points)), np.random.default_rng(0), views, **options)
    return [photo(f"{prefix}{n}.jpg", *boxes.values(), camera=camera) for n, (camera, boxes) in enumerate(shots)]


def make_report(out, results, towers=None):
    """Also adds to an earlier one, as a new run does."""
    settings = Settings("none", 0.25, None, ["broken", "flashover"])
    manifest = Manifest(settings, "line 7", "model.pt", ["insulator", *settings.defect_classes], "It misses chips.")
    with open_for_run(out, manifest) as report:
        report.save_listing([result.photo for result in results], [])
        for result in results:
            report.save_result(result)
        (out / PICTURE).parent.mkdir(exist_ok=True)
        paint().save(out / PICTURE)
        _, warnings, unwritten = export_report(report, towers and read_towers(towers))
        assert warnings == unwritten == []
    return report
