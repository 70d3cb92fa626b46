import shutil
import sys
from pathlib import Path

import pytest
from ultralytics import YOLO
from ultralytics.utils.callbacks import base
from yolo_support import write_yaml


def refusal(result):
    assert result.exit_code == 1
    return result.output


def edit(path, old, new):
    text = Path(path).read_text("utf-8")
    assert old in text
    Path(path).write_text(text.replace(old, new, 1), "utf-8")


def test_a_study_takes_no_other_settings_model_file_or_dataset(desk):
    def compare(*words, **options):
        return desk.compare("plain.yaml", "--seeds", 1, "pretrained=start.pt", "cfg=recipe.yaml", *words, **options)

    YOLO("plain.yaml").save("start.pt")
    Path("recipe.yaml").write_text("lr0: 0.002\n", "utf-8")
    assert compare().exit_code == 0
    before = {path: path.read_bytes() for path in Path("study").rglob("*") if path.is_file() and path.suffix != ".lock"}

    assert "had epochs=1, and this command has epochs=2" in refusal(compare("epochs=2"))
    assert "had the default cpu_bf16, and this command has cpu_bf16=True" in refusal(compare("cpu_bf16=True"))
    changes = {
        "labels": lambda folder: Path(folder, "labels/train/synthetic_000.txt").write_text("1 .5 .5 .2 .2", "utf-8"),
        "photo": lambda folder: shutil.copy(*sorted(Path(folder, "images/val").iterdir())[:2]),
        "classes": lambda folder: edit(f"{folder}/data.yaml", "missing disc", "gap"),
    }
    for name, change in changes.items():
        change(shutil.copytree("dataset", name))
        assert "other photos, labels or classes" in refusal(compare(dataset=name))
    edit("plain.yaml", "16", "24")
    assert "plain.yaml changed" in refusal(compare())
    edit("recipe.yaml", "0.002", "0.003")
    assert "had lr0=0.002, and this command has lr0=0.003" in refusal(compare())
    YOLO("plain.yaml").save("start.pt")
    assert "had pretrained=start.pt@" in refusal(compare("lr0=0.002"))
    assert before == {path: path.read_bytes() for path in before}


def test_a_study_takes_no_pretrained_backbone_after_a_random_one(desk, hub_trunk):
    name = "mobilenetv3_small_050.lamb_in1k"
    trunk = [[-1, 1, "TimmBackbone", [{"name": name, "taps": [1, 2]}]]]
    write_yaml(Path("trunk.yaml"), trunk, [[0, 1, "Detect", ["nc"]]])
    assert desk.compare("trunk.yaml", "--seeds", 1).exit_code == 0
    hub_trunk(name)
    assert f"did not have the pretrained weights of {name}" in refusal(desk.compare("trunk.yaml", "--seeds", 2))
    assert len(desk.weights()) == 1


@pytest.mark.parametrize(("file", "old"), [("plain.yaml", "16"), ("dataset/data.yaml", "disc")])
def test_a_file_that_is_edited_between_two_runs_stops_the_study(desk, monkeypatch, file, old):
    monkeypatch.setitem(base.default_callbacks, "on_train_end", [lambda trainer: edit(file, old, "24")])
    assert "changed while the study ran" in refusal(desk.compare("plain.yaml", "--seeds", 2))
    assert len(desk.weights()) == 1


OWN_CODE = """
from torch import nn

class Gain(nn.Module):
    def forward(self, x):
        return 2 * x

def distance(boxes, wanted):
    return (boxes - wanted).abs().mean(dim=1) / 64
"""


def test_a_study_takes_no_other_source_of_a_users_block_or_loss(desk, request):
    def compare():
        return desk.compare("own.yaml", "--seeds", 1, "box_loss=edited_code.distance")

    request.addfinalizer(lambda: sys.modules.pop("edited_code"))
    Path("edited_code.py").write_text(OWN_CODE, "utf-8")
    Path("own.yaml").write_text(Path("eca.yaml").read_text("utf-8").replace("ECA", "edited_code.Gain"), "utf-8")
    assert compare().exit_code == 0
    edit("edited_code.py", "2 * x", "3 * x")
    assert "before the source of edited_code.Gain changed" in refusal(compare())
    edit("edited_code.py", "3 * x", "2 * x  # as it was\n\nclass Next(Gain):\n    pass")
    assert compare().exit_code == 0
    edit("edited_code.py", "/ 64", "/ 32")
    assert "before the source of edited_code.distance changed" in refusal(compare())


