"""Train, resume, val, predict, track and reload."""

import os
import shutil

import pytest
import torch
import yaml
from support import PARAMETERS, run
from ultralytics import YOLO
from ultralytics.utils import ROOT
from yolo_support import tiny_yaml, train_until_interrupted

from insulator_plugins.ultralytics.layers import plugin_head
from insulator_plugins.zoo.specs import list_models


@pytest.mark.parametrize("name", list_models())
def test_every_model_takes_a_step_and_reloads(name, tmp_path):
    model = YOLO(f"{name}.yaml")
    image = torch.rand(2, 3, 64, 64)
    box = torch.tensor([[0.5, 0.5, 0.3, 0.4]])
    loss, items = model.model({"img": image, "bboxes": box, "cls": torch.zeros(1, 1), "batch_idx": torch.zeros(1)})
    loss.sum().backward()
    ours = {"insulator_lite": ["box", "cls"], "insulator_nano": ["box", "cls"], "insulator_base": ["box", "cls", "dfl"]}
    terms = ours.get(name, ["box", "obj", "cls"])
    assert list(items) == [f"{term}_loss" for term in terms]
    assert all(parameter.grad.isfinite().all() for parameter in model.model.parameters())
    torch.optim.SGD(model.model.parameters(), 1e-4).step()
    model.model.zero_grad()

    model.save("model.pt")
    with torch.no_grad():
        expected = model.model.half().float().eval()(image)[0]
        torch.testing.assert_close(YOLO("model.pt").model(image)[0], expected)
    (tmp_path / "model.pt").unlink()
    assert sum(parameter.numel() for parameter in model.model.parameters()) == PARAMETERS[name]


def test_the_command_line_from_training_to_a_new_folder(short_run, photo, tmp_path):
    arguments = short_run | {"data": "insulator_demo.yaml", "imgsz": 64, "fraction": 0.07, "name": "run"}
    settings = {"YOLO_CONFIG_DIR": str(shutil.copytree(os.environ["YOLO_CONFIG_DIR"], tmp_path / "settings"))}
    run("yolo", "settings", f"datasets_dir={tmp_path / 'datasets'}", cwd=tmp_path, **settings)
    words = [f"{key}={value}" for key, value in arguments.items()]
    run("yolo", "train", "model=mnv1_yolov4_scse.yaml", *words, cwd=tmp_path, **settings)
    assert (tmp_path / "datasets/insulator_demo/data.yaml").is_file()

    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    shutil.move(tmp_path / "runs/run/weights/last.pt", elsewhere)
    words = ["model=last.pt", f"source={photo}", "soft_nms=linear", "conf=0.001", f"project={elsewhere}"]
    assert "insulators" in run("yolo", "predict", *words, cwd=elsewhere, ULTRALYTICS_SAFE_LOAD="true")


@pytest.mark.parametrize("family", ["v4", "v5"])
def test_fitted_anchors_survive_resume_and_fine_tuning(family, short_run, tmp_path, host_log):
    model_yaml = tiny_yaml(tmp_path, family, anchors="auto")
    model = YOLO(train_until_interrupted(model_yaml, 1, **short_run | {"epochs": 2}))
    fitted = plugin_head(model.model).anchor_list()
    assert f"best possible recall 1.000: {fitted}" in host_log.text
    assert 60 < max(fitted[-1]) <= 128  # the strings, at the training size

    model.train(resume=True)
    assert model.trainer.start_epoch == 1
    assert plugin_head(model.model).anchor_list() == fitted
    model = YOLO(model.trainer.last)
    model.train(**short_run | {"imgsz": 192})
    assert plugin_head(model.model).anchor_list() == fitted
    assert host_log.text.count("Fitted anchors") == 1


@pytest.mark.parametrize("family", ["v4", "v5"])
def test_tracking_with_the_models_own_features(family, detector, photo, tmp_path):
    tracker = yaml.safe_load((ROOT / "cfg/trackers/botsort.yaml").read_bytes())
    tracker |= {"with_reid": True, "model": "auto", "gmc_method": "none"}
    (tmp_path / "reid.yaml").write_text(yaml.safe_dump(tracker), encoding="utf-8")
    model = YOLO(detector(family))
    first, second = (model.track(photo, tracker="reid.yaml", persist=True, max_det=5)[0] for _ in range(2))
    assert len(first.boxes.id) > 0
    assert sorted(second.boxes.id.tolist()) == sorted(first.boxes.id.tolist())
