"""The commands, in a process with none of the switches that keep the other tests offline."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

# Every attempt is recorded and stopped before it leaves the process.
RECORDER = """
import sys
attempts = []
def stop(event, arguments):
    if event in ("socket.getaddrinfo", "socket.connect") or (event == "subprocess.Popen" and "pip" in arguments[1]):
        attempts.append((event, arguments))
        raise OSError("stopped by the test")
sys.addaudithook(stop)
"""
HOST_FIRST = """
from ultralytics.utils import checks, events
checks.ONLINE = events.events.enabled = True  # As where its connectivity check succeeds.
events._post = lambda *arguments, **options: attempts.append("analytics")
assert attempts and checks.AUTOINSTALL
attempts.clear()
"""
COMMANDS = """
from typer.testing import CliRunner
from insulator_plugins.cli import app
for command in ("inspect", "heatmap"):
    done = CliRunner().invoke(app, [command, "a.jpg", "--model", sys.argv[1], "--out", command])
    assert done.exit_code == 0, done.output
done = CliRunner().invoke(app, ["inspect", "a.jpg", "--model", "needs_a_package.pt", "--out", "other"])
assert "no_such_package" in done.output, done.output

from ultralytics.utils import SETTINGS, checks
checks.check_font("Absent.ttf")
assert not attempts, attempts
assert SETTINGS["sync"] and '"sync": true' in SETTINGS.file_path.read_text()
"""


@pytest.mark.parametrize("before", ["", HOST_FIRST], ids=["as a command", "after the host's import"])
def test_no_lookup_analytics_pip_or_font(tmp_path, before):
    Image.new("RGB", (64, 64)).save(tmp_path / "a.jpg")
    (tmp_path / "needs_a_package.pt").write_bytes(b"cno_such_package\nModel\n.")
    switches = ("YOLO_", "CI", "OPENVINO_", "ORT_", "PYTEST_")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(switches)}
    model = Path(__file__).parents[1] / "stored/task_aligned_1.safetensors"
    command = [sys.executable, "-c", RECORDER + before + COMMANDS, model]
    environment["YOLO_CONFIG_DIR"] = str(tmp_path)
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
