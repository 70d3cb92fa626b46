"""Which tower a photo and a repair are at."""

from dataclasses import replace

import pytest
from inspection.flights import table
from report.reports import BOX, circled, make_report, photo
from report.simulated import TOWER

from insulator_plugins.imaging.camera import Camera
from insulator_plugins.imaging.earth import Place
from insulator_plugins.report.export import export_report
from insulator_plugins.report.tower_files import ListedTower, TowerList, read_towers
from insulator_plugins.report.towers import ListedTowers, group_photos


def grouped(positions, listed=None, origin=Place(48, 179.999)):  # noqa: B008
    cameras = {
        name: Camera(*origin.moved(east, 0)) if east is not None else Camera() for name, east in positions.items()
    }
    listed = {name: ListedTower(*origin.moved(east, 0)) for name, east in (listed or {}).items()}
    return {tower.name: tower.photos for tower in group_photos(cameras, ListedTowers(listed))}


def test_by_list_then_gps_then_folder():
    photos = {"a": 10, "b": 40, "c": 2000, "d": 2020, "t3/e": None, "x/y/f": None, "g": None}
    assert grouped(photos, {"T1": 0, "T2": 60, "T3": 500, "T4": 900}) == {
        **{"T1": ["a"], "T2": ["b"], "T3": ["t3/e"], "T4": []},
        **{"Unlisted 1": ["c", "d"], "x/y": ["x/y/f"], "No position": ["g"]},
    }


def test_clusters_follow_gaps_and_do_not_chain_along_a_line():
    assert grouped({"a": 60, "b": 85, "c": 140, "Tower 1/d": None}) == {
        "Tower 1": ["a", "b"],
        "Tower 2": ["c"],
        "Tower 1 (other)": ["Tower 1/d"],
    }
    corridor = grouped({east: east for east in range(0, 30_000, 10)})
    assert max(max(photos) - min(photos) for photos in corridor.values()) <= 125


def test_towers_csv_says_what_was_judged_and_the_list_is_kept(out, tmp_path):
    (towers := tmp_path / "towers.csv").write_text("name,lat,lon\n" + "".join(f"T{n},{n},8\n" for n in range(1, 6)))
    statuses = {1: ["defects", "blurred"], 2: ["none_found"], 3: ["none_found", "too_dark"], 4: ["no_insulator"]}
    results = [
        photo(f"{n}{status}.jpg", *[BOX] * (status == "defects"), camera=Camera(n, 8.0001), status=status)
        for n, own in statuses.items()
        for status in own
    ]
    make_report(out, results, towers)
    report = make_report(out, results)
    assert [(row["tower"], row["status"], row["judged"], row["not_judged"]) for row in table(out / "towers.csv")] == [
        ("T1", "repairs", "1", "1"),
        ("T2", "none_found", "1", "0"),
        ("T3", "partly_judged", "1", "1"),
        ("T4", "not_judged", "0", "1"),
        ("T5", "no_photos", "0", "0"),
    ]
    towers.write_text("name,lat,lon\nT1,8,1")
    (warning,) = export_report(report, read_towers(towers)).warnings
    assert "no tower for 6 photos" in warning
    assert "seem swapped" in warning


def listing(**offsets):
    return {name: ListedTower(*TOWER.moved(*offset)) for name, offset in offsets.items()}


@pytest.mark.parametrize(
    ("heading", "towers", "expected"),
    [
        (90, listing(behind=(-12, 0), ahead=(18, 3)), "ahead"),
        (90, listing(near=(10, 7), beyond=(40, 0)), "near"),
        (90, listing(next=(165, 0)), "Unlisted 1"),
        (90, listing(behind=(-50, 0)), "Unlisted 1"),
        (None, listing(near=(-50, 0)), "near"),
        (None, listing(next=(165, 0)), "Unlisted 1"),
    ],
)
def test_a_photo_is_at_the_tower_that_it_looks_at(heading, towers, expected):
    camera = Camera(*TOWER, heading=heading, pitch=-20, focal_length=24)
    assert [tower.name for tower in group_photos({"a": camera}, ListedTowers(towers)) if tower.photos] == [expected]


@pytest.mark.parametrize("with_defects", [True, False])
def test_a_pole_that_the_list_lacks_is_not_its_neighbours(out, with_defects):
    results = [one if with_defects else replace(one, defects=[]) for one in circled(views=8, arc=315)]
    done = export_report(make_report(out, results), TowerList(listing(before=(-55, 0), after=(55, 0)), []))
    assert set(done.report.tower_of.values()) == {"Unlisted 1"}
    assert [repair.tower for repair in done.report.repairs.values()] == ["Unlisted 1"] * with_defects
    assert "Is a tower missing" in done.warnings[0]


def test_one_disc_between_parallel_lines_is_ordered_once(out):
    folder = make_report(out, circled(views=8, arc=315))
    assert export_report(folder, TowerList(listing(other=(14, 0), own=(-6, 0)), [])).warnings == []
    (row,) = table(out / "repairs.csv")
    assert (row["tower"], row["views"], row["side"], row["from_tower"]) == ("own", "8", "east", "6.0")


def test_a_repair_far_from_its_listed_tower_is_said_to_be(out):
    (warning,) = export_report(make_report(out, circled()), TowerList(listing(other=(28, 0)), [])).warnings
    assert "other is 28 m from its listed position" in warning
    assert "check that this is the tower" in (out / "work_order.html").read_text("utf-8")


@pytest.mark.parametrize("is_version_2", [False, True])
def test_a_towers_name_stays_when_photos_are_added(out, is_version_2):
    first = circled(prefix="a", time="2025-05-02T10:00:00")
    make_report(out, first)
    if is_version_2:
        (out / "tower_names.json").unlink()
    make_report(out, [*first, *circled(prefix="b", time="2025-05-01T10:00:00", tower=TOWER.moved(300, 0))])
    assert {row["photo"][0]: row["tower"] for row in table(out / "photos.csv")} == {"a": "Tower 1", "b": "Tower 2"}


def test_a_list_that_version_2_stored(out):
    folder = make_report(out, circled())
    (out / "towers.json").write_text('{"42": [48.2, 11.5]}')
    assert [(tower.name, len(tower.photos)) for tower in export_report(folder).report.towers] == [("42", 4)]
