from collections import Counter

import numpy as np
import pytest

from insulator_plugins.datasets.rendering import scenes
from insulator_plugins.datasets.rendering.geometry import facing_camera
from insulator_plugins.datasets.rendering.labels import CLASS_NAMES, INSULATOR
from insulator_plugins.datasets.rendering.parts.assemblies import Line
from insulator_plugins.datasets.rendering.parts.damage import random_damage
from insulator_plugins.datasets.rendering.parts.materials import GLASS, PORCELAIN
from insulator_plugins.datasets.rendering.parts.steelwork import Steelwork
from insulator_plugins.datasets.rendering.parts.strings import String
from insulator_plugins.datasets.rendering.parts.towers import TowerBuilder
from insulator_plugins.datasets.rendering.tracing.records import DROPPING
from insulator_plugins.zoo.weights import list_weights


def test_the_classes_are_those_of_the_shipped_weights():
    assert {weights.classes for weights in list_weights()} == {CLASS_NAMES}


def test_boxes_lie_in_the_picture_and_defects_in_their_string():
    names, cut = Counter(), 0
    for seed in range(16):
        picture, boxes = scenes.render_scene(np.random.default_rng(seed))
        assert picture.shape == (640, 768, 3)
        for box in boxes:
            if box.name == INSULATOR:
                string = box
            assert 0 <= string.x1 <= box.x1 < box.x2 <= string.x2 <= 768
            assert 0 <= string.y1 <= box.y1 < box.y2 <= string.y2 <= 640
            cut += box.x1 == 0 or box.y1 == 0
        names.update(box.name for box in boxes)
    assert set(names) == set(CLASS_NAMES)
    assert cut


@pytest.mark.parametrize("radius", [8, 40], ids=["drawn at twice the size", "close up"])
def test_a_box_fits_its_string_in_the_finished_picture(monkeypatch, radius):
    def one_red_string(random, steelwork, radius, distance):
        line = Line(random, Steelwork(), TowerBuilder(random, Steelwork()), radius)
        [string] = line.parallel_strings(facing_camera(np.array([-3, 1, distance]), 0.4), 1, in_tension=False)
        red = string.finish._replace(shell=(1.0, 0.0, 0.0), is_glass=False, gloss=0.0)
        return [String(string.design, red, string.frame)]

    monkeypatch.setattr(scenes, "DISC_RADII", (radius, radius))
    monkeypatch.setattr(scenes, "_build", one_red_string)
    picture, [box] = scenes.render_scene(np.random.default_rng(0), np.zeros((640, 768, 3), np.float32))
    rows, columns = np.nonzero(picture[..., 0].astype(int) - picture[..., 1] > 50)
    assert (box.y1, box.x2, box.y2) == pytest.approx((rows.min(), columns.max() + 1, rows.max() + 1), abs=2)
    assert box.x1 == pytest.approx(columns.min(), abs=0.7 * radius)  # The first cap is not red.


def test_the_strings_of_a_v_meet_at_the_line_and_part_towards_the_tower():
    random, steelwork = np.random.default_rng(0), Steelwork()
    line = Line(random, steelwork, TowerBuilder(random, steelwork), 20)
    one, other = line.v_strings(facing_camera(np.array([0, 0, 100]), 1, 0.3))
    length = line.design.length
    assert np.linalg.norm(one.centre(length - 0.15) - other.centre(length - 0.15)) == pytest.approx(2.2)
    assert np.linalg.norm(one.centre(0) - other.centre(0)) > 0.9 * length


def test_damage_covers_the_known_misses():
    random = np.random.default_rng(0)
    kinds = Counter()
    for _ in range(400):
        design = GLASS.design(random)
        damage = random_damage(random, GLASS, design, 20)
        assert damage.missing <= set(range(design.count))
        assert design.count - len(damage.missing) >= 3
        assert all(mark.kind == DROPPING for mark in damage.marks)
        kinds.update(
            first=0 in damage.missing,
            last=design.count - 1 in damage.missing,
            soiled_but_healthy=bool(damage.marks and not damage.gaps),
        )
    assert min(kinds.values()) >= 20


def test_a_string_too_small_to_show_a_chip_or_a_burn_has_none():
    random = np.random.default_rng(0)
    small, large = (
        {mark.kind for _ in range(50) for mark in random_damage(random, PORCELAIN, PORCELAIN.design(random), r).marks}
        for r in (6, 20)
    )
    assert (small, len(large)) == ({DROPPING}, 3)
