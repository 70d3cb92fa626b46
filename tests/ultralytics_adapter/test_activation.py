import json

import pytest
from support import run

BUILD = "from ultralytics import YOLO; YOLO('yolov5s_anchor.yaml')"


def test_starting_python_loads_two_small_modules_and_nothing_else(tmp_path):
    script = "import sys; print(*sys.modules)"
    loaded = set(run("python", "-c", script, cwd=tmp_path).split())
    assert {name for name in loaded if "insulator" in name} == {
        "insulator_plugins",
        "insulator_plugins.activation",
    }
    assert not loaded & {"torch", "numpy", "ultralytics", "yaml"}


def test_it_can_be_turned_off_and_registered_late(tmp_path):
    script = f"""
from ultralytics import YOLO
from ultralytics.data import utils
try:
    {BUILD}
except FileNotFoundError:
    print("off")
import insulator_plugins
insulator_plugins.register()
insulator_plugins.register()
{BUILD}
assert utils.check_file("yolov5s_anchor.yaml")
assert not hasattr(utils.check_file.__wrapped__, "__wrapped__")
print("on")
"""
    assert run("python", "-c", script, cwd=tmp_path, INSULATOR_PLUGINS="0").split()[-2:] == ["off", "on"]


def test_an_old_host_explains_itself_and_keeps_its_own_models(tmp_path, detector):
    script = f"""
import json, ultralytics, insulator_plugins
ultralytics.__version__ = "8.4.103"
insulator_plugins.register()
ultralytics.YOLO("yolo11n.yaml")
messages = []
for model in ("mnv1_yolov4_scse.yaml", "tiny_v5.yaml", {str(detector("v5"))!r}):
    try:
        ultralytics.YOLO(model)
    except ValueError as error:
        messages.append(str(error))
print(json.dumps(messages))
"""
    messages = json.loads(run("python", "-c", script, cwd=tmp_path, INSULATOR_PLUGINS="0").splitlines()[-1])
    assert len(messages) == 3
    assert all("needs Ultralytics 8.4.104 or newer, and this is 8.4.103" in message for message in messages)


@pytest.mark.parametrize("arguments", [{"softnms": True}, {"soft_nms": ""}])
def test_other_unknown_arguments_are_still_refused(arguments):
    from ultralytics.cfg import get_cfg

    with pytest.raises(SyntaxError, match="not a valid YOLO argument"):
        get_cfg(overrides=arguments)
