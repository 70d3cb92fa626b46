"""Each way to run a network finds what plain PyTorch, and Ultralytics, find."""

from dataclasses import replace
from pathlib import Path

import pytest
import torch
from support import REPOSITORY
from ultralytics import YOLO

from insulator_plugins.errors import InsulatorError
from insulator_plugins.imaging.photos import open_photo
from insulator_plugins.inference import backends
from insulator_plugins.inference.model import load_model
from insulator_plugins.ultralytics import checkpoints
from insulator_plugins.zoo import safetensors
from insulator_plugins.zoo.weights import DEFAULT_FOR_FINE_TUNING, stored_at

WEIGHTS = Path(DEFAULT_FOR_FINE_TUNING)
PHOTO = REPOSITORY / "tests/stored/report_1_photos/tower 1/a.jpg"


def findings(model):
    photo = open_photo(PHOTO)
    return model.detect([photo, photo.crop((150, 0, 320, 270)), photo], 480, 0.6)


@pytest.fixture(scope="module")
def plain():
    model = load_model(WEIGHTS, device="cpu", float32=True)
    assert "float32" in model.runtime
    return findings(model)


@pytest.mark.parametrize("runtime", ["OpenVINO", "bfloat16"])
def test_a_faster_runtime_keeps_the_findings_and_leaves_no_trace(plain, runtime, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    if runtime == "bfloat16":
        monkeypatch.setattr(backends, "through_openvino", lambda *_: 1 / 0)
        if not backends.has_bfloat16():
            pytest.skip("this processor has no bfloat16")
    else:
        pytest.importorskip("openvino")
    model = load_model(WEIGHTS, device="cpu")
    assert runtime in model.runtime
    for ours, theirs in zip(findings(model), plain, strict=True):
        assert len(theirs)
        assert ours.labels.tolist() == theirs.labels.tolist()
        assert ours.scores == pytest.approx(theirs.scores, abs=0.03)
        assert ours.boxes == pytest.approx(theirs.boxes, abs=4)
    assert (list(tmp_path.iterdir()), capfd.readouterr().out) == ([], "")


@pytest.mark.parametrize("weights", [WEIGHTS, Path("insulator_base.pt")])
def test_the_probe_shows_a_string_and_a_defect(weights):
    (found,) = load_model(weights, device="cpu", float32=True).detect([open_photo(backends.PROBE)], 320, 0.25)
    assert set(found.labels.tolist()) >= {0, 1}


@pytest.mark.parametrize("fault", ["boxes", "no scores", "no defects", "NaN"])
def test_a_faster_runtime_with_other_outputs_is_not_taken(fault, monkeypatch):
    rows = {"boxes": slice(4), "no defects": slice(5, 6)}.get(fault, slice(4, None))

    def faulty(network):
        def forward(images):
            maps = network(images)
            for raw in maps:
                raw[:, rows] += {"boxes": 3, "NaN": float("nan")}.get(fault, -100)
            return maps

        return forward

    monkeypatch.setattr(backends, "through_openvino", lambda *_: None)
    monkeypatch.setattr(backends, "in_bfloat16", faulty)
    assert "float32" in load_model(WEIGHTS, device="cpu").runtime


def test_nor_is_it_for_a_model_that_finds_nothing_in_the_probe(monkeypatch):
    monkeypatch.setattr(backends, "_SMALLEST_WORTH_IT", 0)
    monkeypatch.setattr(backends, "through_openvino", lambda *_: None)
    silence = torch.tensor([0, 0, 0, 0, -100, -100]).view(6, 1, 1)
    monkeypatch.setattr(backends, "in_bfloat16", lambda network: lambda x: [raw + silence for raw in network(x)])
    assert "float32" in load_model(REPOSITORY / "tests/stored/fused_0.2.pt", device="cpu").runtime


@pytest.mark.parametrize("soft_nms", [False, True])
def test_our_own_nms_keeps_what_ultralytics_keeps(soft_nms, tmp_path):
    trained = safetensors.read(stored_at(WEIGHTS))
    trained = replace(trained, spec=replace(trained.spec, soft_nms=soft_nms))
    safetensors.write(trained, tmp_path / "a.safetensors")
    checkpoints.write(trained, tmp_path / "a.pt")
    photo = open_photo(PHOTO).crop((0, 0, 480, 256))
    expected = YOLO(tmp_path / "a.pt").predict(photo, imgsz=480, conf=0.01, device="cpu", verbose=False)[0].boxes
    assert len(expected) > 5
    for name in ("a.safetensors", "a.pt"):
        (found,) = load_model(tmp_path / name, device="cpu", float32=True).detect([photo], 480, 0.01)
        assert found.labels.tolist() == expected.cls.tolist()
        assert found.scores == pytest.approx(expected.conf.numpy(), abs=1e-4)
        assert found.boxes.clip(0, photo.size * 2) == pytest.approx(expected.xyxy.numpy(), abs=0.1)


def test_a_fine_tuned_checkpoint_runs_in_openvino_too(plain, tmp_path):
    pytest.importorskip("openvino")
    checkpoints.write(safetensors.read(stored_at(WEIGHTS)), tmp_path / "best.pt")
    model = load_model(tmp_path / "best.pt", device="cpu")
    assert model.runtime == "OpenVINO"
    assert findings(model)[0].boxes == pytest.approx(plain[0].boxes, abs=4)


@pytest.mark.parametrize("content", [b"", b"no model", b"\x02\0\0\0\0\0\0\0{}"])
def test_a_file_of_other_tensors_or_none_is_refused(content, tmp_path):
    (tmp_path / "a.safetensors").write_bytes(content)
    with pytest.raises(InsulatorError, match=r"a\.safetensors cannot run"):
        load_model(tmp_path / "a.safetensors")
