import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from PIL import Image
from ultralytics import YOLO
from ultralytics.utils.torch_utils import get_flops
from yolo_support import eager, small_stock_yaml, tiny_yaml

from insulator_plugins.comparison.evaluate import choose_nms, detect, read_split
from insulator_plugins.datasets.prepare import Options, prepare
from insulator_plugins.imaging.detections import joined
from insulator_plugins.nn.flops import count_flops


def saved(model, names):
    model.model.names = dict(enumerate(names))
    model.ckpt = {"train_args": {"imgsz": 64, "task": "detect"}}
    model.save("model.pt")
    return Path("model.pt")


def test_labels_are_those_of_the_coco_file(desk):
    prepare(Path("dataset"), Path("prepared"), Options(keep_split=True))
    split = read_split(Path("prepared"), "val")
    coco = json.loads(Path("prepared/annotations/val.json").read_bytes())
    labelled = joined(split.labelled)
    found = np.column_stack([labelled.boxes[:, :2], labelled.boxes[:, 2:] - labelled.boxes[:, :2], labelled.labels + 1])
    np.testing.assert_allclose(found, [[*one["bbox"], one["category_id"]] for one in coco["annotations"]], atol=0.02)


def test_tiles_copies_and_shots_of_one_tower_count_once(desk):
    for path in Path("dataset/images/val").iterdir():
        Image.open(path).resize((500, 300)).save(path)
    for kind, suffix in (("images", "jpg"), ("labels", "txt")):
        shutil.copy(f"dataset/{kind}/val/synthetic_000.{suffix}", f"dataset/{kind}/val/again.{suffix}")
    prepare(Path("dataset"), Path("tiled"), Options(keep_split=True, tile_size=320))
    split = read_split(Path("tiled"), "val")
    assert len(split.photos) > 20
    assert split.scenes == 10

    report = json.loads(Path("tiled/report.json").read_bytes())
    report["scenes"] = [[f"images/val/synthetic_00{number}.jpg" for number in (1, 0, 2)]]
    Path("tiled/report.json").write_text(json.dumps(report), "utf-8")
    assert read_split(Path("tiled"), "val").scenes == 8


@pytest.mark.parametrize("described", [small_stock_yaml, tiny_yaml])
def test_classes_are_matched_by_name(desk, described):
    model, split = eager(YOLO(described(Path.cwd()))), read_split(Path("dataset"), "train")
    straight = joined(detect(saved(model, ["insulator", "missing disc"]), split))
    swapped = joined(detect(saved(model, ["Missing disc", "insulator"]), split))
    assert set(straight.labels) == {0, 1}
    np.testing.assert_array_equal(swapped.boxes, straight.boxes)
    np.testing.assert_array_equal(swapped.labels, 1 - straight.labels)


def test_each_suppression_finds_boxes_of_its_own(desk):
    description = yaml.safe_load(Path("plain.yaml").read_bytes()) | {"end2end": True}
    Path("free.yaml").write_text(yaml.safe_dump(description), "utf-8")
    split = read_split(Path("dataset"), "train")
    weights = saved(eager(YOLO("free.yaml")), split.classes)
    ways = [nms.arguments for nms in choose_nms(YOLO(weights).model, ["hard", "soft", "free"], {})]
    hard, soft, free = (detect(weights, split, **way)[0].best_first().scores for way in ways)
    assert hard[0] == pytest.approx(soft[0])
    assert hard.sum() > soft.sum()
    assert free[0] != pytest.approx(hard[0])


def test_nms_has_the_heads_own_threshold_unless_given_one(tmp_path):
    network = YOLO(tiny_yaml(tmp_path, "v4")).model
    assert list(map(str, choose_nms(network, ["free", "hard"], {}))) == ["hard NMS at IoU 0.5"]
    assert list(map(str, choose_nms(network, ["hard"], {"iou": 0.6, "soft_nms": "linear"}))) == ["Soft-NMS at IoU 0.6"]


def gflops(network, size):
    return count_flops(network, torch.zeros(1, 3, *size)) / 1e9


def test_gflops_are_the_hosts_and_a_focus_stem_has_some(desk):
    stock = YOLO("plain.yaml").model.fuse().eval()
    assert gflops(stock, (128, 128)) == pytest.approx(get_flops(stock, 128), rel=0.01)
    assert gflops(YOLO(tiny_yaml(Path.cwd())).model.eval(), (320, 320)) == pytest.approx(0.08, rel=0.05)
