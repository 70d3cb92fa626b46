"""What a run starts from, and what it leaves alone."""

import json
import shutil
from pathlib import Path

import pytest
import torch
import yaml
from mmdet.registry import MODELS, RUNNERS
from mmdet_adapter.harness import NO_VALIDATION, load, log_of, make_runner, narrow_runner

from insulator_plugins import create_model
from insulator_plugins.conversion import convert
from insulator_plugins.errors import InsulatorError
from insulator_plugins.files import sha256
from insulator_plugins.zoo.weights import WEIGHTS

OUTPUT = "bbox_head.head.predictors.0.weight"


def with_classes(dataset, folder, names):
    """The same labels, with their classes in the order of `names`."""
    shutil.copytree(dataset, folder)
    for file in folder.glob("annotations/*.json"):
        coco = json.loads(file.read_bytes())
        old = {category["id"]: category["name"] for category in coco["categories"]}
        coco["categories"] = [{"id": number, "name": name} for number, name in enumerate(names)]
        coco["annotations"] = [
            box | {"category_id": names.index(old[box["category_id"]])} for box in coco["annotations"]
        ]
        file.write_text(json.dumps(coco), encoding="ascii")
    (folder / "data.yaml").write_text(yaml.safe_dump({"train": "", "val": "", "names": names}), encoding="ascii")
    return folder


@pytest.fixture
def weights(trained):
    return str(Path(trained.work_dir) / "epoch_2.pth")


def rows(state):
    return state[OUTPUT].unflatten(0, (3, -1))


def test_fine_tuning_starts_each_class_from_its_namesake(weights, dataset, tmp_path):
    other = with_classes(dataset, tmp_path / "other", ["nest", "missing disc", "insulator"])
    options = {"load_from": weights, "optim_wrapper.optimizer.lr": 0.0, "train_cfg.max_epochs": 1, **NO_VALIDATION}
    runner = narrow_runner(other, tmp_path, options)
    runner.train()
    after = rows(torch.load(tmp_path / "epoch_1.pth")["state_dict"])
    torch.testing.assert_close(after[:, [0, 1, 2, 3, 4, 7, 6]], rows(torch.load(weights)["state_dict"]))
    assert "Starting afresh: ['nest']" in log_of(runner)


FROZEN = {"optim_wrapper.optimizer.lr": 0.0, "train_cfg.max_epochs": 1, **NO_VALIDATION}


def test_levels_are_paired_by_stride_when_p2_comes_and_goes(dataset, tmp_path):
    def train(name, weights, taps):
        inner = {"type": "BiFPN", "width": 96, "repeats": 2, "activation": "relu"}
        neck = {"_delete_": True, "type": "LevelBlocks", "block": "ECA", "neck": inner}
        options = {"load_from": str(weights), "model.backbone.taps": taps, "model.neck": neck, **FROZEN}
        return make_runner("insulator_lite.py", dataset, tmp_path / name, options).train()

    lite = create_model("insulator_lite.pt")
    convert(WEIGHTS["insulator_lite.pt"].file, tmp_path / "lite.pth")  # whose config alone tells its strides
    with_p2 = train("p2", tmp_path / "lite.pth", [0, 1, 2, 3])
    checkpoint = torch.load(tmp_path / "p2/epoch_1.pth")
    del checkpoint["meta"]["cfg"]
    torch.save(checkpoint, tmp_path / "p2.pth")
    without = train("p3", tmp_path / "p2.pth", [1, 2, 3])

    torch.testing.assert_close(without.neck.blocks.state_dict(), with_p2.neck.blocks[1:].state_dict())
    for model, p3 in ((with_p2, 1), (without, 0)):
        torch.testing.assert_close(
            list(model.neck.neck.layers[0].top_down[p3:].parameters()), list(lite.neck.layers[0].top_down.parameters())
        )
        for ours, theirs in zip(model.bbox_head.head.predictors[p3:], lite.head.predictors, strict=True):
            torch.testing.assert_close(ours[0].conv.weight, theirs[0].conv.weight)
            torch.testing.assert_close(ours[-1].weight[:5], theirs[-1].weight[:5])  # the box, and "insulator"


def test_a_test_matches_classes_by_name_or_stops(weights, dataset, tmp_path):
    def test(names):
        runner = narrow_runner(with_classes(dataset, tmp_path / names[0], names), tmp_path, {"load_from": weights})
        return runner.test(), rows(runner.model.state_dict())

    (scores, usual), (swapped_scores, swapped) = (
        test(["insulator", "missing disc"]),
        test(["missing disc", "insulator"]),
    )
    assert swapped_scores == scores
    assert torch.equal(swapped[:, [6, 5]], usual[:, 5:])
    with pytest.raises(InsulatorError, match="the checkpoint's classes are"):
        test(["nest", "insulator", "missing disc"])


@pytest.mark.parametrize("start", ["afresh", "from its weights", "from an earlier epoch"])
def test_a_second_run_changes_no_file_of_the_first(start, trained, dataset, tmp_path):
    folder = shutil.copytree(trained.work_dir, tmp_path / "run")
    (folder / "yolov5s_eca_bifpn.py").write_text("# the first run's", encoding="ascii")
    before = {file: sha256(file) for file in folder.iterdir() if file.is_file()}
    options = {"work_dir": str(folder), "resume": start == "from an earlier epoch", "model.backbone.width": 8}
    config = load("yolov5s_eca_bifpn.py", dataset, options)
    config.load_from = None if start == "afresh" else str(folder / "epoch_1.pth")
    vars(config)["_filename"] = "yolov5s_eca_bifpn.py"
    with pytest.raises(InsulatorError, match="--work-dir"):
        RUNNERS.build(config).train()  # as `mim train` does
    assert {file: sha256(file) for file in before} == before


@pytest.mark.parametrize(("setting", "is_taken"), [({}, True), ({"pretrained": False}, False)])
def test_a_timm_trunk_starts_from_imagenet_unless_told_not_to(setting, is_taken, hub_trunk, dataset):
    published = hub_trunk("mobilenetv1_100").conv_stem.weight
    options = {"model.neck.width": 8, "model.backbone": setting}
    model = MODELS.build(load("mnv1_yolov4_scse.py", dataset, options).model)
    model.init_weights()
    assert torch.equal(next(model.parameters()), published) == is_taken


def test_without_the_hub_the_default_warns_and_goes_on(dataset, tmp_path):
    options = {"model.neck.width": 8, "train_cfg.max_epochs": 1, **NO_VALIDATION}
    runner = make_runner("mnv1_yolov4_scse.py", dataset, tmp_path, options)
    runner.train()
    assert "the backbone starts from random ones" in log_of(runner)


@pytest.mark.parametrize(
    ("head", "options", "threshold"),
    [("YOLOv4Head", {}, 0.5), ("YOLOv4Head", {"model.test_cfg.nms.iou_threshold": 0.7}, 0.7), ("YOLOv5Head", {}, 0.7)],
)
def test_nms_takes_the_heads_threshold_unless_given_one(head, options, threshold, dataset):
    options = {"model.bbox_head.type": head, "model.backbone.width": 4, **options}
    model = MODELS.build(load("yolov5s_anchor.py", dataset, options).model)
    assert model.bbox_head.test_cfg["nms"] == {"type": "nms", "iou_threshold": threshold}
