"""Fair starts, study files and stored studies. The stored study has a tiny trained model, so scores are not all 0."""

import csv
import json
import re
import shutil
import sys
import textwrap
import zipfile
from pathlib import Path

import pytest
import yaml
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from support import REPOSITORY
from ultralytics import YOLO
from yolo_support import write_yaml

from insulator_plugins.comparison.study import fingerprint, read_entries
from insulator_plugins.comparison.train import rehearse_start
from insulator_plugins.nn import pretrained

AS_STORED = "pretrained=start.pt imgsz=64 epochs=2 batch=6 nbs=6 val=False plots=False device=cpu iou=0.6 mosaic=0"


@pytest.fixture
def compare(desk):
    """In a folder with the stored `study`, its `dataset`, plain.yaml, shifted.yaml and start.pt."""
    shutil.rmtree("dataset")
    with zipfile.ZipFile(REPOSITORY / "tests/stored/study_1.zip") as archive:
        archive.extractall()
    return lambda *words, out="new": desk.compare(*words, settings=AS_STORED.split(), out=out)


def rows(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def tables(folder="new"):
    """Each as a list of rows, by heading."""
    found = []
    for text in Path(folder, "table.md").read_text("utf-8").split("\n\n")[::2]:
        headings, _, *lines = ([cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines())
        found.append([dict(zip(headings, line, strict=True)) for line in lines])
    return found


def test_a_study_of_format_1_opens_with_its_scores_and_loses_its_false_verdict(compare, desk):
    stored, trained = rows("study/runs.csv"), desk.weights()
    assert "hurts" in Path("study/table.md").read_text("utf-8")
    result = compare("plain.yaml", "shifted.yaml", "--seeds", 2, "--nms", "hard", "--nms", "soft", out="study")
    assert desk.weights() == trained
    for old, new in zip(stored, rows("study/runs.csv"), strict=True):
        for column in [column for column in old if column.startswith(("mAP", "AP", "precision", "recall"))]:
            assert float(new[column]) == pytest.approx(float(old[column]), abs=0.002)
    assert "hurts" not in result.output
    assert "shifted has no verdict, since it started with" in result.output

    assert "and it would now get 100%" in compare("plain.yaml", "shifted.yaml", "--seeds", 3, out="study").output
    assert len(desk.weights()) == 5  # plain has its third seed


@pytest.mark.parametrize(
    ("model", "stored"),
    [("mnv1_yolov4_scse", "e2a4db0c"), ("yolo11n_eca", "0f638475"), ("yolo11n_mnv2_bifpn", "c2d124bb")],
)
def test_models_keep_the_fingerprints_that_studies_of_format_1_have(model, stored):
    assert fingerprint(Path(f"{model}.yaml")).startswith(stored)


def test_a_block_that_does_nothing_changes_nothing(compare):
    compare("plain.yaml", "shifted.yaml", "--seeds", 2)
    scores, (gain,), _ = tables()
    assert [row["transferred"] for row in scores] == ["100%", "100%"]
    assert float(scores[0]["mAP50"][:5]) > 0.8
    assert gain["Gain in mAP50-95"].startswith("+0.000")
    assert gain["Verdict"] == "cannot be told apart"


def test_a_checkpoint_keeps_its_weights_and_an_unequal_start_gets_no_verdict(compare):
    Path("start.pt").rename("trained.pt")
    YOLO("plain.yaml").save("start.pt")
    description = yaml.safe_load(Path("plain.yaml").read_bytes())
    for row in description["backbone"]:
        row[3][0] = 32
    Path("wide.yaml").write_text(yaml.safe_dump(description), "utf-8")
    compare("plain.yaml", "trained.pt", "wide.yaml", "--seeds", 2)
    plain, trained, wide = rows("new/runs.csv")[:3]
    assert float(plain["mAP50 (hard NMS)"]) < 0.3 < 0.8 < float(trained["mAP50 (hard NMS)"])
    assert float(wide["transferred"]) < 0.9
    assert [row["verdict"] for row in rows("new/differences.csv") if row["measure"] == "mAP50"] == [
        "helps",
        "no verdict",
    ]


STUDY_FILE = """
settings: {lrf: 5e-1, epochs: 9}
models:
  - {name: Baseline, model: plain.yaml}
  - {model: plain.yaml, pretrained: false}
  - {name: "+ Soft", model: plain.yaml, soft_nms: true, changes: Soft-NMS}
  - {name: Ours, model: plain_eca.yaml, imgsz: 96}
"""


def test_a_study_file_sets_one_model_against_itself(compare):
    Path("paper").mkdir()
    Path("paper/ablation.yaml").write_text(STUDY_FILE, "utf-8")
    shifted = Path("shifted.yaml").read_text("utf-8")
    Path("paper/plain_eca.yaml").write_text(shifted.replace("nn.Identity", "ECA"), "utf-8")
    assert compare("paper/ablation.yaml", "--seeds", 2).exit_code == 0

    scores, gains, errors = tables()
    ticks = {row["Model"]: [heading for heading in row if row[heading] == "✓"] for row in scores}
    assert ticks == {
        "Baseline": [],
        "plain pretrained=False": ["pretrained=False"],
        "+ Soft": ["Soft-NMS"],
        "Ours": ["ECA", "imgsz=96"],
    }
    assert [row["Model"] for row in scores if row["mAP50"].startswith("**")] == ["+ Soft"]
    assert [row["parameters"].startswith("**") for row in scores] == [True, True, True, False]
    assert "AP large" not in scores[0]
    assert (scores[1]["transferred"], gains[0]["Verdict"]) == ("0%", "hurts")
    assert (gains[1]["NMS"], gains[1]["Against"]) == ("Soft-NMS at IoU 0.6", "Baseline, hard NMS at IoU 0.6")
    assert errors[1]["missed"] == "24.0"

    baseline, _, soft, ours = rows("new/runs.csv")[:4]
    assert soft["run"] == baseline["run"]
    assert len(list(Path("new").glob("runs/*/weights"))) == 6
    arguments = yaml.safe_load(Path("new/runs", ours["run"], "args.yaml").read_bytes())
    assert (arguments["imgsz"], arguments["lrf"], arguments["epochs"]) == (96, 0.5, 2)

    truth = COCO("new/labels.json")
    assert all(Path("dataset", image["file_name"]).is_file() for image in truth.dataset["images"])
    found = json.loads(Path("new/runs", baseline["run"], "detections", baseline["detections (hard NMS)"]).read_bytes())
    evaluation = COCOeval(truth, truth.loadRes(found), "bbox")
    for step in (evaluation.evaluate, evaluation.accumulate, evaluation.summarize):
        step()
    names = ("mAP50-95", "mAP50", "AP75", "AP small", "AP medium")
    assert [float(baseline[f"{name} (hard NMS)"]) for name in names] == pytest.approx(evaluation.stats[:5], abs=1e-4)


def test_another_iou_is_scored_without_training(compare, desk):
    stored, trained = rows("study/runs.csv")[0], desk.weights()
    compare("plain.yaml", "--seeds", 1, "iou=0.99", out="study")
    assert desk.weights() == trained
    assert float(rows("study/runs.csv")[0]["precision (hard NMS)"]) < float(stored["precision (hard NMS)"])


def test_the_shipped_weights_train_in_full_as_their_rivals_do(desk):
    data = Path("dataset/data.yaml")
    data.write_text(data.read_text("utf-8").replace("missing disc", "broken"), "utf-8")
    desk.compare("insulator_lite.pt", "--seeds", 1)
    (weights,) = Path("study").glob("runs/*/weights/last.pt")
    before, after = (YOLO(one).model.model[1].laterals[0].norm.running_mean for one in ("insulator_lite.pt", weights))
    assert not before.allclose(after, atol=1e-3)


def test_the_manuals_example_has_four_rows_that_start_alike(monkeypatch, request):
    folder = REPOSITORY / "examples/ablation"
    page = textwrap.dedent(
        re.findall(r"```yaml\n(.*?) *```", (REPOSITORY / "docs/ablation.md").read_text("utf-8"), re.S)[1]
    )
    assert page == (folder / "ablation.yaml").read_text("utf-8")
    monkeypatch.chdir(folder)
    request.addfinalizer(lambda: sys.modules.pop("my_blocks"))
    entries, _ = read_entries([Path("ablation.yaml")], [], ["hard"])
    assert [entry.changes for entry in entries] == [[], ["CoordAtt"], ["box_loss=wiou"], ["CoordAtt", "box_loss=wiou"]]
    assert [rehearse_start(entry, 3).transferred for entry in entries[:2]] == [1, 1]


def test_a_study_asks_a_silent_hub_once(desk, monkeypatch):
    asked = []
    monkeypatch.setattr(pretrained, "_hub_failures", [])
    monkeypatch.setattr(pretrained, "_ask_hub", lambda repository: asked.append(repository) or "no answer")
    for name in ("mobilenetv3_small_050", "mobilenetv2_050"):
        backbone = [[-1, 1, "TimmBackbone", [{"name": name, "taps": [1, 2]}]]]
        write_yaml(Path(f"{name}.yaml"), backbone, [[0, 1, "Detect", ["nc"]]])
    assert desk.compare("mobilenetv3_small_050.yaml", "mobilenetv2_050.yaml", "--seeds", 1).exit_code == 0
    assert len(asked) == 1
