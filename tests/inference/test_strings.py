"""The shipped string reader, on rendered strings whose discs are known, behind a detector that says what it is told."""

import math
import pickle
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from inspection.flights import inspect, table
from PIL import Image

from insulator_plugins.datasets.rendering import landscapes
from insulator_plugins.datasets.rendering.geometry import facing_camera, project
from insulator_plugins.datasets.rendering.parts.damage import Damage
from insulator_plugins.datasets.rendering.parts.designs import Discs, Rod
from insulator_plugins.datasets.rendering.parts.hardware import Hardware
from insulator_plugins.datasets.rendering.parts.materials import GLASS, random_finish
from insulator_plugins.datasets.rendering.parts.steelwork import ROUND, STRAP, Steelwork
from insulator_plugins.datasets.rendering.parts.strings import String
from insulator_plugins.datasets.rendering.tracing.records import Daylight, blank_canvas
from insulator_plugins.errors import InsulatorError
from insulator_plugins.files import sha256
from insulator_plugins.imaging.detections import from_rows
from insulator_plugins.imaging.rectangles import Rect
from insulator_plugins.inference.model import Model, load_model
from insulator_plugins.inference.photo import inspect_photo
from insulator_plugins.report.store import ReportFolder
from insulator_plugins.zoo.weights import DEFAULT_FOR_FINE_TUNING, STRING_READER

SIZE, RADIUS, DISTANCE = (640, 560), 15, 200
DAY = Daylight((0.0, -0.6, -0.8), (0.0, -1.0, 0.0), 1.0, 0.6)
TWELVE = Discs(12, 1.1, 0.9, 0.35, 0.68, 0.8, 0.2, 2.0, 0.09, 3, 0.18, False, 0.2)
FINISH = random_finish(np.random.default_rng(0), GLASS)._replace(shell=(0.5, 0.8, 0.8), milkiness=0.6)
CLASSES = ("insulator", "broken", "nest")
STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture(scope="module")
def reader():
    return load_model(DEFAULT_FOR_FINE_TUNING, float32=True).reader


class Scene:
    """Lengths are in disc radii, from the picture's middle."""

    def __init__(self, folder, reader):
        self.path, self.reader = folder / "photo.png", reader
        self.canvas = blank_canvas(*SIZE, RADIUS * DISTANCE)
        self.steelwork, self.strings = Steelwork(), []

    def hang(self, missing=(), *, design=TWELVE, x=0, y=0, angle=0.0, tilt=0.25, sag=0.0):
        frame = facing_camera(np.array([x, y, DISTANCE]), angle, tilt).moved(-design.length / 2)
        hardware = Hardware(np.random.default_rng(1), self.steelwork)
        for end in (frame.turned(math.pi), frame.moved(design.length)):
            hardware.conductor(hardware.links(end, 2))
        gaps = tuple(range(disc - 1, disc) for disc in missing)
        self.strings.append(String(design, FINISH, frame, Damage(gaps), sag))
        return self.strings[-1]

    def cross(self, x, width, section=STRAP):
        path = np.array([[x - 4, -30, DISTANCE - 10], [x + 4, 30, DISTANCE - 10]])
        self.steelwork.sweep(path, section, width, np.full(3, 0.5))

    def box(self, string, first=1, last=None):
        """Around those discs. Disc 0, or one past the last, is on a fitting."""
        discs = np.arange(first - 1, last or string.design.count)
        rims = project(self.canvas, string.points(np.array([string.design.shell_at(disc) for disc in discs]), 1))
        return Rect(*np.rint([*rims.min((0, 1)) - 5, *rims.max((0, 1)) + 5]).astype(int).tolist()) & Rect(0, 0, *SIZE)

    def model(self, *rows, classes=CLASSES):
        """Takes the photo. The detector finds these rows of box, confidence and label in the whole of it."""
        self.steelwork.draw(self.canvas, DAY, wear=0.1)
        for number, string in enumerate(self.strings, 1):
            string.draw(self.canvas, number, DAY)
        ground = landscapes.ground(np.random.default_rng(3), SIZE) ** 2
        picture = np.sqrt(np.clip(self.canvas.light + self.canvas.through * ground, 0, 1))
        Image.fromarray((picture * 255).astype(np.uint8)).save(self.path)
        rows = rows or [(self.box(string), 0.9, 0) for string in self.strings]
        found = from_rows([(*box, confidence, label) for box, confidence, label in rows])
        return Model("told", "told", classes, 640, lambda *_: [found], reader=self.reader)

    def inspect(self, *rows, classes=CLASSES, **options):
        return inspect_photo(self.path, self.model(*rows, classes=classes), close_look=False, **options)


