import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner
from yolo_support import small_stock_yaml, write_yaml

from insulator_plugins.cli import app
from insulator_plugins.comparison import evaluate
from insulator_plugins.datasets.public.demo import make_demo

SETTINGS = ("imgsz=64", "epochs=1", "batch=4", "nbs=4", "val=False", "plots=False", "device=cpu")


def _compare(*words, settings=SETTINGS, dataset="dataset", out="study"):
    """The command, in this process. A setting in `words` replaces that in `settings`."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(evaluate, "ROUNDS", 1)
        patch.setattr(evaluate, "PHOTOS", 1)
        models = [str(word) for word in words if "=" not in str(word)]
        changes = [word for word in words if "=" in str(word)]
        usual = [one for one in settings if not any(change.startswith(one.split("=")[0] + "=") for change in changes)]
        arguments = ["compare", str(dataset), "--out", str(out), *models, *usual, *changes]
        return CliRunner().invoke(app, arguments, catch_exceptions=False)


@pytest.fixture(scope="session")
def _made_once(tmp_path_factory):
    folder = tmp_path_factory.mktemp("comparison")
    make_demo(folder / "dataset", train=4, val=10)
    small_stock_yaml(folder).rename(folder / "plain.yaml")
    backbone = [[-1, 1, "Conv", [16, 5, 4]], [-1, 1, "ECA", []], [-1, 1, "Conv", [16, 3, 2]]]
    write_yaml(folder / "eca.yaml", backbone, [[[2], 1, "Detect", ["nc"]]])
    return folder


@pytest.fixture
def desk(_made_once, tmp_path, monkeypatch):
    """A working folder with `dataset`, plain.yaml and eca.yaml."""
    shutil.copytree(_made_once, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)

    def weights():
        return {path.parts[2]: path.stat().st_mtime_ns for path in Path("study").glob("runs/*/weights/last.pt")}

    return SimpleNamespace(compare=_compare, weights=weights, settings=SETTINGS)
