"""Whatever a later Ultralytics renames, stock models work as if the plugin were absent."""

import inspect
import json
import zipfile
from contextlib import nullcontext
from functools import reduce
from importlib import import_module
from types import SimpleNamespace

import pytest
from support import REPOSITORY, run
from ultralytics import YOLO
from ultralytics.cfg import get_cfg
from yolo_support import tiny_yaml

from insulator_plugins import activation, doctor
from insulator_plugins.errors import InsulatorError
from insulator_plugins.ultralytics import host
from insulator_plugins.ultralytics.hooks import building, patch

assert not host.lost_hooks()  # which attaches them all
ALL_WRAPPED = sorted(set(patch.WRAPPED))

# What each task does, up to the point where it would stop for a lost hook.
TASKS = {
    "build": lambda yolo: YOLO(yolo.overrides["model"]),
    "train": lambda yolo: yolo.train(trainer=started),
    "val": lambda yolo: yolo.val(validator=started, data="unread.yaml"),
    "predict": lambda yolo: yolo.predict("unread.jpg", predictor=started),
    "export": lambda yolo: yolo.export(batch="refused by the host, if it gets that far"),
}


def started(*args, **kwargs):
    raise TypeError("the task has started")


@pytest.fixture
def faults():
    yield activation.FAULTS
    activation.FAULTS.clear()


def without(module, path):
    """A stand-in for a host's module that lacks one name. What is set on it goes no further."""
    stand_in = SimpleNamespace(**vars(module))
    for name, value in vars(module).items():
        if isinstance(value, type) and any(f".{name}." in wrapped for wrapped in ALL_WRAPPED):
            setattr(stand_in, name, SimpleNamespace(**dict(inspect.getmembers(value))))
    *owners, name = path.split(".")
    delattr(reduce(getattr, owners, stand_in), name)
    return stand_in


@pytest.mark.parametrize("wrapped", ALL_WRAPPED)
def test_a_missing_name_stops_only_the_tasks_that_need_it(wrapped, faults, monkeypatch, tmp_path):
    ours = YOLO(tiny_yaml(tmp_path))
    module = max((name for name in activation.HOOKS if wrapped.startswith(f"{name}.")), key=len)
    monkeypatch.setattr(patch, "WRAPPED", [])
    monkeypatch.setattr(patch, "sys", SimpleNamespace(modules={}))

    activation._attach(without(import_module(module), wrapped.removeprefix(f"{module}.")))

    (hook,) = faults
    assert get_cfg(overrides={"epochs": 3, "soft_nms": True}).epochs == 3
    for task, start in TASKS.items():
        if task in activation.HOOKS[module][hook]:
            with pytest.raises(InsulatorError, match=f"cannot {task}: .*{wrapped}"):
                start(ours)
        else:
            with nullcontext() if task == "build" else pytest.raises(TypeError, match=r"has started|that far"):
                start(ours)
    assert any(one.state == doctor.FAULT and wrapped in one.detail for one in doctor._examine_ultralytics(""))


RENAMING = """
import re
from importlib.machinery import SourceFileLoader
original = SourceFileLoader.get_code
def renamed(loader, name):
    source = loader.get_source(name) if name.startswith("ultralytics.") else ""
    changed = re.sub(r"\\b({names})\\b", r"\\1_2", source)
    return original(loader, name) if changed == source else compile(changed, loader.path, "exec")
SourceFileLoader.get_code = renamed
from ultralytics import YOLO
"""


def test_a_renamed_distillation_helper_stops_distillation_alone(short_run, photo, tmp_path):
    script = f"""{RENAMING.format(names="get_distill_layers")}
model = YOLO("insulator_lite.pt")
model.predict({str(photo)!r}, imgsz=64)
try:
    model.train(**{short_run!r}, distill_model="insulator_lite.pt")
except ValueError as error:
    print(error)
"""
    assert "so it cannot distill: " in run("python", "-c", script, cwd=tmp_path).splitlines()[-1]


def test_stock_models_train_in_a_host_where_every_wrapped_name_is_spelled_otherwise(short_run, photo, tmp_path):
    common = {"load", "loss", "train", "val", "predict", "export", "forward", "fuse", "tune"}
    names = {name.rpartition(".")[2] for name in ALL_WRAPPED} - common
    script = f"""{RENAMING.format(names="|".join(name for name in names if not name.startswith("__")))}
model = YOLO("yolo11n.yaml")
model.train(**{short_run | {"imgsz": 64}!r})
model.predict({str(photo)!r})
try:
    YOLO({str(REPOSITORY / "tests/stored/yolov5_0.1.pt")!r}).predict({str(photo)!r})
except ValueError as error:
    print(error)
"""
    assert "could not attach to Ultralytics" in run("python", "-c", script, cwd=tmp_path).splitlines()[-1]


def test_new_and_renamed_parameters_reach_the_host():
    def parse_model(description, channels=3, verbose=True, *, warehouse=None):
        return description, channels, verbose, warehouse

    tasks = SimpleNamespace(__name__="tasks", parse_model=parse_model)
    building.yaml_rows(tasks)
    stock = {"backbone": [[-1, 1, "Conv", [8]]], "head": []}
    assert tasks.parse_model(description=stock, warehouse="w") == (stock, 3, True, "w")
    assert tasks.parse_model(stock, 1, False, warehouse="w") == (stock, 1, False, "w")


def test_a_loader_that_serves_several_modules_attaches_each_hook_once(tmp_path):
    with zipfile.ZipFile(tmp_path / "host.zip", "w") as archive:
        archive.writestr("ultralytics/__init__.py", "__version__ = '8.4.200'")
        archive.writestr("ultralytics/utils/__init__.py", "")
        archive.writestr("ultralytics/utils/checks.py", "def check_file(file): return file")
        archive.writestr("ultralytics/utils/other.py", "")
    script = """
import json, sys
sys.path.insert(0, "host.zip")
from ultralytics.utils import checks, other
print(json.dumps([checks.check_file("yolov5s_eca.yaml"), type(checks.__loader__).__name__]))
"""
    found, loader = json.loads(run("python", "-c", script, cwd=tmp_path))
    assert (found.endswith("model_yamls/yolov5s_eca.yaml"), loader) == (True, "zipimporter")


def test_the_start_file_names_what_the_pth_file_calls():
    module, _, function = (REPOSITORY / "insulator_plugins.start").read_text(encoding="ascii").strip().partition(":")
    assert getattr(import_module(module), function) is activation.install


def test_unpickling_a_released_checkpoint_attaches_the_plugin(tmp_path):
    script = f"""
from ultralytics import YOLO
model = YOLO({str(REPOSITORY / "tests/stored/yolov5_0.1.pt")!r}).model
print(type(model.init_criterion()).__module__)
"""
    assert "insulator_plugins" in run("python", "-c", script, cwd=tmp_path, INSULATOR_PLUGINS="0")


def test_without_the_plugin_a_checkpoint_says_what_to_install_and_never_reaches_pip(detector, tmp_path):
    YOLO(REPOSITORY / "tests/stored/yolov4_0.1.pt").save("saved_again.pt")
    script = f"""
import sys
sys.modules.update((name, None) for name in list(sys.modules) if name.startswith("insulator_plugins"))
from ultralytics.nn import tasks
tasks.check_requirements = sys.exit
for file in ({str(detector("v5"))!r}, "saved_again.pt"):
    try:
        tasks.torch_safe_load(file)
    except AttributeError as error:
        print(error)
"""
    output = run("python", "-c", script, cwd=tmp_path, INSULATOR_PLUGINS="0")
    assert output.count("This model needs insulator-plugins: install it") == 2
