"""OpenVINO and bfloat16 are used only where they find what plain PyTorch finds."""

from pathlib import Path

import pytest
from support import REPOSITORY

from insulator_plugins.imaging.photos import open_photo
from insulator_plugins.inference import backends
from insulator_plugins.inference.model import load_model
from insulator_plugins.zoo.weights import DEFAULT_FOR_FINE_TUNING

WEIGHTS = Path(DEFAULT_FOR_FINE_TUNING)


def findings(model):
    photo = open_photo(REPOSITORY / "tests/stored/report_1_photos/tower 1/a.jpg")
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
        monkeypatch.setattr(backends, "through_openvino", lambda network: 1 / 0)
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


def test_a_faster_runtime_with_other_outputs_is_not_taken(monkeypatch):
    monkeypatch.setattr(backends, "through_openvino", lambda network: None)
    monkeypatch.setattr(backends, "in_bfloat16", lambda network: lambda images: [raw + 3 for raw in network(images)])
    assert "float32" in load_model(WEIGHTS, device="cpu").runtime
