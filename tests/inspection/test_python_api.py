"""`inspect_photo` and `inspect_flight`: with executors, and without the extras."""

import pickle
import shutil
import subprocess
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest
from datasets.sources import contents, write
from inspection.flights import colour_model, exif, save, table
from support import REPOSITORY

from insulator_plugins import InsulatorError, inspect_flight, inspect_photo, inspection, load_model

PHOTOS = REPOSITORY / "tests/stored/report_1_photos"
TINY = REPOSITORY / "tests/stored/task_aligned_1.safetensors"


def test_a_flight_returns_what_its_tables_hold(card, out, tmp_path):
    save(card / "a.jpg", exif=exif())
    write(tmp_path, {"card/cut.jpg": b"", "t.csv": "name,lat,lon\nT7,10.5,20.26\nT8,11,20\n"})
    done = inspect_flight(str(card), str(out), model=colour_model(), towers=str(tmp_path / "t.csv"))
    assert [(photo.photo, photo.status) for photo in done.photos] == [("a.jpg", "defects"), ("cut.jpg", "unreadable")]
    assert [finding.id for finding in done.findings] == [row["id"] for row in table(out / "defects.csv")]
    assert [(repair.id, repair.tower) for repair in done.repairs] == [(table(out / "repairs.csv")[0]["id"], "T7")]
    assert [tower.name for tower in done.towers] == [row["tower"] for row in table(out / "towers.csv")]


def test_one_photo_gives_what_it_gives_in_a_flight_and_writes_nothing(card, out):
    path = save(card / "a.jpg", exif=exif())
    alone = inspect_photo(str(path), colour_model(), defect_classes="broken")
    assert list(card.parent.rglob("*")) == [card, path]
    (stored,) = inspect_flight(card, out, model=colour_model()).photos
    assert alone == replace(stored, preview=None, defects=[replace(stored.defects[0], crop=None)])


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("none.jpg", {}, "cannot be read"),
        ("a.jpg", {"conf": 30}, "between 0 and 1"),
        ("a.jpg", {"tile_size": 1}, "320"),
    ],
)
def test_one_bad_photo_or_setting_is_an_error(card, name, options, message):
    save(card / "a.jpg")
    with pytest.raises(InsulatorError, match=message):
        inspect_photo(card / name, colour_model(), **options)


def test_a_run_lists_the_flight_once_and_reads_the_manifest_once(card, out, monkeypatch):
    for name in "ab":
        save(card / f"{name}.jpg")
    calls, list_flight, read_bytes = Counter(), inspection.list_flight, Path.read_bytes
    monkeypatch.setattr(inspection, "list_flight", lambda source: calls.update(["list"]) or list_flight(source))
    monkeypatch.setattr(Path, "read_bytes", lambda path: calls.update([path.name]) or read_bytes(path))
    inspect_flight(card, out, model=colour_model())
    assert (calls["list"], calls["inspection.json"]) == (1, 1)


@pytest.fixture(scope="module")
def lite():
    return load_model("insulator_lite.pt", device="cpu", float32=True)


@pytest.fixture(scope="module")
def made_here(lite, tmp_path_factory):
    out = tmp_path_factory.mktemp("here") / "report"
    assert inspect_flight(PHOTOS, out, model=lite, conf=0.05).repairs
    return out


def test_a_dask_cluster_of_two_workers_writes_the_same_report(lite, made_here):
    distributed = pytest.importorskip("distributed")
    out = made_here.with_name("dask")
    options = {"threads_per_worker": 2, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(n_workers=2, **options) as cluster, distributed.Client(cluster) as client:
        inspect_flight(PHOTOS, out, model=lite, conf=0.05, executor=client.get_executor())
        assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    assert contents(out) == contents(made_here)


def test_a_pool_of_processes_writes_the_same_report(lite, made_here):
    with ProcessPoolExecutor(2) as pool:
        inspect_flight(PHOTOS, out := made_here.with_name("pool"), model=lite, conf=0.05, executor=pool)
    assert contents(out) == contents(made_here)


def test_a_model_travels_without_its_weights_and_a_worker_takes_no_others(tmp_path):
    sent = pickle.dumps(load_model(shutil.copy(TINY, tmp_path / "mine.safetensors")))
    assert len(sent) < 2000
    write(tmp_path, {"mine.safetensors": b"other weights"})
    with pytest.raises(InsulatorError, match="A worker does not have the same"):
        inspect_photo(PHOTOS / "sky.jpg", pickle.loads(sent))


WITHOUT_EXTRAS = """
import sys
sys.modules.update(dict.fromkeys(["ultralytics", "flask", "werkzeug", "openvino"]))
from typer.testing import CliRunner
from insulator_plugins import inspect_flight
from insulator_plugins.cli import app
photos, out = sys.argv[1:]
assert "torch" not in sys.modules
assert inspect_flight(photos, out, model="insulator_lite.pt", conf=0.05).repairs
assert CliRunner().invoke(app, ["review", out, "--no-serve"]).exit_code == 0
assert 'pip install ".[review]"' in CliRunner().invoke(app, ["review", out]).output
"""


def test_the_shipped_weights_need_no_extra(out):
    done = subprocess.run([sys.executable, "-c", WITHOUT_EXTRAS, PHOTOS, out], capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