@pytest.fixture
def scene(tmp_path, reader):
    return Scene(tmp_path, reader)


def counts(result):
    return [string.discs for string in result.insulators]


def test_the_record_describes_the_file(reader):
    assert reader.sha256 == sha256(STRING_READER.file)
    assert pickle.loads(pickle.dumps(reader)) == reader


@pytest.mark.parametrize("angle", [0, 0.7, math.pi / 2, 2.5, math.pi, 4.6])
def test_a_missing_disc_is_found_and_counted_from_a_named_end_whichever_way_the_string_hangs(scene, angle):
    hung = scene.hang([4], angle=angle)
    result = scene.inspect()
    (string,), (defect,) = result.insulators, result.defects
    is_from_tower = {"tower": True, "left": math.cos(angle) > 0, "top": math.sin(angle) > 0}[string.counted_from]
    assert (string.discs, string.box) == (12, scene.box(hung))
    assert (defect.name, defect.insulator, defect.disc) == ("broken", 1, 4 if is_from_tower else 9)
    assert defect.box.iou(scene.box(hung, 4, 4)) > 0.3
    ends = project(scene.canvas, np.array([hung.centre(TWELVE.shell_at(disc)) for disc in (0, 11)]))
    ends = ends if is_from_tower else ends[::-1]
    assert string.axis == pytest.approx(ends.ravel(), abs=RADIUS / 3)


def test_a_sound_string_is_judged(scene):
    scene.hang(angle=0.4)
    result = scene.inspect()
    assert (result.status, counts(result)) == ("none_found", [12])


def test_neighbouring_missing_discs_are_one_defect(scene):
    scene.hang([5, 6, 10])
    result = scene.inspect()
    assert (counts(result), sorted(defect.disc for defect in result.defects)) == ([12], [5, 10])


@pytest.mark.parametrize("pieces", [[(1, 14), (16, 30)], [(3, 12)]], ids=["two boxes", "one short box"])
def test_a_long_string_is_followed_past_its_box(scene, pieces):
    hung = scene.hang([24], design=replace(TWELVE, count=30), angle=0.3, sag=0.8)
    result = scene.inspect(*((scene.box(hung, *piece), 0.9, 0) for piece in pieces))
    assert (counts(result), [defect.disc for defect in result.defects]) == ([30], [24])
    assert result.insulators[0].box.iou(scene.box(hung)) > 0.85


def test_twins_in_one_box_are_read_apart(scene):
    upper, lower = scene.hang(y=-1.4), scene.hang([7], y=1.4)
    result = scene.inspect((scene.box(upper) | scene.box(lower), 0.9, 0))
    (defect,) = result.defects
    assert (counts(result), defect.disc) == ([12, 12], 7)
    assert result.insulators[defect.insulator - 1].box.iou(scene.box(lower)) > 0.6


def test_a_string_that_the_photo_cuts_has_its_gap_and_no_count(scene):
    scene.hang([4], x=18)
    result = scene.inspect()
    assert (counts(result), [defect.disc for defect in result.defects]) == ([None], [None])


def test_a_string_with_a_hidden_end_has_no_count(scene):
    scene.hang()
    scene.cross(7, width=3.5)
    assert counts(scene.inspect()) == [None]


def test_a_composite_rod_is_judged_and_has_no_count(scene):
    scene.hang(design=Rod(40, 0.45, 2.0, 0.25, (1.0, 0.68, 0.68)))
    result = scene.inspect()
    assert (result.status, counts(result)) == ("none_found", [None])


@pytest.mark.parametrize("case", ["end-on", "through steel", "no string"])
def test_a_string_that_cannot_be_read_is_not_judged(scene, case):
    hung = scene.hang(design=replace(TWELVE, count=24), tilt=1.2 if case == "end-on" else 0.25)
    for x in (-8, -2, 4, 9) if case == "through steel" else ():
        scene.cross(x, width=3)
    result = scene.inspect((Rect(100, 20, 500, 80) if case == "no string" else scene.box(hung), 0.9, 0))
    assert result.status == "not_read"
    assert {(string.obstacle, string.discs) for string in result.insulators} == {("not_read", None)}


