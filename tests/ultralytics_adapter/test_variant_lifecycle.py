"""Variants from training to export, and written out for editing."""

import shutil
from pathlib import Path

import onnx
import onnxruntime
import pytest
import torch
import yaml
from support import run
from typer.testing import CliRunner
from ultralytics import YOLO
from ultralytics.nn import tasks
from yolo_support import eager, train_until_interrupted, write_yaml

from insulator_plugins.cli import app
from insulator_plugins.ultralytics.building.variants.names import WORDS


@pytest.fixture
def outlined_scenes(scenes, tmp_path):
    """The scenes with four corners for each box, which is both a mask and an oriented box."""
    folder = shutil.copytree(scenes.parent, tmp_path / "outlined", ignore=shutil.ignore_patterns("*.cache"))
    for file in folder.glob("labels/*/*.txt"):
        lines = []
        for label, *box in map(str.split, file.read_text(encoding="utf-8").splitlines()):
            x, y, w, h = map(float, box)
            corners = [(x + i * w / 2, y + j * h / 2) for i, j in ((-1, -1), (1, -1), (1, 1), (-1, 1))]
            lines.append(" ".join([label, *(f"{min(max(v, 0), 1):.5f}" for corner in corners for v in corner)]))
        file.write_text("\n".join(lines), encoding="utf-8")
    description = yaml.safe_load((folder / "data.yaml").read_bytes()) | {"path": str(folder)}
    (folder / "data.yaml").write_text(yaml.safe_dump(description), encoding="utf-8")
    return str(folder / "data.yaml")


@pytest.mark.parametrize(
    ("stock", "words"),
    [("yolo11n", "p2_eca_bifpn"), ("yolov8n-seg", "scse_dw"), ("yolo26n-obb", "mnv1_eca_scse_bifpn_dw")],
)
def test_a_variant_trains_resumes_predicts_and_exports(stock, words, outlined_scenes, short_run, photo, host_log):
    eager(YOLO(f"{stock}.yaml")).save("mine.pt")
    arguments = short_run | {"data": outlined_scenes, "imgsz": 64, "epochs": 2, "pretrained": "mine.pt"}
    model = YOLO(train_until_interrupted(f"{stock}_{words}.yaml", 1, **arguments))
    assert "Transferred" in host_log.text
    model.train(resume=True)
    assert model.trainer.start_epoch == 1
    assert model.task == YOLO(f"{stock}.yaml").task
    assert len(model.predict(photo, conf=1e-6)[0]) > 0

    session = onnxruntime.InferenceSession(model.export(format="onnx", imgsz=(96, 64), dynamic=True, simplify=False))
    image = torch.rand(2, 3, 64, 96)
    found = torch.from_numpy(session.run(None, {"images": image.numpy()})[0])
    expected = YOLO(model.trainer.best).model
    expected.end2end = found.shape[2] < found.shape[1]  # hosts differ in which of YOLO26's branches they export
    expected = expected(image)[0]
    expected = expected[0] if model.task == "segment" else expected
    torch.testing.assert_close(found.sort(1).values, expected.sort(1).values, atol=0.01, rtol=0.01)


def test_every_kind_of_block_reloads_in_a_new_process_under_safe_loading_and_exports(photo, tmp_path):
    rows = [
        [-1, 1, "MobileNetV1", [{"width": 0.25}]],
        [-1, 1, "Level", ["P4"]],
        [-1, 1, "Separable", ["C2f", 32]],
        *([-1, 1, "TimmAttention", [name]] for name in ("se", "cbam", "coord")),
        [-1, 1, "SimAM", []],
        [-1, 1, "ECA", []],
        [[-1, 1], 1, "BiFPN_Add", []],
        [[-1, 2], 1, "BiFPN_Concat", []],
        [-1, 1, "scSE", []],
    ]
    model = eager(YOLO(write_yaml(tmp_path / "m.yaml", rows, [[[-1], 1, "Detect", ["nc"]]])))
    for name, parameter in model.model.named_parameters():
        if name.endswith((".weights", ".share")):
            parameter.data.uniform_(0.3, 1.5)
    model.save("m.pt")
    assert b"timm.layers" not in Path("m.pt").read_bytes()
    script = f"from ultralytics import YOLO; print(YOLO('m.pt')({str(photo)!r}, imgsz=64)[0].boxes.conf.sum().item())"
    score = run("python", "-c", script, cwd=tmp_path, ULTRALYTICS_SAFE_LOAD="true").splitlines()[-1]
    assert 0 < float(score) == pytest.approx(YOLO("m.pt")(photo, imgsz=64)[0].boxes.conf.sum().item())

    exported = YOLO("m.pt").export(format="onnx", imgsz=64, dynamic=True, simplify=False)
    assert not [tensor.name for tensor in onnx.load(exported).graph.initializer if tensor.name.endswith(".weights")]
    image = torch.rand(3, 3, 64, 96)
    found = onnxruntime.InferenceSession(exported).run(None, {"images": image.numpy()})[0]
    torch.testing.assert_close(torch.from_numpy(found), YOLO("m.pt").model(image)[0], atol=0.02, rtol=0.01)


def models(*arguments):
    return CliRunner().invoke(app, ["models", *arguments])


def test_the_listing_explains_every_word(monkeypatch):
    monkeypatch.setattr("insulator_plugins.zoo.listing.listing", list)
    output = models().output
    assert all(f"_{word}" in output and meaning in output for word, meaning in WORDS.items())


@pytest.mark.parametrize(("out", "file"), [("edits", "edits/yolo11s_eca_bifpn_dw-obb.yaml"), ("net.yaml", "net.yaml")])
def test_a_variant_written_out_is_the_same_model_under_any_name(out, file):
    assert models("yolo11s_eca_bifpn_dw-obb", "--out", out).exit_code == 0
    written, derived = (tasks.yaml_model_load(name) for name in (file, "yolo11s_eca_bifpn_dw-obb.yaml"))
    assert str(tasks.parse_model(written, 3, False)) == str(tasks.parse_model(derived, 3, False))


def test_writing_out_replaces_no_file():
    Path("yolo11n_eca.yaml").write_text("mine", encoding="utf-8")
    result = models("yolo11n_eca.yaml", "--out", ".")
    assert (result.exit_code, Path("yolo11n_eca.yaml").read_text(encoding="utf-8")) == (1, "mine")
    assert "exists" in result.output


def test_a_shipped_model_is_printed_and_a_wrong_name_is_explained():
    assert yaml.safe_load(models("yolov5s_eca").output)["paper"]["row"] == "Ours1"
    for name, cause in (("resnet", "neither a shipped model nor a variant"), ("yolo11n_ecca", "'ecca' is none of")):
        result = models(name)
        assert (result.exit_code, cause in result.output) == (1, True)
