import re
from pathlib import Path

import pytest
import torch
from mmdet.apis import DetInferencer, inference_detector
from mmdet.registry import MODELS
from mmdet_adapter.harness import NO_VALIDATION, load, log_of, make_runner
from support import REPOSITORY, run, unsettle_batch_norms
from ultralytics import YOLO

from insulator_plugins.conversion import convert
from insulator_plugins.errors import InsulatorError


def mmdet_model(path):
    return DetInferencer(weights=str(path), device="cpu", show_progress=False).model


@torch.no_grad()
def assert_same_outputs(detector, yolo):
    images = torch.rand(2, 3, 64, 128)
    torch.testing.assert_close(detector(images), yolo.model.eval()(images)[1]["feats"], atol=1e-4, rtol=0)
    assert detector.bbox_head.head.anchor_list() == yolo.model.model[-1].head.anchor_list()
    assert list(detector.dataset_meta["classes"]) == list(yolo.names.values())


@pytest.fixture
def source(trained):
    return Path(trained.work_dir) / "epoch_2.pth"


def test_a_trained_model_goes_to_ultralytics_and_back(source, dataset, tmp_path):
    assert "Wrote new/model.pt" in run("insulator", "convert", source, "new/model.pt", cwd=tmp_path)
    detector, yolo = mmdet_model(source), YOLO(tmp_path / "new/model.pt")
    assert_same_outputs(detector, yolo)

    photo = str(next((dataset / "images/val").iterdir()))
    ours = inference_detector(detector, photo).pred_instances
    theirs = yolo.predict(photo, conf=0.001, verbose=False)[0].boxes  # at the checkpoint's own image size
    assert float(theirs.conf[0]) == pytest.approx(float(ours.scores[0]), abs=1e-5)

    checkpoint, config = tmp_path / "back.pth", tmp_path / "back.py"
    assert set(convert(tmp_path / "new/model.pt", checkpoint)) == {checkpoint, config}
    before, after = (torch.load(path, weights_only=True)["state_dict"] for path in (source, checkpoint))
    torch.testing.assert_close(dict(after), dict(before), atol=0, rtol=0)
    runner = make_runner(config, dataset, tmp_path, {"load_from": str(checkpoint)}, INSULATOR_IMAGE_SIZE="")
    assert "coco/bbox_mAP_50" in runner.test()
    assert runner.cfg.test_dataloader.dataset.pipeline[1].size == 64
    assert runner.model.bbox_head.test_cfg["soft_nms"] is True


def test_a_timm_trunk_and_foreign_names_come_from_ultralytics(tmp_path):
    yolo = YOLO("mnv2_yolov4_scse.yaml")
    unsettle_batch_norms(yolo.model).names = {0: "绝缘子 'A'"}
    yolo.model.yaml["backbone"][0][3][0]["pretrained"] = "gone.safetensors"
    torch.save({"model": yolo.model.half()}, tmp_path / "model.pt")
    convert(tmp_path / "model.pt", tmp_path / "model.pth")
    assert_same_outputs(mmdet_model(tmp_path / "model.pth"), YOLO(tmp_path / "model.pt"))
    MODELS.build(load(tmp_path / "model.py").model).init_weights()  # and looks for no trunk


@pytest.mark.parametrize("taken", ["out.pth", "out.py"])
def test_nothing_is_overwritten(source, tmp_path, taken):
    convert(source, tmp_path / "in.pt")
    (tmp_path / taken).write_bytes(b"mine")
    with pytest.raises(InsulatorError, match=f"{taken} exists"):
        convert(tmp_path / "in.pt", tmp_path / "out.pth")
    assert {path.name for path in tmp_path.iterdir()} == {"in.pt", taken}
    assert (tmp_path / taken).read_bytes() == b"mine"


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (("bad.pt", "out.pt"), "two different kinds"),
        (("gone.pt", "out.pth"), "there is no file"),
        (("bad.pt", "out.pth"), "cannot convert"),
        (("bare.pth", "out.pt"), "holds no config"),
    ],
)
def test_bad_input_is_explained(tmp_path, names, message):
    (tmp_path / "bad.pt").write_bytes(b"not a checkpoint")
    torch.save({"weight": torch.ones(1)}, tmp_path / "bare.pth")
    with pytest.raises(InsulatorError, match=message):
        convert(*(tmp_path / name for name in names))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("bgr_to_rgb=True", "bgr_to_rgb=False", r"RGB in \[0, 1\]"),
        ("type='BiFPN'", "type='FPN'", "not made of one backbone"),
        ("repeats=1", "repeats=2", "do not fit"),
    ],
)
def test_a_model_that_would_change_is_refused(source, tmp_path, old, new, message):
    checkpoint = torch.load(source, weights_only=True)
    checkpoint["meta"]["cfg"] = checkpoint["meta"]["cfg"].replace(old, new)
    torch.save(checkpoint, tmp_path / "other.pth")
    with pytest.raises(InsulatorError, match=message):
        convert(tmp_path / "other.pth", tmp_path / "other.pt")


def test_converted_files_hold_no_path_and_fine_tune_on_other_classes(dataset, tmp_path, monkeypatch):
    monkeypatch.setenv("INSULATOR_DATA", str(dataset))
    checkpoint, config = sorted(convert(Path("insulator_lite.pt"), tmp_path / "lite.pth"))
    for text in (config.read_text(encoding="utf-8"), torch.load(checkpoint)["meta"]["cfg"]):
        assert not re.search("['\"]/[a-z]", text)
    options = {"load_from": str(checkpoint), "train_cfg.max_epochs": 1, **NO_VALIDATION}
    runner = make_runner(config, dataset, tmp_path / "run", options)
    runner.train()
    assert "by name: ['insulator']. Starting afresh: ['missing disc']" in log_of(runner)


def test_a_released_checkpoint_gives_the_output_that_it_was_saved_with():
    stored = REPOSITORY / "tests/stored"
    model = mmdet_model(stored / "task_aligned_0.1.pth")
    _, scores = model.bbox_head.head.decode(model(torch.linspace(0, 1, 3 * 64 * 64).view(1, 3, 64, 64)))
    expected = YOLO(stored / "task_aligned_0.1.pt").ckpt["output"][:, 4:].transpose(1, 2)
    torch.testing.assert_close(scores, expected, atol=1e-3, rtol=1e-3)


def test_a_released_run_gives_its_output_in_both_hosts(tmp_path):
    stored, image = (
        REPOSITORY / "tests/stored/interrupted_0.2.pth",
        torch.linspace(0, 1, 3 * 64 * 64).view(1, 3, 64, 64),
    )
    model = mmdet_model(stored)
    found = torch.cat(model.bbox_head.head.decode(model(image)), dim=2)
    torch.testing.assert_close(found, torch.load(stored)["output"], atol=1e-4, rtol=1e-3)
    convert(stored, tmp_path / "model.pt")
    assert_same_outputs(model, YOLO(tmp_path / "model.pt"))