def test_a_faint_box_counts_only_if_a_string_is_read_in_it(scene):
    hung = scene.hang([4])
    result = scene.inspect((scene.box(hung), 0.08, 0), (Rect(100, 20, 500, 80), 0.2, 0))
    assert (counts(result), [defect.disc for defect in result.defects]) == ([12], [4])


def test_marks_on_a_fitting_or_a_crossing_conductor_are_overruled_and_others_stay(scene):
    hung = scene.hang([3])
    scene.cross(0.5, width=0.5, section=ROUND)
    fitting, crossing, gap = (scene.box(hung, disc, disc) for disc in (15, 7, 3))
    x, y = scene.box(hung, 10, 10)[:2]
    chip = Rect(x + 3, y + 4, x + 15, y + 16)
    marks = [(box, 0.6, 1) for box in (fitting, crossing, gap, chip)]
    result = scene.inspect((scene.box(hung), 0.9, 0), *marks, (fitting, 0.5, 2))
    merged, *others = result.defects
    assert (merged.name, merged.confidence > 0.6, merged.box.iou(gap) > 0.6) == ("broken", True, True)
    assert [(defect.name, defect.box) for defect in others] == [("broken", chip), ("nest", fitting)]
    assert [defect.disc for defect in result.defects[:2]] == [3, 10]


@pytest.mark.parametrize(
    ("classes", "wanted", "names"),
    [
        (["Insulator"], [], ["missing-disc"]),
        (["insulator", "nest"], [], ["missing-disc"]),
        (["glass", "nest"], ["nest"], ["missing-disc"]),
        (["insulator", "broken", "Missing_Cap"], [], ["Missing_Cap"]),
        (["insulator", "broken", "nest"], ["nest"], []),
    ],
)
def test_a_missing_disc_takes_the_models_class_or_one_of_its_own(scene, classes, wanted, names):
    scene.hang([4])
    result = scene.inspect(classes=classes, defect_classes=wanted)
    assert ([defect.name for defect in result.defects], counts(result)) == (names, [12])


@pytest.mark.parametrize("name", ["0951", "2062", "2830"])
def test_a_gap_that_only_one_cut_shows_is_not_reported(shared_data, name):
    sound = shared_data / f"cplid/Normal_Insulators/images/{name}.jpg"  # Twins, of which one reading overlooks a disc.
    assert inspect_photo(sound, load_model(DEFAULT_FOR_FINE_TUNING, float32=True)).defects == []


def test_a_real_string_is_counted(shared_data):
    result = inspect_photo(
        shared_data / "flight/images/DJI_0062.JPG", load_model(DEFAULT_FOR_FINE_TUNING, float32=True)
    )
    (defect,) = result.defects
    string = result.insulators[defect.insulator - 1]
    assert (defect.disc, string.discs, string.counted_from) == (9, 12, "left")


def test_without_reading_only_the_detector_counts(scene):
    scene.hang([4])
    result = scene.inspect(read_discs=False)
    assert (result.status, counts(result)) == ("none_found", [None])


def test_a_report_has_the_added_class_and_goes_on_only_with_the_reader(scene, out):
    scene.hang([4])
    model = scene.model(classes=["insulator"])
    inspect(scene.path, model, out, close_look=False)
    (row,) = table(out / "defects.csv")
    assert [row[name] for name in ("class", "disc", "discs")] == ["missing-disc", "4", "12"]
    with pytest.raises(InsulatorError, match="made with a string reader"):
        inspect(scene.path, replace(model, reader=model.reader._replace(sha256="another")), out)


def test_a_report_of_format_2_goes_on_without_the_reader(scene, card, out):
    earlier = ReportFolder(shutil.copytree(STORED / "report_2", out))
    made, before = earlier.manifest, list(earlier.saved_results())
    scene.hang([4])
    model = replace(scene.model(classes=made.model_classes), sha256=made.settings.model_sha256)
    model = replace(model, find=lambda pictures, *_: [from_rows([(200, 250, 440, 310, 0.9, 0)])] * len(pictures))
    shutil.copy(scene.path, shutil.copytree(STORED / "report_1_photos", card))
    with pytest.raises(InsulatorError, match="made without reading discs"):
        inspect(card, model, out, read_discs=True)

    results = {result.photo: result for result in inspect(card, model, out)}
    assert [results[result.photo] for result in before] == before
    assert results["photo.png"].defects == []
    assert {string.axis for string in results["photo.png"].insulators} == {None}
    assert ReportFolder(out).manifest.settings == made.settings
