"""Boxes against what a ruler gives, on a string that is seen from so far that perspective does not count."""

import math
from dataclasses import replace

import numpy as np
import pytest

from insulator_plugins.datasets.rendering.geometry import facing_camera
from insulator_plugins.datasets.rendering.labels import BROKEN, FLASHOVER, INSULATOR, label_string
from insulator_plugins.datasets.rendering.parts.damage import Damage, Mark
from insulator_plugins.datasets.rendering.parts.designs import Discs, Rod
from insulator_plugins.datasets.rendering.parts.hardware import Hardware
from insulator_plugins.datasets.rendering.parts.materials import GLASS, PORCELAIN, random_finish
from insulator_plugins.datasets.rendering.parts.steelwork import STRAP, Steelwork
from insulator_plugins.datasets.rendering.parts.strings import String
from insulator_plugins.datasets.rendering.tracing.records import BURN, CHIP, DROPPING, Daylight, blank_canvas

WIDTH, HEIGHT, RADIUS, DISTANCE = 400, 300, 20, 2000
DAY = Daylight((0.0, 0.0, -1.0), (0.0, -1.0, 0.0), 1.0, 0.5)
# Ten discs of 20 px between fittings of 20 px. In the picture's middle, the caps run from x = 100 to 300.
DISCS = Discs(10, 1.0, 1.0, 0.35, 0.6, 0.8, 0.2, 2.0, 0.08, 3, 0.15, False, 0.2)
WHOLE = (100, 130, 300, 170)
BROWN = random_finish(np.random.default_rng(0), PORCELAIN)._replace(shell=(0.3, 0.1, 0.05))
CLEAR = random_finish(np.random.default_rng(0), GLASS)


def hang(*, x=200, y=150, angle=0.0, tilt=0.0, depth=DISTANCE, design=DISCS, finish=BROWN, gaps=(), marks=(), sag=0.0):
    middle = np.array([(x - WIDTH / 2) / RADIUS, (y - HEIGHT / 2) / RADIUS, depth])
    return String(
        design, finish, facing_camera(middle, angle, tilt).moved(-design.length / 2), Damage(gaps, marks), sag
    )


def upright_beam(x, width, depth):
    steelwork = Steelwork()
    path = np.array([[(x - WIDTH / 2) / RADIUS, y, depth] for y in (-20, 20)])
    steelwork.sweep(path, STRAP, width / RADIUS, np.full(3, 0.5))
    return steelwork


def draw(*strings, steelwork=None):
    canvas = blank_canvas(WIDTH, HEIGHT, RADIUS * DISTANCE)
    (steelwork or Steelwork()).draw(canvas, DAY, wear=0)
    for number, string in enumerate(strings, 1):
        string.draw(canvas, number, DAY)
    return canvas


def boxes(*strings, steelwork=None):
    canvas = draw(*strings, steelwork=steelwork)
    found = [box for number, string in enumerate(strings, 1) for box in label_string(canvas, number, string)]
    return [(box.name, box.edges) for box in found]


def near(*edges, within=1.1):
    return pytest.approx(edges, abs=within)


def changed_pixels(one, other):
    rows, columns = np.nonzero(np.abs(draw(one).light - draw(other).light).max(2) > 0.05)
    return columns.min(), rows.min(), columns.max() + 1, rows.max() + 1


@pytest.mark.parametrize("finish", [BROWN, CLEAR], ids=["porcelain", "glass"])
def test_a_string_is_boxed_from_its_first_cap_to_its_last_disc(finish):
    assert boxes(hang(finish=finish)) == [(INSULATOR, near(*WHOLE))]


def test_a_composite_string_is_boxed_without_its_ferrules():
    rod = Rod(count=20, pitch=0.5, fitting=2.0, core_radius=0.2, shed_radii=(1.0, 0.7))
    assert boxes(hang(design=rod)) == [(INSULATOR, near(*WHOLE))]


def test_the_box_follows_a_shift_a_turn_a_sag_and_the_distance():
    assert boxes(hang(x=230, y=60)) == [(INSULATOR, near(130, 40, 330, 80))]
    assert boxes(hang(angle=math.pi / 2)) == [(INSULATOR, near(180, 50, 220, 250))]
    assert boxes(hang(depth=2 * DISTANCE)) == [(INSULATOR, near(150, 140, 250, 160))]
    [(_, (_, _, _, bottom))] = boxes(hang(sag=1.5))
    assert bottom == pytest.approx(200, abs=1)


def test_a_string_that_leans_away_is_shortened():
    # The first and the last rim are 4.2 before and 4.8 after the middle, and each reaches sin(60) further.
    half, rim = math.cos(math.pi / 3) * RADIUS, math.sin(math.pi / 3) * RADIUS
    expected = near(200 - 4.2 * half - rim, 130, 200 + 4.8 * half + rim, 170, within=1.5)
    assert boxes(hang(tilt=math.pi / 3)) == [(INSULATOR, expected)]


