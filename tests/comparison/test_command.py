import csv
import shutil
import socket
from pathlib import Path

import pytest
import torch
import yaml
from PIL import Image
from ultralytics import YOLO
from ultralytics.engine import trainer
from ultralytics.utils import DEFAULT_CFG_DICT, downloads
from yolo_support import write_yaml

from insulator_plugins.comparison import evaluate

BOTH = ("--nms", "hard", "--nms", "soft")


def rows(path="study/runs.csv"):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def table(path="study/table.md"):
    return Path(path).read_text("utf-8")


def test_a_study_grows_by_a_model_and_a_seed_and_trains_only_what_is_missing(desk, monkeypatch):
    assert desk.compare("plain.yaml", "--seeds", 1).exit_code == 0
    first = desk.weights()
    assert "One seed, on 10 val photos, with hard NMS at IoU 0.7" in table()
    assert "Soft-NMS" not in table()

    result = desk.compare("plain.yaml", "eca.yaml", "--seeds", 2, *BOTH)
    trained = desk.weights()
    assert first.items() < trained.items()
    runs = rows()
    assert [(run["model"], run["seed"]) for run in runs] == [("plain", "0"), ("eca", "0"), ("plain", "1"), ("eca", "1")]
    assert sorted(trained, key=trained.get) == [run["run"] for run in runs]
    for nms in ("hard NMS", "Soft-NMS"):
        for measure in ("mAP50", "mAP50-95", "AP50 missing disc", "precision", "recall"):
            assert all(0 <= float(run[f"{measure} ({nms})"]) <= 1 for run in runs)
        assert all(float(run[f"{cost} ({nms})"]) > 0 for run in runs for cost in evaluate.COSTS)
    gains = [row for row in rows("study/differences.csv") if row["measure"] == "mAP50"]
    assert [(row["model"], row["nms"], row["against"], row["against_nms"]) for row in gains] == [
        ("plain", "Soft-NMS", "plain", "hard NMS"),
        ("eca", "hard NMS", "plain", "hard NMS"),
        ("eca", "Soft-NMS", "plain", "Soft-NMS"),
    ]
    assert all(float(row["low"]) <= float(row["gain"]) <= float(row["high"]) for row in gains)
    for text in (result.output, table(), table("study/table.tex")):
        assert "cannot be told apart" in text
        assert "plain, hard NMS at IoU 0.7" in text
    assert {row["against_nms_iou"] for row in gains} == {"0.7"}
    assert Image.open("study/learning_curves.png").width > 800
    assert Image.open("study/pr_curves.png").width > 1000
    seeds = [YOLO(f"study/runs/{runs[n]['run']}/weights/last.pt").model.model[0].conv.weight for n in (0, 2)]
    assert not torch.allclose(*seeds, atol=0.01)

    # Moved, and with the same settings in other words: only the latencies are new.
    Path("study").rename("moved")
    Path("dataset").rename("elsewhere")
    Path("recipe.yaml").write_text("lr0: 0.01\nseed: 7\nworkers: 2\n", "utf-8")
    monkeypatch.setattr(evaluate, "take_turns", lambda candidates, *_, **__: dict.fromkeys(candidates, (123.0,)))
    words = ("plain.yaml", "eca.yaml", "--seeds", 2, *BOTH, "cfg=recipe.yaml")
    desk.compare(*words, dataset="elsewhere/data.yaml", out="moved")
    Path("moved").rename("study")
    assert desk.weights() == trained
    assert rows() == [run | {"latency ms (hard NMS)": "123.0", "latency ms (Soft-NMS)": "123.0"} for run in runs]


def test_test_is_scored_only_when_asked_and_beside_val(desk):
    for kind in ("images", "labels"):
        shutil.copytree(f"dataset/{kind}/train", f"dataset/{kind}/test")
    with Path("dataset/data.yaml").open("a", encoding="utf-8") as file:
        file.write("test: images/test\n")
    desk.compare("plain.yaml", "--seeds", 1)
    assert not list(Path("study").rglob("test*"))
    trained, val = desk.weights(), table()

    desk.compare("plain.yaml", "--seeds", 1, "--split", "test")
    assert "on 4 test photos" in table("study/test/table.md")
    assert (desk.weights(), table()) == (trained, val)


