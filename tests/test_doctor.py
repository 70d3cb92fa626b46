"""`insulator doctor`, and the commands beside it, with whichever hosts this environment has."""

import os
import subprocess
import sys
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from support import REPOSITORY, run
from typer.testing import CliRunner

from insulator_plugins.cli import app


def test_one_host_is_enough(tmp_path):
    report = " ".join(run("insulator", "doctor", cwd=tmp_path).split())
    assert f"ok Ultralytics {version('ultralytics')} ok plugin active" in report
    assert ("ok MMDetection 3." if find_spec("mmdet") else "absent MMDetection not installed Run:") in report


def test_a_plugin_that_is_switched_off_is_a_fault(monkeypatch):
    monkeypatch.setenv("INSULATOR_PLUGINS", "0")
    command = [Path(sys.executable).with_name("insulator"), "doctor"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert done.returncode == 1
    assert "Run: unset INSULATOR_PLUGINS" in done.stdout


def test_no_command_ends_in_an_import_error(tmp_path):
    assert CliRunner().invoke(app, ["configs", str(tmp_path)]).exit_code == 0
    (tmp_path / "in.pth").write_bytes(b"not a checkpoint")
    result = CliRunner().invoke(app, ["convert", str(tmp_path / "in.pth"), str(tmp_path / "out.pt")])
    assert (
        "cannot convert" if find_spec("mmdet") else "mmdet, which is missing. Run: insulator doctor"
    ) in result.output


def test_doctor_and_convert_look_up_no_name(tmp_path):
    script = """
import sys
def stop(event, arguments):
    if event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.connect"):
        sys.exit(f"{event} {arguments}")  # before it leaves the process
sys.addaudithook(stop)
from insulator_plugins.cli import app
app(["doctor"], standalone_mode=False)
app(["convert", sys.argv[1], "model.safetensors"])
"""
    environment = {name: value for name, value in os.environ.items() if name not in ("YOLO_OFFLINE", "CI")}
    command = [sys.executable, "-c", script, REPOSITORY / "tests/stored/task_aligned_0.1.pt"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, encoding="utf-8")
    assert (done.returncode, "FAULT" in done.stdout) == (0, False), done.stderr
