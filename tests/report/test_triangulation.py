"""Joining views, on simulated flights with known truth."""

from dataclasses import replace

import numpy as np
import pytest
from inspection.flights import table
from report.reports import circled, make_report, photo
from report.simulated import HEIGHT, TOWER, WIDTH, neighbours, orbit, shoot

from insulator_plugins.imaging.earth import Place
from insulator_plugins.imaging.pose import Pose
from insulator_plugins.imaging.rectangles import Rect
from insulator_plugins.inference.results import Detection
from insulator_plugins.report.findings import model_findings
from insulator_plugins.report.repairs import RepairFinder
from insulator_plugins.report.towers import ListedTowers
from insulator_plugins.report.triangulation import join, locate, sight

POINT, SIZE = np.array([3.0, -2.0, 130.0]), (WIDTH, HEIGHT)
REFINED, RECORDED = {"gps": 0.02, "compass": 0.1}, {"gps": 0.3, "compass": 3}  # The errors of each kind of pose.


def joined(shots, block="refined", discs=None):
    """The true names in each repair, and the sights."""
    seen = []
    for number, (camera, boxes) in enumerate(shots):
        pose = replace(Pose.recorded(camera), block=block)
        seen += [
            (name, sight(str(number), pose, SIZE, box, *(discs or {}).get(name, ()))) for name, box in boxes.items()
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


@pytest.mark.parametrize("apart", [0.5, 1, 6.6])
def test_refined_poses_give_one_repair_for_each_defect(apart):
    for rng in map(np.random.default_rng, range(15)):
        repairs, _ = joined(orbit(neighbours(rng, apart), rng, **REFINED))
        assert [set(names) for names in repairs] == [{"a"}, {"b"}]


def test_recorded_poses_join_only_if_they_prove_exact():
    for rng in map(np.random.default_rng, range(15)):
        defects = neighbours(rng) | {"c": POINT}
        assert set(joined(orbit(defects, rng, 14, **RECORDED), block=None)[0]) == {"a", "b", "c"}
        assert len(joined(orbit(defects, rng, **REFINED), block=None)[0]) == 3
    assert joined(orbit({"a": POINT}, rng, 2, arc=90), block=None)[0] == ["a", "a"]


def test_neighbours_stay_apart_even_if_no_photo_shows_both():
    for rng in map(np.random.default_rng, range(20)):
        shots = enumerate(orbit(neighbours(rng), rng))
        repairs, _ = joined((camera, {"ab"[n // 4]: boxes["ab"[n // 4]]}) for n, (camera, boxes) in shots)
        assert all(len(set(names)) == 1 for names in repairs)


def test_the_count_of_discs_joins_views_whose_poses_are_rough():
    shots = list(orbit(neighbours(rng := np.random.default_rng(0)), rng, **RECORDED))
    assert joined(shots, None, {"a": (4, 12), "b": (2, 12)})[0] == ["a" * 8, "b" * 8]
    assert len(joined(shots, None, {"a": (4, 12), "b": (4, 12)})[0]) == 16
    assert len(joined(shots[:2], None, {"a": (4, 12), "b": (2, 12)})[0]) == 4


def test_the_count_of_discs_parts_neighbours_that_no_pose_could():
    defects = {"a": POINT, "b": POINT + 0.05}
    shots = enumerate(orbit(defects, np.random.default_rng(0)))
    shots = [(camera, {"ab"[n % 2]: boxes["ab"[n % 2]]}) for n, (camera, boxes) in shots]
    assert len(joined(shots)[0]) == 1
    assert joined(shots, discs={"a": (4, 12), "b": (5, 12)})[0] == ["aaaa", "bbbb"]


def shots_from(positions, defects):
    return [shoot(np.array(position, float), POINT, defects, np.random.default_rng(0)) for position in positions]


def test_shots_from_one_hover_are_one_repair_with_no_position():
    repairs, sights = joined(shots_from([(3, -12, 133), (3.1, -12, 133)], {"a": POINT, "b": POINT + 0.5}))
    assert repairs == ["aa", "bb"]
    assert locate(sights[::2]) is None


@pytest.mark.parametrize(("string_at", "repairs"), [("a", 1), ("elsewhere", 2), (None, 2)])
def test_two_views_are_joined_only_if_a_third_photo_shows_a_string_there(string_at, repairs):
    shots = shots_from([(3, -12, 133), (13, -2, 133), (10, -9, 135)], {"a": POINT, "elsewhere": POINT + 1})
    results = [photo(str(n), boxes["a"], camera=camera) for n, (camera, boxes) in enumerate(shots[:2])]
    if string_at:
        string = Detection("insulator", 0.9, shots[2][1][string_at])
        results.append(replace(photo("2", camera=shots[2][0]), insulators=[string]))
    poses = {one.photo: replace(Pose.recorded(one.camera), block="refined") for one in results}
    finder = RepairFinder({one.photo: one for one in results}, poses, [list(poses)], ListedTowers({}))
    defects = [one for result in results for one in model_findings(result, (result.photo, "")) if one.name == "broken"]
    assert len(finder.repairs(defects, {}, dict.fromkeys(poses, "T"), {})) == repairs


def test_two_boxes_of_one_photo_are_not_joined():
    shots = list(orbit({"a": POINT}, np.random.default_rng(0), 5))
    shots[0][1]["b"] = shots[0][1]["a"]
    assert sorted(map(len, joined(shots)[0])) == [1, 5]


def test_rays_that_cross_at_things_of_different_sizes_are_not_joined():
    shots = shots_from([(3, -12, 133), (13, -2, 133)], {"a": POINT})
    x1, y1, x2, y2 = shots[0][1].pop("a")
    shots[0][1]["b"] = Rect(x1 - 200, y1 - 200, x2 + 200, y2 + 200)
    assert joined(shots)[0] == ["a", "b"]


def test_a_rolled_camera():
    ((camera, boxes),) = shots_from([(3, -12, 133)], {"a": POINT + 1})
    x1, y1, x2, y2 = boxes["a"]
    upside_down = Rect(WIDTH - x2, HEIGHT - y2, WIDTH - x1, HEIGHT - y1)
    rolled = sight("a", Pose.recorded(replace(camera, roll=180)), SIZE, upside_down)
    assert rolled.direction == pytest.approx(sight("a", Pose.recorded(camera), SIZE, boxes["a"]).direction)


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
