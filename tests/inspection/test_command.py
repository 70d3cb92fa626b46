"""The command, with real Ultralytics models."""

import shutil
import sys
from pathlib import Path

import pytest
from datasets.sources import picture, write
from inspection.flights import exif, save, searched, table
from support import REPOSITORY
from typer.testing import CliRunner
from ultralytics import YOLO
from yolo_support import eager, tiny_yaml

from insulator_plugins.cli import app
from insulator_plugins.errors import InsulatorError
from insulator_plugins.files import sha256
from insulator_plugins.imaging.rectangles import Rect
from insulator_plugins.inference.model import load_model
from insulator_plugins.report.store import ReportFolder


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    model = eager(YOLO(tiny_yaml(folder, "v5")))
    model.model.names = {0: "insulator", 1: "破损"}
    model.model.args["imgsz"] = 128
    model.ckpt = {"train_args": {"imgsz": 128, "task": "detect"}}
    model.save(folder / "best.pt")
    return folder / "best.pt"


@pytest.fixture
def photo(card):
    return save(card / "a.png", picture("a", (128, 128)))


def run(*arguments):
    return CliRunner().invoke(app, ["inspect", *map(str, arguments)])


def test_a_checkpoint_and_its_export_find_what_the_host_finds(checkpoint, photo):
    expected = YOLO(checkpoint).predict(photo, conf=0.25, verbose=False)[0].boxes
    expected = expected[(expected.xywh[:, 2:] >= 1).all(dim=1)]  # The host keeps boxes that clipping has flattened.
    export = Path(YOLO(checkpoint).export(format="onnx", imgsz=128, dynamic=True, simplify=False))
    for weights in (checkpoint, export):
        model = load_model(weights)
        assert (model.classes, model.input_size) == (["insulator", "破损"], 128)
        name, confidence, box = searched(photo, model)[0]
        assert name == model.classes[int(expected.cls[0])]
        assert confidence == pytest.approx(expected.conf[0].item(), abs=1e-3)
        assert box == pytest.approx(expected.xyxy[0].tolist(), abs=1)


def test_bad_photos_fail_the_run_after_the_others_are_done(checkpoint, card, out, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(card / "z.jpg", picture("z", (400, 300)))
    arguments = card, "--model", checkpoint, "--out", out, "--tile", "--tile-size", 320, "--conf", 0.5
    assert run(*arguments).exit_code == 0
    assert {row["class"] for row in table(out / "defects.csv")} == {"破损"}

    write(card, {"[red]\x1b.jpg": b"no photo"})  # On such a file, the host's Image.open would run pip.
    result = run(*arguments)
    assert result.exit_code == 1
    assert r"Not inspected: [red]\x1b.jpg is not a JPEG" in result.output
    assert "Photos inspected: 1 of 2" in result.output
    assert [row["status"] for row in table(out / "photos.csv")] == ["unreadable", "defects"]
    assert sorted(tmp_path.iterdir()) == [card, out]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--conf", "25"], "between 0 and 1"),
        (["--conf", "nan"], "between 0 and 1"),
        (["--defect", "x"], "'破损'"),
        (["--device", "99"], "device=99"),
    ],
)
def test_bad_options_get_a_plain_message(checkpoint, photo, out, options, message):
    result = run(photo, "--model", checkpoint, "--out", out, *options)
    assert result.exit_code == 1
    assert message in result.output
    assert not out.exists()


def test_without_ultralytics(checkpoint, photo, out, monkeypatch):
    monkeypatch.setitem(sys.modules, "ultralytics", None)
    assert "pip install ultralytics" in run(photo, "--model", checkpoint, "--out", out).output


def test_what_is_not_a_trained_model_is_refused(checkpoint, tmp_path):
    write(tmp_path, {"text.pt": "no model", "text.onnx": "no model"})
    shutil.copy(checkpoint, tmp_path / "o'clock.pt")
    causes = {
        tmp_path / "missing.pt": "no model at",
        tmp_path / "text.pt": "cannot run",
        tmp_path / "text.onnx": "cannot run",
        tmp_path / "o'clock.pt": "Rename or move",
        tiny_yaml(tmp_path): "untrained",
    }
    for weights, cause in causes.items():
        with pytest.raises(InsulatorError, match=cause):
            load_model(weights)


def test_shipped_weights_are_the_default_and_state_their_limits(out, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = run(REPOSITORY / "docs/images/heatmap.jpg", "--out", out, "--float32", "--no-close-look")
    assert done.exit_code == 0
    assert "insulator_base.pt knows close-ups" in done.output
    assert table(out / "photos.csv")[0]["insulators"] == "1"


def test_conf_below_an_exports_own_threshold_is_refused(checkpoint, photo, out):
    export = YOLO(checkpoint).export(format="onnx", imgsz=128, nms=True, conf=0.4, simplify=False)
    refused = run(photo, "--model", export, "--out", out, "--conf", 0.35)
    assert (refused.exit_code, out.exists()) == (1, False)
    assert "drops what is below 0.4" in refused.output
    assert run(photo, "--model", export, "--out", out).exit_code == 0
    assert ReportFolder(out).manifest.settings.conf == 0.4


def test_a_safetensors_file_runs_under_its_own_checksum(photo, out):
    """So that a report can go on with the weights of the release that began it."""
    weights = REPOSITORY / "tests/stored/task_aligned_1.safetensors"
    assert run(photo, "--model", weights, "--out", out, "--device", "cpu").exit_code == 0
    assert ReportFolder(out).manifest.settings.model_sha256 == sha256(weights)


def test_towers_are_checked_first_and_name_the_photos(checkpoint, card, out, tmp_path):
    arguments = save(card / "a.jpg", exif=exif()), "--model", checkpoint, "--out", out, "--towers", tmp_path / "t.csv"
    write(tmp_path, {"t.csv": "no towers"})
    assert (run(*arguments).exit_code, out.exists()) == (1, False)
    write(tmp_path, {"t.csv": "name,latitude,longitude\nT7,10.5,20.26\n"})
    assert run(*arguments).exit_code == 0
    assert table(out / "photos.csv")[0]["tower"] == "T7"


def test_the_default_finds_a_missing_glass_disc(shared_data, out):
    assert run(shared_data / "flight/images/DJI_0062.JPG", "--out", out).exit_code == 0
    (result,) = ReportFolder(out).results()
    assert result.defects[0].name == "broken"
    assert result.defects[0].box.iou(Rect(2591, 1126, 2680, 1158)) > 0.25
