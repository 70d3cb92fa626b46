import json
import shutil
import sys
from collections import defaultdict

import numpy as np
import pytest
import yaml
from PIL import Image, ImageOps
from support import run
from typer.testing import CliRunner
from ultralytics import YOLO
from yolo_support import SHORT_RUN, tiny_yaml

from insulator_plugins.cli import app
from insulator_plugins.datasets.prepare import prepare
from insulator_plugins.datasets.rendering.backgrounds import choose_cut, load_cut, training_photos
from insulator_plugins.datasets.rendering.dataset import RECORD, render_dataset
from insulator_plugins.datasets.samples import Remarks


def render(*arguments):
    return CliRunner().invoke(app, ["render", *map(str, arguments)])


def contents(folder, pattern):
    return {path.relative_to(folder): path.read_bytes() for path in folder.glob(pattern)}


def save_photo(path, seed, size=(240, 200)):
    path.parent.mkdir(parents=True, exist_ok=True)
    photo = Image.fromarray(np.random.default_rng(seed).integers(0, 256, (5, 6, 3), np.uint8)).resize(size)
    photo.save(path)
    return photo


@pytest.fixture(scope="module")
def rendered(tmp_path_factory):
    out = tmp_path_factory.mktemp("rendered") / "out"
    result = render(out, "--count", 4)
    assert result.exit_code == 0, result.output
    return out, result.output


def test_it_writes_a_dataset_that_prepare_would_and_calls_it_synthetic(rendered, tmp_path):
    out, printed = rendered
    assert yaml.safe_load((out / "data.yaml").read_bytes())["names"] == ["insulator", "broken", "pollution-flashover"]
    assert "Synthetic" in printed
    assert "Synthetic" in json.loads((out / "report.json").read_bytes())["split"]
    assert sorted(path.as_posix() for path in contents(out, "images/*/*")) == [
        "images/test/synthetic_0_00002.jpg",
        "images/train/synthetic_0_00000.jpg",
        "images/train/synthetic_0_00003.jpg",
        "images/val/synthetic_0_00001.jpg",
    ]
    again = prepare(out, tmp_path / "again").folder
    assert contents(again, "labels/*/*") == contents(out, "labels/*/*")
    assert {path.name for path in out.iterdir()} == {RECORD, *(path.name for path in again.iterdir())}


def test_ultralytics_trains_on_it_with_every_box(rendered, tmp_path):
    dataset = shutil.copytree(rendered[0], tmp_path / "dataset")
    model = YOLO(tiny_yaml(tmp_path))
    model.train(data=dataset / "data.yaml", project=tmp_path, **SHORT_RUN)
    read = sum(len(photo["cls"]) for photo in model.trainer.train_loader.dataset.labels)
    assert read == len(json.loads((dataset / "annotations/train.json").read_bytes())["annotations"]) > 0
    assert model.trainer.last.is_file()


def test_a_scene_depends_on_its_seed_and_number_alone(rendered, tmp_path):
    first = contents(rendered[0], "images/*/*")
    fewer = contents(render_dataset(tmp_path / "fewer", 3, threads=1).folder, "images/*/*")
    other = contents(render_dataset(tmp_path / "other", 2, seed=1).folder, "images/*/*")
    assert fewer.items() < first.items()
    assert len({*first.values(), *other.values()}) == 6


def test_a_background_and_its_copy_stay_in_one_split(rendered, tmp_path):
    for seed in range(3):
        photo = save_photo(tmp_path / f"photos/{seed}_a.png", seed)
        ImageOps.mirror(photo).save(tmp_path / f"photos/{seed}_b.jpg", quality=95)
    (tmp_path / "photos/cut.jpg").write_bytes((tmp_path / "photos/0_b.jpg").read_bytes()[:900])
    result = render(tmp_path / "out", "--count", 13, "--backgrounds", tmp_path / "photos")
    assert "Skipped:" in result.output
    assert "cut.jpg" in result.output
    splits = defaultdict(set)
    for scene, background in json.loads((tmp_path / "out" / RECORD).read_bytes())["backgrounds"].items():
        splits[background[-7]].add(next(tmp_path.glob(f"out/images/*/{scene}")).parent.name)
    assert sorted(map(sorted, splits.values())) == [["test"], ["train"], ["val"]]
    assert contents(rendered[0], "labels/*/*").items() < contents(tmp_path / "out", "labels/*/*").items()


def test_a_lone_background_goes_to_train_and_the_others_are_painted(tmp_path):
    save_photo(tmp_path / "photos/field.jpg", 0)
    render_dataset(tmp_path / "out", 3, backgrounds=[tmp_path / "photos"])
    assert list(json.loads((tmp_path / "out" / RECORD).read_bytes())["backgrounds"]) == ["synthetic_0_00000.jpg"]


def test_of_a_labelled_dataset_only_training_photos_are_used_and_only_outside_their_boxes(tmp_path):
    for split in ("train", "val"):
        photo = Image.new("RGB", (3000, 2000), "blue")
        photo.paste("red", (0, 0, 1500, 2000))
        (tmp_path / "images" / split).mkdir(parents=True)
        (tmp_path / "labels" / split).mkdir(parents=True)
        photo.save(tmp_path / f"images/{split}/{split}_photo.jpg")
        (tmp_path / f"labels/{split}/{split}_photo.txt").write_text("0 0.255 0.5 0.51 1\n", "ascii")
    (tmp_path / "data.yaml").write_text("train: images/train\nval: images/val\nnames: [insulator]\n", "ascii")
    photos, random = training_photos(tmp_path, Remarks(tmp_path)), np.random.default_rng(0)
    assert [photo.path.name for photo in photos] == ["train_photo.jpg"]
    for _ in range(5):
        ground = load_cut(random, choose_cut(random, photos, (96, 80)), (96, 80))
        assert ground[..., 0].max() < 0.1 < ground[..., 2].min()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["out", "--count", 1], "from 2 to 100,000"),
        (["out", "--count", 100_001], "from 2 to 100,000"),
        (["out", "--seed", -1], "0 or more"),
        (["out", "--backgrounds", "absent"], "is not a folder"),
        (["out", "--backgrounds", "used"], "holds no photo"),
        (["used/out", "--backgrounds", "used"], "lies inside"),
        (["used"], "not an empty folder"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "used").mkdir()
    (tmp_path / "used/notes.md").write_text("mine", "ascii")
    result = render(*arguments)
    assert (result.exit_code, cause in result.output) == (1, True), result.output
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["notes.md", "used"]


@pytest.mark.parametrize("module", ["numba", "cv2"])
def test_a_missing_dependency_names_the_extra(tmp_path, monkeypatch, module):
    monkeypatch.setitem(sys.modules, module, None)
    result = render(tmp_path / "out")
    assert result.exit_code == 1
    assert "[render]" in result.output


def test_help_needs_no_extra(tmp_path):
    code = "import sys; sys.modules.update(numba=None, cv2=None); from insulator_plugins.cli import app; app()"
    assert "synthetic" in run("python", "-c", code, "--help", cwd=tmp_path)
