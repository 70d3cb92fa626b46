"""Reports that were made earlier, by this release or the last."""

import json
import shutil
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import pytest
from datasets.sources import contents, write
from inspection.flights import colour_model, inspect, save, table

from insulator_plugins.errors import InsulatorError
from insulator_plugins.report.export import export_report
from insulator_plugins.report.store import ReportFolder

STORED = Path(__file__).parents[1] / "stored"
STATUSES = {"cut.jpg": "unreadable", "sky.jpg": "no_insulator", "tower 1/a.jpg": "defects", "tower 1/b.jpg": "defects"}


@pytest.fixture
def version_1(out):
    return shutil.copytree(STORED / "report_1", out)


def statuses(out):
    return {result.photo: result.status for result in ReportFolder(out).results()}


def edit(file, **keys):
    file.write_text(json.dumps(json.loads(file.read_bytes()) | keys), encoding="utf-8")


def test_version_1_opens_whole_and_unchanged(version_1):
    report = ReportFolder(version_1)
    assert statuses(version_1) == STATUSES
    assert [len(result.defects) for result in report.results()] == [0, 0, 6, 6]
    assert (report.manifest.title, report.manifest.model_name) == ("flight", "insulator_lite.pt")
    assert report.manifest.model_classes == ["insulator", "broken", "pollution-flashover"]
    assert (report.manifest.settings.close_look, report.photos_folder) == (False, None)
    assert contents(version_1) == contents(STORED / "report_1")


def test_version_1_migrates_before_its_page_is_replaced(version_1):
    before = ReportFolder(version_1)
    manifest, results = before.manifest, before.results()
    export_report(before)
    after = ReportFolder(version_1)
    assert (after.manifest, after.results()) == (manifest, results)
    assert json.loads((version_1 / "inspection.json").read_bytes())["version"] == 3
    assert not any(b"none_found" in data for data in contents(version_1 / "results").values())


def test_version_2_opens_whole_with_its_review(out):
    shutil.copytree(STORED / "report_2", out)
    report, warnings, unwritten = export_report(ReportFolder(out))
    assert warnings == unwritten == []
    assert statuses(out) == STATUSES
    manifest = json.loads((out / "inspection.json").read_bytes())
    before = json.loads((STORED / "report_2/inspection.json").read_bytes())
    assert manifest == before | {"version": 3, "reader_sha256": None}
    assert contents(out / "results") == contents(STORED / "report_2/results")
    assert (report.journal.checked, len(report.journal.changes)) == ({"tower 1/a.jpg"}, 11)
    for name in ("repairs.csv", "towers.csv", "defects.csv", "photos.csv"):
        tables = (sorted(table(one / name), key=lambda row: row.get("id", "")) for one in (out, STORED / "report_2"))
        for now, then in zip(*tables, strict=True):
            assert {column: now[column] for column in then} == then


def test_version_1_opens_if_its_run_was_interrupted(version_1):
    (version_1 / "index.html").unlink()
    assert list(statuses(version_1)) == list(STATUSES)[1:]


def test_version_1_goes_on_as_it_began_and_only_with_its_model(version_1, card):
    shutil.copytree(STORED / "report_1_photos", card)
    save(card / "new.jpg")
    earlier = ReportFolder(version_1)
    checksum, findings = earlier.manifest.settings.model_sha256, [one.defects for one in earlier.saved_results()]
    model = colour_model(earlier.manifest.model_classes)
    with pytest.raises(InsulatorError, match=f"insulator_lite.pt, whose SHA-256 is {checksum}"):
        inspect(card, model, version_1, conf=0.03)
    assert contents(version_1) == contents(STORED / "report_1")

    inspect(card, replace(model, sha256=checksum), version_1)
    report = ReportFolder(version_1)
    assert statuses(version_1) == STATUSES | {"new.jpg": "defects"}
    assert [one.defects for one in report.saved_results() if one.photo != "new.jpg"] == findings
    assert (report.manifest.settings.close_look, report.photos_folder) == (False, card)


def test_a_defects_insulator_is_stored_as_an_index_and_shown_as_a_number(card, out):
    (result,) = inspect(save(card / "a.jpg"), colour_model(), out)
    (stored,) = json.loads(next(out.glob("results/*")).read_bytes())["defects"]
    assert (stored["insulator"], result.defects[0].insulator, table(out / "defects.csv")[0]["insulator"]) == (0, 1, "1")


def test_unknown_keys_stay_and_a_camera_is_completed(card, out):
    save(card / "a.jpg")
    (result,) = inspect(card, colour_model(), out)
    (file,) = out.glob("results/*")
    (defect,) = json.loads(file.read_bytes())["defects"]
    edit(file, note="mine", camera={"lens": "mine", "latitude": 1}, defects=[defect | {"seen": "mine"}])
    edit(out / "inspection.json", owner="mine")
    next(out.glob("pictures/*")).unlink()
    looks = Mock()
    assert inspect(card, colour_model(before=looks), out) == [result]
    assert not looks.called
    assert (file.read_bytes().count(b"mine"), (out / "inspection.json").read_bytes().count(b"mine")) == (3, 1)


def test_reading_a_camera_again_erases_no_position(card, out):
    inspect(save(card / "a.jpg"), colour_model(), out)
    edit(next(out.glob("results/*")), camera={"latitude": 46.5, "longitude": 7.25, "altitude": 900})
    (result,) = inspect(card, colour_model(), out)
    assert (result.camera.latitude, result.camera.longitude, result.camera.altitude) == (46.5, 7.25, 900)


@pytest.mark.parametrize("damage", [{"status": "mended"}, {"defects": None}])
def test_a_result_that_is_not_understood_is_not_overwritten(card, out, damage):
    inspect(save(card / "a.jpg"), colour_model(), out)
    edit(next(out.glob("results/*")), **damage)
    before = contents(out)
    with pytest.raises(InsulatorError, match=r"results.*json is damaged"):
        inspect(card, colour_model(), out)
    assert contents(out) == before


def test_an_interrupted_report_shows_what_is_missing(card, out):
    with pytest.raises(KeyboardInterrupt):
        inspect(save(card / "a.jpg"), colour_model(before=Mock(side_effect=KeyboardInterrupt)), out)
    assert statuses(out) == {"a.jpg": "waiting"}


@pytest.mark.parametrize("left", [{"inspection.json": ""}, {".run.lock": "", "unfinished-x/inspection.json": "{"}])
def test_what_a_full_disk_left_does_not_block_the_folder(card, out, left):
    inspect(save(card / "a.jpg"), colour_model(), write(out, left))
    assert statuses(out) == {"a.jpg": "defects"}


def test_runs_that_start_together_take_turns(card, out):
    for number in range(10):
        save(card / f"{number}.jpg")
    barrier, looks = threading.Barrier(3), Mock()

    def run(_):
        barrier.wait()
        return inspect(card, colour_model(before=looks), out, close_look=False)

    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(run, range(3))
    assert others == [first, first]
    assert looks.call_count == 10
    assert Counter(row["status"] for row in table(out / "photos.csv")) == {"defects": 10}
