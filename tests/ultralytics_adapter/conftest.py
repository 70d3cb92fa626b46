import logging

import pytest
from ultralytics import YOLO
from ultralytics.utils import LOGGER
from yolo_support import SHORT_RUN, eager, tiny_yaml


@pytest.fixture(autouse=True)
def _outside_the_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def short_run(scenes, tmp_path):
    return SHORT_RUN | {"data": str(scenes), "project": str(tmp_path / "runs")}


@pytest.fixture
def host_log(caplog):
    LOGGER.addHandler(caplog.handler)  # it does not propagate
    caplog.set_level(logging.INFO, LOGGER.name)
    yield caplog
    LOGGER.removeHandler(caplog.handler)


@pytest.fixture(scope="session")
def photo(scenes):
    return scenes.parent / "images/val/synthetic_000.jpg"


@pytest.fixture
def detector(tmp_path):
    """Makes a checkpoint that finds many overlapping boxes: of a tiny "v4" or "v5", or of a stock YAML."""

    def make(name):
        model = eager(YOLO(name if name.endswith(".yaml") else tiny_yaml(tmp_path, name)), shift=1.0)
        model.model.args["imgsz"] = 128
        model.ckpt = {"train_args": {"imgsz": 128, "task": "detect"}}
        model.save(tmp_path / "detector.pt")
        return tmp_path / "detector.pt"

    return make