def test_checkpoints_with_one_file_name_and_other_sizes_train_alike(desk, monkeypatch):
    for folder, size in (("june", 96), ("july", 160)):
        Path(folder).mkdir()
        model = YOLO("plain.yaml")
        model.ckpt = {"train_args": {"imgsz": size, "single_cls": True, "task": "detect"}}
        model.save(f"{folder}/best.pt")
    monkeypatch.setitem(DEFAULT_CFG_DICT, "imgsz", 64)
    desk.compare("june/best.pt", "july/best.pt", "--seeds", 1, settings=desk.settings[1:])
    assert [run["model"] for run in rows()] == ["june/best.pt", "july/best.pt"]
    for run in rows():
        arguments = yaml.safe_load(Path("study/runs", run["run"], "args.yaml").read_bytes())
        assert (arguments["imgsz"], arguments["single_cls"]) == (64, False)


def test_an_nms_free_model_is_scored_with_each_of_its_heads(desk):
    description = yaml.safe_load(Path("plain.yaml").read_bytes()) | {"end2end": True, "reg_max": 1}
    Path("free.yaml").write_text(yaml.safe_dump(description), "utf-8")
    desk.compare("plain.yaml", "free.yaml", "--seeds", 1, *BOTH, "--nms", "free")
    plain, free = rows()
    assert not plain["mAP50 (NMS-free)"]
    assert all(free[f"mAP50 ({nms})"] for nms in ("hard NMS", "Soft-NMS", "NMS-free"))
    assert "| free | NMS-free | plain, hard NMS at IoU 0.7 |" in table()
    assert "One seed gives no verdict" in table()


def test_an_rt_detr_has_one_row(desk):
    backbone = [[-1, 1, "Conv", [16, 3, stride]] for stride in (8, 2, 2)]
    write_yaml(Path("detr.yaml"), backbone, [[[0, 1, 2], 1, "RTDETRDecoder", ["nc", 32, 20, 4, 4, 1, 64]]])
    desk.compare("detr.yaml", "--seeds", 1)
    assert [column for column in rows()[0] if column.startswith("mAP50 ")] == ["mAP50 (NMS-free)"]


def test_names_stay_text(desk):
    data = yaml.safe_load(Path("dataset/data.yaml").read_bytes()) | {"names": ["$\\oops$ 50%", "<b>a|b"]}
    Path("dataset/data.yaml").write_text(yaml.safe_dump(data), "utf-8")
    Path("plain.yaml").rename("@SUM(1)_[red].yaml")
    result = desk.compare("@SUM(1)_[red].yaml", "--seeds", 1)
    assert "@SUM(1)_[red]" in result.output
    assert rows()[0]["model"] == "'@SUM(1)_[red]"
    assert r"| AP50 \$\\oops\$ 50% | AP50 \<b\>a\|b |" in table()
    assert r"@SUM(1)\_{[}red{]} & 0." in table("study/table.tex")


def test_nothing_is_fetched_that_was_not_named(desk, monkeypatch, tmp_path):
    reached = []

    def note(*arguments, **_):
        reached.append(arguments)
        raise OSError

    def check_amp_as_on_a_gpu(model):
        with pytest.raises(ConnectionError):  # which the host takes for having no network
            downloads.attempt_download_asset("yolo26n.pt")
        return False

    for owner, name in ((socket, "getaddrinfo"), (socket.socket, "connect"), (downloads, "safe_download")):
        monkeypatch.setattr(owner, name, note)
    monkeypatch.setattr("ultralytics.utils.checks.USER_CONFIG_DIR", tmp_path)  # has no font
    monkeypatch.setattr("ultralytics.utils.checks.ONLINE", True)
    monkeypatch.setattr(trainer, "check_amp", check_amp_as_on_a_gpu)
    assert desk.compare("plain.yaml", "--seeds", 1).exit_code == 0
    assert "There is no model at mine.pt" in desk.compare("mine.pt").output
    assert "There is no model at mine.pt" in desk.compare("plain.yaml", "pretrained=mine.pt").output
    assert not reached
