"""The command from end to end."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from datasets.sources import BOXES, contents, picture, voc, voc_files, write
from PIL import Image
from pycocotools.coco import COCO
from typer.testing import CliRunner

from insulator_plugins.cli import app
from insulator_plugins.datasets import prepare as prepare_module
from insulator_plugins.datasets.prepare import prepare


@pytest.fixture
def source(tmp_path):
    return write(tmp_path / "in", voc_files(10))


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def run(*arguments):
    return CliRunner().invoke(app, ["prepare", *map(str, arguments)])


def run_in_new_process(source, out, setup="", **environment):
    code = f"from insulator_plugins.cli import app\n{setup}\napp()"
    command = [sys.executable, "-c", code, "prepare", source, out]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, check=False)


def names(out):
    return yaml.safe_load((out / "data.yaml").read_bytes())["names"]


def report(out):
    return json.loads((out / "report.json").read_bytes())


def assert_yolo_and_coco_agree(out):
    for file in (out / "annotations").iterdir():
        coco = COCO(file)
        assert [coco.cats[i + 1]["name"] for i in range(len(coco.cats))] == names(out)
        assert {image["file_name"] for image in coco.imgs.values()} == set(contents(out / "images" / file.stem))
        for key, image in coco.imgs.items():
            rows = (out / "labels" / file.stem / image["file_name"]).with_suffix(".txt").read_bytes().splitlines()
            for row, annotation in zip(rows, coco.imgToAnns[key], strict=True):
                number, x, y, w, h = map(float, row.split())
                width, height = image["width"], image["height"]
                bbox = [(x - w / 2) * width, (y - h / 2) * height, w * width, h * height]
                assert annotation["category_id"] == number + 1
                assert annotation["bbox"] == pytest.approx(bbox, abs=0.01)


def test_writes_both_formats_and_leaves_the_source_alone(source, out):
    before = contents(source)
    result = run(source, out)
    assert result.exit_code == 0, result.output
    assert contents(source) == before
    assert yaml.safe_load((out / "data.yaml").read_bytes()) == {
        **{split: f"images/{split}" for split in ("train", "val", "test")},
        "names": ["broken", "insulator"],
    }
    assert_yolo_and_coco_agree(out)
    assert COCO(out / "annotations/val.json").anns[1]["bbox"] == [10, 5, 40, 25]
    for name, origin in report(out)["photos"].items():
        assert (out / name).read_bytes() == before[origin]
        assert not (out / name).samefile(source / origin)
    train, val, test = (len(contents(out / "images" / split)) for split in ("train", "val", "test"))
    assert f"1 insulator {train} / {train} {val} / {val} {test} / {test} 10 / 10" in " ".join(result.output.split())


def test_the_result_is_repeatable_and_can_be_prepared_again(source, out, tmp_path):
    prepare(source, out)
    prepare(source.rename(tmp_path / "moved"), tmp_path / "second")
    assert contents(tmp_path / "second") == contents(out)
    prepare(out, tmp_path / "third")
    assert contents(tmp_path / "third/annotations") == contents(out / "annotations")


def test_the_contact_sheet_shows_the_boxes(out, tmp_path):
    greys = {f"{i}.jpg": Image.new("RGB", (80, 40), (50 * i,) * 3) for i in range(2)}
    prepare(write(tmp_path / "in", voc_files(2) | greys), out)
    with Image.open(out / "contact_sheet.jpg") as sheet:
        saturation = sheet.convert("HSV").getchannel("S")
    # The first cell shows its photo at five times the size, under a caption of 18 pixels.
    assert saturation.getpixel((5 * 10 + 1, 18 + 5 * 25)) > 80
    assert saturation.getpixel((5 * 15, 18 + 5 * 25)) < 20


def test_only_colliding_photos_are_renamed(out, tmp_path):
    files = {}
    for name in ("train/x/a.jpg", "train/y/A.png", "train/y/a_2.jpg", "val/a.jpg"):
        files |= {name: None, name[:-3] + "xml": voc()}
    prepare(write(tmp_path / "in", files), out)
    assert set(contents(out / "images")) == {"train/a.jpg", "train/A_3.png", "train/a_2.jpg", "val/a.jpg"}
    assert report(out)["photos"]["images/train/A_3.png"] == "train/y/A.png"


def test_a_jpeg_with_trailing_data_gets_the_ending_that_ultralytics_wants(source, out):
    data = (source / "0.jpg").read_bytes() + b"camera data"
    prepare(write(source, {"0.jpg": data}), out)
    assert next(out.glob("images/*/0.jpg")).read_bytes() == data + b"\xff\xd9"


def test_one_run_lists_every_problem_and_skipping_records_them(source, out):
    write(source, {"0.xml": "<", "1.jpg": "text", "2.xml": voc([*BOXES, ("x", 1, 1, 1, 1)]), "new.jpg": None})
    files = ["0.xml", "1.jpg", "2.xml", "new.jpg"]
    result = run(source, out)
    assert result.exit_code == 1
    assert all(f"  {file}: " in result.output for file in files)
    assert not out.exists()

    assert run(source, out, "--skip-invalid").exit_code == 0
    assert [item["file"] for item in report(out)["skipped"]] == files
    assert sorted(report(out)["photos"].values()) == [f"{i}.jpg" for i in range(2, 10)]


@pytest.mark.parametrize(
    ("renames", "expected"),
    [
        ([], ["broken", "insulator"]),
        (["BROKEN=缺陷"], ["缺陷", "insulator"]),
        (["broken=Insulator"], ["Insulator"]),
        (["broken=insulator", "insulator=broken"], ["insulator", "broken"]),
    ],
)
def test_spellings_and_renames(source, out, renames, expected):
    write(source, {"0.xml": voc().replace("broken", " Broken")})
    assert run(source, out, *(f"--rename={pair}" for pair in renames)).exit_code == 0
    assert names(out) == expected
    assert_yolo_and_coco_agree(out)


def test_a_declared_class_order_is_kept(source, out):
    prepare(write(source, {"classes.txt": "dog\ninsulator\nbroken"}), out)
    assert names(out) == ["insulator", "broken"]
    assert "left out: dog" in report(out)["notes"][0]["cause"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *((["--split", text], "like 8:1:1") for text in ("8", "8:0:2", "8:1:-1", "8,1,1", "nan:1", "")),
        (["--split", "8:2", "--keep-split"], "only one"),
        (["--keep-split"], "no split to keep"),
        (["--rename", "broken"], "OLD=NEW"),
        (["--rename", "broken="], "OLD=NEW"),
        (["--rename", "brokn=x"], "no class 'brokn'"),
        (["--rename", "broken=x", "--rename", "Broken=y"], "two new names"),
    ],
)
def test_bad_options(source, out, options, message):
    result = run(source, out, *options)
    assert (result.exit_code, out.exists()) == (1, False)
    assert message in result.output


def test_unsafe_destinations_are_refused(source, out):
    write(out, {"thesis.tex": "years of work"})
    assert "not an empty folder" in run(source, out).output
    assert contents(out) == {"thesis.tex": b"years of work"}
    assert "never changed" in run(source, source / "out").output
    assert not (source / "out").exists()


@pytest.mark.parametrize("exists", [False, True])
def test_a_failed_run_leaves_nothing_and_can_be_repeated(source, out, tmp_path, monkeypatch, exists):
    def fill_disk(*_):
        raise OSError(28, "No space left on device")

    if exists:
        out.mkdir()
    before = set(tmp_path.rglob("*"))
    with monkeypatch.context() as patch:
        patch.setattr(prepare_module, "write_data_yaml", fill_disk)
        assert "No space left" in run(source, out).output
    assert set(tmp_path.rglob("*")) == before
    assert run(source, out).exit_code == 0


def test_a_killed_run_leaves_nothing_that_looks_finished(source, out, tmp_path):
    die = "import os, insulator_plugins.datasets.prepare as p; p.draw_contact_sheet = lambda *_: os._exit(9)"
    assert run_in_new_process(source, out, die).returncode == 9
    assert not out.exists()
    assert not list(tmp_path.rglob("data.yaml"))


def test_works_in_an_ascii_locale_without_torch(source, out):
    write(source, {"0.xml": voc().replace("broken", "缺陷")})
    setup = "import sys; sys.modules['torch'] = None"
    result = run_in_new_process(source, out, setup, LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0")
    assert result.returncode == 0, result.stderr
    assert names(out) == ["broken", "insulator", "缺陷"]


def test_users_text_stays_text(source, tmp_path):
    write(source, {"0.xml": voc().replace("broken", "[/red]:zap:"), "\x1b[2J.doc": ""})
    out = tmp_path / "li's [bold] $(set)"
    output = run(source, out).output
    assert "[/red]:zap:" in output
    assert "\x1b" not in output
    words = shlex.split(output[output.index("yolo train") :])
    assert {f"data={out}/data.yaml", f"INSULATOR_DATA={out}"} <= set(words)


def test_cplid_as_it_lies(shared_data, out):
    prepared = prepare(shared_data / "cplid", out)
    assert [len(samples) for samples in prepared.splits.values()] == [603, 82, 84]
    boxes = [box.name for samples in prepared.splits.values() for s in samples for box in s.boxes]
    assert (boxes.count("insulator"), boxes.count("defect")) == (1201, 225)
    assert [[s.path.stem for s in group] for group in prepared.copies] == [["0150", "2984"], ["1608", "1938"]]
    assert_yolo_and_coco_agree(out)


def test_idd_as_published_is_regrouped(shared_data, out):
    prepared = prepare(shared_data / "idd_as_published", out)
    train, val = ({s.path.stem.rstrip("dhv") for s in samples} for samples in prepared.splits.values())
    assert (len(train | val), train & val) == (10, set())
    assert "leaks: 10 of" in prepared.split_account


@pytest.mark.parametrize("stem", ["x" * 251, "塔" * 83], ids=["ascii", "chinese"])
def test_the_longest_names_survive_numbers_and_tiles(out, tmp_path, stem):
    files = {}
    for folder in ("train/x", "train/y", "val"):
        files |= {f"{folder}/{stem}.jpg": picture(folder, (400, 40)), f"{folder}/{stem}.xml": voc(size=None)}
    assert run(write(tmp_path / "in", files), out, "--tile", "--tile-size", 320).exit_code == 0
    assert len(contents(out / "images")) == len(contents(out / "labels")) == 9
    assert_yolo_and_coco_agree(out)


def test_a_dataset_of_the_first_release_is_read_whole(out):
    stored = Path(__file__).parents[1] / "stored/dataset_1"
    before = contents(stored)
    assert_yolo_and_coco_agree(stored)
    assert prepare(stored, out).split_account == "Kept the source's split."
    assert contents(stored) == before
    for part in ("images", "labels", "annotations"):
        assert contents(out / part) == contents(stored / part)
    assert (out / "data.yaml").read_bytes() == before["data.yaml"]


def test_only_reports_can_be_given_together(source, out):
    result = run(source, source, out)
    assert (result.exit_code, out.exists()) == (1, False)
    assert f"{source} is not a report" in result.output
