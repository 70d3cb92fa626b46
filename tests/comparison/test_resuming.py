import csv
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from ultralytics import YOLO
from ultralytics.utils.callbacks import base
from yolo_support import Interrupted

from insulator_plugins.comparison.study import Entry, Study
from insulator_plugins.errors import InsulatorError


def epochs_of(run):
    with (run / "results.csv").open(encoding="utf-8") as file:
        return [int(row["epoch"]) for row in csv.DictReader(file)]


def test_a_killed_run_goes_on_from_its_last_epoch(desk):
    settings = [one for one in desk.settings if one != "epochs=1"]
    command = ["compare", "dataset", "plain.yaml", "--seeds", "1", "--out", "study", *settings, "epochs=12"]
    with subprocess.Popen(
        [Path(sys.executable).with_name("insulator"), *command], stdout=subprocess.DEVNULL
    ) as process:
        while process.poll() is None and not list(Path("study").glob("runs/*/weights/best.pt")):
            time.sleep(0.005)
        process.kill()
    (run,) = Path("study").glob("runs/*-seed0")
    begun = (run / "results.csv").read_text("utf-8")
    assert len(epochs_of(run)) < 12

    assert desk.compare("plain.yaml", "--seeds", 1, "epochs=12").exit_code == 0
    assert (run / "results.csv").read_text("utf-8").startswith(begun)  # which has each epoch's time
    assert set(epochs_of(run)) == set(range(1, 13))


@pytest.mark.parametrize(
    ("stopped_after", "cut_short"),
    [(1, ["last.pt"]), (1, ["last.pt", "best.pt"]), (2, [])],
    ids=["while saving", "with nothing whole", "after the last epoch"],
)
def test_a_run_that_stopped_at_a_bad_moment_is_finished_in_a_moved_study(desk, stopped_after, cut_short):
    def interrupt(trainer):
        if trainer.epoch + 1 == stopped_after:
            raise Interrupted

    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(base.default_callbacks, "on_model_save", [interrupt])
        with pytest.raises(Interrupted):
            desk.compare("plain.yaml", "--seeds", 1, "epochs=2", out="first")
    shutil.move("first", "study")
    (run,) = Path("study").glob("runs/*-seed0")
    begun = (run / "results.csv").read_text("utf-8")
    for name in cut_short:
        (run / "weights" / name).write_bytes((run / "weights" / name).read_bytes()[:9000])

    assert desk.compare("plain.yaml", "--seeds", 1, "epochs=2").exit_code == 0
    assert epochs_of(run) == [1, 2]
    assert (run / "results.csv").read_text("utf-8").startswith(begun) == (len(cut_short) < 2)
    assert YOLO(run / "weights/last.pt").ckpt["optimizer"] is None  # which would count as megabytes
    assert not Path("first").exists()


def test_two_workers_take_turns_and_each_waits_for_the_other(tmp_path):
    models = [Entry(name, f"{name}.yaml", name * 8) for name in "ab"]
    first_has_begun, others_are_done, finished = threading.Event(), threading.Event(), []

    def work(name, finish):
        study = Study(tmp_path / "study", {"epochs": 1}, "photos")
        study.share_out(study.runs(models, 2), finish)
        finished.append(name)

    def slowly(run):
        if not first_has_begun.is_set():
            first_has_begun.set()
            assert others_are_done.wait(30)
            finished.append("a0")

    def quickly(run):
        finished.append(f"{run.entry.name}{run.seed}, second")
        if len(finished) == 3:
            others_are_done.set()

    first = threading.Thread(target=work, args=("first", slowly))
    first.start()
    assert first_has_begun.wait(30)
    with pytest.raises(InsulatorError, match="epochs=1"):  # though no checkpoint is there yet
        Study(tmp_path / "study", {"epochs": 2}, "photos").runs(models, 2)
    work("second", quickly)
    first.join()
    assert finished[:4] == ["b0, second", "a1, second", "b1, second", "a0"]
    assert finished.index("a0, second") < finished.index("second")