def test_a_run_that_never_trained_binds_the_study_to_nothing(desk):
    assert "freeze_epochs is -1" in refusal(desk.compare("plain.yaml", "freeze_epochs=-1"))
    assert desk.compare("plain.yaml", "--seeds", 1).exit_code == 0


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["epochs=2"], "Give the models"),
        (["plain.yaml", "epoch=2"], "epochs"),
        (["plain.yaml", "epochs=many"], "epochs=many"),
        (["plain.yaml", "epochs="], "missing 'epochs' value"),
        (["plain.yaml", "cfg=absent.yaml"], "absent.yaml"),
        (["plain.yaml", "device=99"], "device=99"),
        (["plain.yaml", "seed=2"], "give --seeds"),
        (["plain.yaml", "split=test"], "give --split"),
        (["plain.yaml", "soft_nms=True"], "give --nms"),
        (["plain.yaml", "lr0=0.1", "eca.yaml", "lr0=0.2"], "lr0 is given twice, as 0.1 and as 0.2"),
        (["plain.yaml", "absent.yaml"], "cannot build absent.yaml"),
        (["plain.yaml", "plain.onnx"], "cannot be trained"),
        (["plain.yaml", "./plain.yaml"], "the same model"),
        (["plain.yaml", "yolo11n-obb.yaml"], "upright boxes"),
        (["plain.yaml", "--split", "test"], "has no test split"),
    ],
)
def test_a_faulty_command_stops_before_it_writes(desk, words, message):
    assert message in refusal(desk.compare(*words))
    assert not Path("study").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("model: [plain.yaml]", "a list of `models`"),
        ("models: [plain.yaml]\nepochs: 3", "has models, epochs"),
        ("- plain.yaml", "must be a mapping"),
        ("models: [plain.yaml", "not valid YAML"),
        ("models: [plain.yaml, {name: ours}]", "Entry 2 of ablation.yaml needs a model"),
        ("models:\n- model: plain.yaml\n  model: eca.yaml", "model is given twice"),
        ("models: [{model: plain.yaml, boxloss: giou}]", "boxloss"),
        ("models: [plain.yaml, {model: plain.yaml, box_loss: wiuo}]", "wiuo"),
        ("models: [{model: plain.yaml, seed: 1}]", "give --seeds"),
        ("models: [{model: plain.yaml, soft_nms: gentle}]", "gentle"),
        ("models: [plain.yaml, {model: plain.yaml, name: same, lr0: 0.01}]", "the same model"),
        ("models: [plain.yaml, {model: eca.yaml, name: plain}]", "Two models are named plain"),
    ],
)
def test_a_faulty_study_file_stops_before_it_writes(desk, text, message):
    Path("ablation.yaml").write_text(text, "utf-8")
    assert message in refusal(desk.compare("ablation.yaml"))
    assert not Path("study").exists()


def test_a_recipe_that_picks_classes_is_not_quietly_ignored(desk):
    Path("recipe.yaml").write_text("classes: [1]\n", "utf-8")
    assert "does not take classes=" in refusal(desk.compare("plain.yaml", "cfg=recipe.yaml"))


def test_a_folder_of_other_files_is_no_study(desk):
    assert "neither empty nor a study" in refusal(desk.compare("plain.yaml", out="dataset"))
    assert "has a ' in it" in refusal(desk.compare("plain.yaml", out="tom's"))


def test_a_faulty_dataset_is_named_and_left_as_it_is(desk):
    assert "insulator prepare" in refusal(desk.compare("plain.yaml", dataset="dataset/images"))

    Path("dataset/labels/val/synthetic_001.txt").write_text("7 .5 .5 .2 .2", "utf-8")
    assert "would leave out" in refusal(desk.compare("plain.yaml"))

    photo = Path("dataset/images/val/synthetic_001.jpg")
    photo.write_bytes(original := photo.read_bytes() + b"a camera's own data")
    assert f"would overwrite {photo.absolute()}" in refusal(desk.compare("plain.yaml"))
    assert photo.read_bytes() == original
