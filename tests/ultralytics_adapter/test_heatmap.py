import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw
from typer.testing import CliRunner
from ultralytics import YOLO
from yolo_support import write_yaml

from insulator_plugins.cli import app


@pytest.fixture
def brightness_detector(tmp_path):
    """Its score in each cell rises with the red there, so the map's right place is known."""
    pools = [[-1, 1, "nn.AvgPool2d", [8]], [-1, 1, "nn.AvgPool2d", [8]]]
    head = [[[0, 1], 1, "YOLOv5Detect", ["nc", [[8, 8, 9, 9], [64, 64, 65, 65]]]]]
    model = YOLO(write_yaml(tmp_path / "red.yaml", pools, head, nc=1))
    for conv in model.model.model[-1].head.predictors:
        conv.weight.data = torch.tensor([40.0, 0, 0]).view(1, 3, 1, 1).repeat(12, 1, 1, 1)
        conv.bias.data.fill_(-30)
    model.save(tmp_path / "red.pt")
    return tmp_path / "red.pt"


def heatmap(*arguments):
    return CliRunner().invoke(app, ["heatmap", *map(str, arguments), "--imgsz", "256"])


@pytest.mark.parametrize(("size", "spot"), [((900, 480), (700, 110)), ((330, 800), (70, 600))])
def test_the_heat_lies_on_its_cause_in_a_photo_that_is_not_square(size, spot, brightness_detector, tmp_path):
    photo = Image.new("RGB", size)
    ImageDraw.Draw(photo).rectangle([spot[0] - 45, spot[1] - 45, spot[0] + 45, spot[1] + 45], fill="white")
    photo.save("photo.png")

    assert heatmap("photo.png", "--model", brightness_detector, "--out", "out").exit_code == 0

    picture = np.array(Image.open("out/photo.png.heatmap.jpg")).astype(int)
    assert picture.shape[1::-1] == size
    rows, columns = np.nonzero(picture[..., 0] - picture[..., 2] > 100)
    assert (columns.mean(), rows.mean()) == pytest.approx(spot, abs=15)  # half a cell


def test_two_models_side_by_side_and_a_broken_photo(brightness_detector, detector, tmp_path):
    (tmp_path / "photos/deep").mkdir(parents=True)
    Image.new("RGB", (300, 200)).save("photos/deep/a.JPG")
    (tmp_path / "photos/broken.jpg").write_bytes(b"not a photo")
    arguments = [
        "photos",
        "--model",
        brightness_detector,
        "--model",
        detector("stock"),
        "--out",
        "out",
    ]

    result = heatmap(*arguments)

    assert result.exit_code == 1
    assert "broken.jpg" in result.output
    assert Image.open("out/deep/a.JPG.heatmap.jpg").size == (600, 200)
    assert "not an empty folder" in heatmap(*arguments).output


def test_a_wrong_class_or_checkpoint_is_named(brightness_detector, photo):
    assert "no class 'pole'" in heatmap(photo, "--model", brightness_detector, "--out", "o", "--class", "pole").output
    assert "no model at missing.pt" in heatmap(photo, "--model", "missing.pt", "--out", "o").output


@pytest.mark.parametrize("length", [0, 10, 999])
def test_a_cut_checkpoint_gets_a_plain_error(brightness_detector, photo, length):
    brightness_detector.write_bytes(brightness_detector.read_bytes()[:length])
    assert "Error: Ultralytics cannot run" in heatmap(photo, "--model", brightness_detector, "--out", "o").output


def test_photos_with_the_longest_names_each_get_a_picture(brightness_detector, tmp_path):
    (tmp_path / "photos").mkdir()
    for stem in ("x" * 250 + "a", "x" * 250 + "b", "塔" * 83):
        Image.new("RGB", (64, 64)).save(f"photos/{stem}.jpg")
    assert heatmap("photos", "--model", brightness_detector, "--out", "out").exit_code == 0
    assert len(list(tmp_path.glob("out/*.heatmap.jpg"))) == 3
