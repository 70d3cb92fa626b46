"""Classes follow their names, in fine-tuning and in validation."""

import json
import shutil

import pytest
import torch
import yaml
from ultralytics import YOLO

from insulator_plugins.errors import InsulatorError

NAMES = {0: "insulator", 1: "missing disc"}


def renumbered(scenes, folder, names):
    """The same labels, with their classes in the order of `names`."""
    shutil.copytree(scenes.parent, folder, ignore=shutil.ignore_patterns("*.cache"))
    for file in folder.glob("labels/*/*.txt"):
        rows = [row.split(" ", 1) for row in file.read_text(encoding="ascii").splitlines()]
        kept = [f"{names.index(NAMES[int(n)])} {box}\n" for n, box in rows if NAMES[int(n)] in names]
        file.write_text("".join(kept), encoding="ascii")
    description = {"train": "images/train", "val": "images/val", "names": names}
    (folder / "data.yaml").write_text(yaml.safe_dump(description), encoding="ascii")
    return str(folder / "data.yaml")


@pytest.fixture
def named(detector):
    def make(family):
        model = YOLO(detector(family))
        model.model.names = NAMES
        model.save("named.pt")
        return "named.pt"

    return make


def class_rows(model):
    return model.model[-1].head.predictors[0].weight.detach().unflatten(0, (3, -1))


@pytest.mark.parametrize("way", ["model", "pretrained", "load"])
def test_fine_tuning_starts_each_class_from_its_namesake(way, named, scenes, short_run, tmp_path, host_log):
    weights = named("v4")
    model = YOLO(weights if way == "model" else "tiny_v4.yaml")
    if way == "load":
        model.load(weights)
    arguments = {"data": renumbered(scenes, tmp_path / "other", ["nest", "missing disc", "insulator"]), "imgsz": 64}
    arguments |= {"pretrained": weights} if way == "pretrained" else {}
    model.train(**short_run | arguments, optimizer="SGD", lr0=0.0, warmup_epochs=0)

    before, after = class_rows(YOLO(weights).model), class_rows(model.model)
    torch.testing.assert_close(after[:, [0, 1, 2, 3, 4, 7, 6]], before, atol=2e-3, rtol=0)
    assert "by name: ['missing disc', 'insulator']. Starting afresh: ['nest']" in host_log.text


@pytest.mark.parametrize("exported", [False, True])
def test_val_gives_each_class_the_same_boxes_in_any_order(exported, named, scenes, tmp_path):
    weights = YOLO(named("v5")).export(format="onnx", simplify=False) if exported else named("v5")

    def found(names):
        folder = tmp_path / "-".join(names)
        data = renumbered(scenes, folder, names)
        metrics = YOLO(weights).val(data=data, imgsz=128, plots=False, save_json=True, project=folder, name="val")
        assert list(metrics.names.values())[: len(names)] == names
        rows = json.loads((folder / "val/predictions.json").read_bytes())
        return {name: [row["bbox"] for row in rows if row["category_id"] == n] for n, name in enumerate(names, 1)}

    expected = found(["insulator", "missing disc"])
    assert [] != expected["insulator"] != expected["missing disc"]
    assert found(["missing disc", "insulator"]) == expected
    assert found(["missing disc"]) == {"missing disc": expected["missing disc"]}


def test_val_stops_at_a_class_that_the_model_lacks(named, scenes, tmp_path):
    arguments = {"data": renumbered(scenes, tmp_path / "other", ["insulator", "nest"]), "imgsz": 64, "plots": False}
    with pytest.raises(InsulatorError, match=r"dataset's are \['insulator', 'nest'\]"):
        YOLO(named("v4")).val(**arguments, project=tmp_path)
    assert YOLO("named.pt").val(**arguments, single_cls=True, project=tmp_path).nt_per_class.sum() > 0
