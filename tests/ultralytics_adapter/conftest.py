import logging

import pytest
from ultralytics import YOLO
from ultralytics.utils import LOGGER
from yolo_support import SHORT_RUN, TINY, eager, small_stock_yaml, tiny_yaml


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
    """Makes a checkpoint that finds many overlapping boxes: "v4", "v5", or "stock" with no plugin row."""

    def make(name):
        model = eager(YOLO(tiny_yaml(tmp_path, name) if name in TINY else small_stock_yaml(tmp_path)))
        model.model.args["imgsz"] = 128
        model.ckpt = {"train_args": {"imgsz": 128, "task": "detect"}}
        model.save(tmp_path / "detector.pt")
        return tmp_path / "detector.pt"

    return make
