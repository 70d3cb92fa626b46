"""Refining poses from the pictures, over simulated ground and on a real flight."""

import json
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
from inspection.flights import table
from PIL import Image
from report.reports import make_report, photo
from report.simulated import GROUND, HEIGHT, WIDTH, landscape, neighbours, shoot, stations

from insulator_plugins.imaging.camera import read_camera
from insulator_plugins.imaging.photos import Photo, PhotoFile
from insulator_plugins.imaging.pose import Pose
from insulator_plugins.imaging.rectangles import Rect
from insulator_plugins.report import poses as refinement
from insulator_plugins.report.export import export_report
from insulator_plugins.report.pictures import with_pictures
from insulator_plugins.report.poses import refine
from insulator_plugins.report.tower_files import read_towers
from insulator_plugins.report.triangulation import locate, sight


def fly(views=4, **ground):
    """With a compass that is off by degrees, and a lens 9% longer than its tag."""
    defects = neighbours(rng := np.random.default_rng(1))
    route = list(stations(defects, rng, views, arc=100, above=(9, 13)))
    shots = [shoot(*station, defects, rng, gps=0.4, compass=4, focal_length=22) for station in route]
    return shots, [landscape(*station, **ground, width=640) for station in route]


def located(shots, poses):
    return locate([sight(str(n), pose, (WIDTH, HEIGHT), shots[n][1]["a"]) for n, pose in poses.items()])


@pytest.mark.parametrize("ground", [{}, {"slope": 0.25}, {"hills": 4}])
def test_lines_of_sight_meet_over_any_ground(ground):
    shots, pictures = fly(**ground)
    recorded = [Pose.recorded(camera) for camera, _ in shots]
    refined = refine(pictures, recorded)
    assert (list(refined), len({pose.block for pose in refined.values()})) == ([0, 1, 2, 3], 1)
    found = located(shots, refined)
    assert found.residual < 0.1 < 0.4 < located(shots, dict(enumerate(recorded))).residual
    assert found.above_ground == (None if "hills" in ground else pytest.approx(130 - GROUND, rel=0.15))


@pytest.mark.parametrize("fault", ["sky", "other ground", "position"])
def test_a_photo_that_does_not_fit_is_left_as_it_was_recorded(fault):
    shots, pictures = fly()
    recorded = [Pose.recorded(camera) for camera, _ in shots]
    if fault == "position":
        recorded[3] = replace(recorded[3], altitude=recorded[3].altitude + 12)
    else:
        pictures[3] = np.full_like(pictures[3], 200) if fault == "sky" else fly(seed=5)[1][3]
    assert list(refine(pictures, recorded)) == [0, 1, 2]


def test_poses_are_refined_once_and_stored(out, monkeypatch):
    shots, pictures = fly()
    folder = make_report(out, [])
    for n, ((camera, boxes), picture) in enumerate(zip(shots, pictures, strict=True)):
        Image.fromarray(picture).save(out / f"pictures/{n}.jpg", quality=90)
        folder.save_result(replace(photo(f"{n}.jpg", *boxes.values(), camera=camera), preview=f"pictures/{n}.jpg"))
    (out / "poses.json").write_text("[damaged")
    export_report(folder)
    rows = table(out / "repairs.csv")
    assert [row["views"] for row in rows] == ["4", "4"]
    monkeypatch.setattr(refinement, "refine", Mock(side_effect=AssertionError))
    export_report(folder)
    assert table(out / "repairs.csv") == rows


@pytest.mark.parametrize("drift", [0, 1], ids=["as flown", "with a compass that drifts by 12 degrees"])
def test_a_real_flight(shared_data, out, drift):
    truth, folder = json.loads((shared_data / "flight/defects.json").read_bytes()), make_report(out, [])
    errors = [0, 0, *np.linspace(-8, 4, 8).tolist()]
    for path, error in zip(sorted((shared_data / "flight/images").iterdir()), errors, strict=True):
        camera = read_camera((file := PhotoFile(path)).stored)
        boxes = [Rect(*one["box"]) for one in truth if one["photo"] == path.name]
        result = photo(path.name, *boxes, camera=replace(camera, heading=camera.heading + drift * error))
        result, pictures = with_pictures(result, Photo(file))
        folder.save_pictures(pictures)
        folder.save_result(result)
    defect_of = {(one["photo"], Rect(*one["box"])): one["defect"] for one in truth}
    lists = shared_data.parent / "cases/tower-lists"
    for name, tower in (("good.csv", "042"), ("parallel.csv", "L1-42"), ("missing_42.csv", "Unlisted 1")):
        repairs = export_report(folder, read_towers(lists / name)).report.repairs.values()
        shown = sorted([defect_of[view.photo, view.box] for view in repair.views] for repair in repairs)
        assert shown == [["T2-A"] * 8, ["T2-B"] * 4]
        assert all(repair.location.residual < 0.05 and repair.tower == tower for repair in repairs)
    assert [repair.location.above_ground for repair in repairs] == pytest.approx([25, 25], abs=1.5)
    assert [row["photos"] for row in table(out / "towers.csv")] == ["2", "0", "8"]