@pytest.mark.parametrize("finish", [BROWN, CLEAR], ids=["porcelain", "glass"])
@pytest.mark.parametrize(
    ("gap", "left", "right"),
    [(range(4, 5), 182, 212), (range(2, 5), 142, 212), (range(1), 102, 132), (range(9, 10), 282, 300)],
)
def test_missing_discs_get_one_box_on_their_bare_caps_and_stay_in_the_strings_box(finish, gap, left, right):
    damaged = hang(finish=finish, gaps=(gap,))
    assert boxes(damaged) == [(INSULATOR, near(*WHOLE)), (BROKEN, near(left, 140, right, 160))]
    is_drawn = draw(damaged).through[135, :, 0] < 1  # A row that only discs reach.
    assert not is_drawn[left + 2 : right - 2].any()
    assert np.count_nonzero(np.diff(is_drawn.astype(int)) == 1) == DISCS.count - len(gap)


def test_the_pictures_edge_cuts_boxes_and_takes_away_what_is_mostly_outside():
    gaps = (range(4, 5),)
    assert boxes(hang(x=10, gaps=gaps)) == [(INSULATOR, near(0, 130, 110, 170)), (BROKEN, near(0, 140, 22, 160))]
    assert boxes(hang(x=-6, gaps=gaps)) == [(INSULATOR, near(0, 130, 94, 170))]
    assert boxes(hang(x=-97, gaps=gaps)) == []
    assert boxes(hang(y=-200, gaps=gaps)) == []


def test_bare_caps_with_no_disc_in_view_get_no_box():
    assert boxes(hang(x=-45, gaps=(range(7, 10),))) == []


def test_steel_across_a_string_is_no_defect_and_hides_one():
    in_front, behind = (upright_beam(197, 36, DISTANCE + offset) for offset in (-5, 5))
    assert boxes(hang(), steelwork=in_front) == [(INSULATOR, near(*WHOLE))]
    assert [name for name, _ in boxes(hang(gaps=(range(4, 5),)), steelwork=in_front)] == [INSULATOR]
    assert [name for name, _ in boxes(hang(gaps=(range(4, 5),)), steelwork=behind)] == [INSULATOR, BROKEN]


def test_steel_over_an_end_shortens_the_box():
    assert boxes(hang(), steelwork=upright_beam(300, 100, DISTANCE - 5)) == [(INSULATOR, near(100, 130, 250, 170))]


def test_a_string_behind_another_gets_no_box():
    assert boxes(hang(depth=DISTANCE + 5, gaps=(range(4, 5),)), hang())[-1] == (INSULATOR, near(*WHOLE))
    assert len(boxes(hang(depth=DISTANCE + 5), hang())) == 1


def test_rings_and_fittings_are_drawn_and_lie_outside_the_box():
    string, steelwork = hang(), Steelwork()
    hardware, end = Hardware(np.random.default_rng(0), steelwork), string.frame.moved(DISCS.length)
    hardware.corona_ring(end, radius=2, reach=-1.7)
    hardware.dead_end(hardware.links(end, 2))
    assert boxes(string, steelwork=steelwork) == [(INSULATOR, near(*WHOLE))]
    assert not draw(string, steelwork=steelwork).through[[112, 188, 150], [286, 286, 399]].any()


@pytest.mark.parametrize(("kind", "name"), [(CHIP, BROKEN), (BURN, FLASHOVER)])
def test_a_chip_or_a_burn_is_boxed_where_the_picture_changes(kind, name):
    healthy = hang(tilt=0.6)
    marked = replace(healthy, damage=Damage(marks=(Mark(kind, DISCS.shell_at(6), 0.4, 0, radius=0.7, size=0.25),)))
    [_, (found, edges)] = boxes(marked)
    assert found == name
    assert edges == near(*changed_pixels(healthy, marked), within=0.35 * RADIUS)


def test_a_burn_on_the_far_side_gets_no_box():
    burn = Mark(BURN, DISCS.shell_at(6), 0.4, math.pi, radius=0.7, size=0.2)
    assert boxes(hang(marks=(burn,))) == [(INSULATOR, near(*WHOLE))]


@pytest.mark.parametrize("finish", [BROWN, CLEAR], ids=["porcelain", "glass"])
def test_droppings_show_and_are_no_defect(finish):
    soiled = hang(finish=finish, marks=(Mark(DROPPING, 4, span=3, angle=0, radius=0, size=1),))
    left, _, right, _ = changed_pixels(hang(finish=finish), soiled)
    assert 100 <= left < left + 2 * RADIUS < right <= 220
    assert boxes(soiled) == [(INSULATOR, near(*WHOLE))]


def test_a_glint_is_brighter_than_white_and_is_no_defect():
    glossy = hang(tilt=1.0, finish=BROWN._replace(gloss=1.5, polish=100.0))
    assert draw(glossy).light.min(2).max() > 1
    assert [name for name, _ in boxes(glossy)] == [INSULATOR]
