"""Joining views, on simulated flights with known truth and on a real one."""

from dataclasses import replace

import numpy as np
import pytest
from inspection.flights import table
from report.reports import circled, make_report, photo
from report.simulated import HEIGHT, TOWER, WIDTH, neighbours, orbit, shoot

from insulator_plugins.imaging.camera import read_camera
from insulator_plugins.imaging.earth import Place
from insulator_plugins.imaging.photos import PhotoFile
from insulator_plugins.imaging.rectangles import Rect
from insulator_plugins.report.poses import sight
from insulator_plugins.report.triangulation import join, locate

POINT = np.array([3.0, -2.0, 130.0])


def joined(shots):
    """The true names in each repair, and the sights."""
    seen = [
        (name, sight(str(number), camera, WIDTH, HEIGHT, box))
        for number, (camera, boxes) in enumerate(shots)
        for name, box in boxes.items()
    ]
    groups = list(join(tuple(one for _, one in seen)))
    groups += [[index] for index in range(len(seen)) if not any(index in group for group in groups)]
    return sorted("".join(seen[index][0] for index in group) for group in groups), [one for _, one in seen]


@pytest.mark.parametrize("tower", [TOWER, Place(-33.9, -70.7), Place(-17, 179.99999), Place(69.7, 19)])
@pytest.mark.parametrize("views", [2, 3, 8])
def test_views_meet_at_their_defect(tower, views):
    repairs, sights = joined(orbit({"a": POINT}, np.random.default_rng(1), views, arc=90, tower=tower))
    assert repairs == ["a" * views]
    found = locate(sights)
    assert (*tower.offset_to(found.place), found.altitude) == pytest.approx(POINT, abs=0.15)
    assert found.residual < 0.1


@pytest.mark.parametrize(("gps", "most_repairs"), [(0, 3), (0.15, 4), (0.3, 6), (0.5, 16)])
def test_defects_a_metre_apart_are_never_mixed(gps, most_repairs):
    counts = []
    for rng in map(np.random.default_rng, range(20)):
        repairs, _ = joined(orbit(neighbours(rng), rng, gps=gps, compass=min(4 * gps, 1)))
        assert all(len(set(names)) == 1 for names in repairs)
        counts.append(len(repairs))
    assert np.mean(counts) <= most_repairs


def test_neighbours_stay_apart_even_if_no_photo_shows_both():
    for rng in map(np.random.default_rng, range(20)):
        shots = enumerate(orbit(neighbours(rng), rng))
        repairs, _ = joined((camera, {"ab"[n // 4]: boxes["ab"[n // 4]]}) for n, (camera, boxes) in shots)
        assert all(len(set(names)) == 1 for names in repairs)


def shots_from(positions, defects):
    return [shoot(np.array(position, float), POINT, defects, np.random.default_rng(0)) for position in positions]


@pytest.mark.parametrize(
    "positions",
    [[(3, -12, 133)] * 3, [(3, -12, 133), (4, -12, 133)], [(3, -12, 130), (3, -8, 130)], [(3, -12, 130), (3, 8, 130)]],
)
def test_views_without_parallax_are_not_joined(positions):
    repairs, sights = joined(shots_from(positions, {"a": POINT}))
    assert repairs == ["a"] * len(positions)
    assert locate(sights) is None


def test_two_boxes_of_one_photo_are_not_joined():
    shots = list(orbit({"a": POINT}, np.random.default_rng(0), 5))
    shots[0][1]["b"] = shots[0][1]["a"]
    assert joined(shots)[0] == ["a", "aaaa", "b"]


def test_rays_that_cross_at_things_of_different_sizes_are_not_joined():
    shots = shots_from([(3, -12, 133), (13, -2, 133)], {"a": POINT})
    x1, y1, x2, y2 = shots[0][1].pop("a")
    shots[0][1]["b"] = Rect(x1 - 200, y1 - 200, x2 + 200, y2 + 200)
    assert joined(shots)[0] == ["a", "b"]


def test_a_rolled_camera():
    ((camera, boxes),) = shots_from([(3, -12, 133)], {"a": POINT + 1})
    x1, y1, x2, y2 = boxes["a"]
    upside_down = Rect(WIDTH - x2, HEIGHT - y2, WIDTH - x1, HEIGHT - y1)
    rolled = sight("a", replace(camera, roll=180), WIDTH, HEIGHT, upside_down)
    assert rolled.direction == pytest.approx(sight("a", camera, WIDTH, HEIGHT, boxes["a"]).direction)


@pytest.mark.parametrize(
    "change",
    [{"heading": None}, {"pitch": None}, {"focal_length": None}, {"altitude": None}, {"time": "2030-01-01T00:00:00"}],
)
def test_a_view_with_no_pose_or_from_another_visit_stays_alone(out, change):
    *others, last = circled(time="2024-05-06T07:08:09")
    make_report(out, [*others, replace(last, camera=replace(last.camera, **change))])
    repairs = sorted((row["views"], row["position_of"]) for row in table(out / "repairs.csv"))
    assert repairs == [("1", "camera"), ("3", "defect")]


def test_classes_are_not_joined(out):
    *others, last = circled()
    make_report(out, [*others, replace(last, defects=[replace(last.defects[0], name="flashover")])])
    assert sorted((row["class"], row["views"]) for row in table(out / "repairs.csv")) == [
        ("broken", "3"),
        ("flashover", "1"),
    ]


def test_ids_outlive_a_run_with_more_photos(out):
    results = circled(views=6)
    make_report(out, results[:4])
    before = {row["id"]: row["repair"] for row in table(out / "defects.csv")}
    make_report(out, results)
    after = {row["id"]: row["repair"] for row in table(out / "defects.csv")}
    assert before.items() < after.items()
    assert len(set(after.values())) == 1


def test_a_real_flight(shared_data, out):
    results = []
    for path in sorted((shared_data / "flight/images").iterdir()):
        rows = (shared_data / f"flight/labels/{path.stem}.txt").read_text().splitlines()
        centred = [np.array(row.split()[1:], float) * (WIDTH, HEIGHT, WIDTH, HEIGHT) for row in rows]
        boxes = [Rect(*map(round, (x - w / 2, y - h / 2, x + w / 2, y + h / 2))) for x, y, w, h in centred]
        results.append(photo(path.name, *boxes, camera=read_camera(PhotoFile(path).stored)))
    make_report(out, results)
    behind, near = sorted(table(out / "repairs.csv"), key=lambda row: row["views"])
    assert (near["views"], near["position_of"], behind["views"]) == ("8", "defect", "4")
    assert float(near["residual"]) < 0.5
    assert float(near["height"]) == pytest.approx(23, abs=0.5)
    assert [row["photos"] for row in table(out / "towers.csv")] == ["2", "8"]
