import subprocess
import sys
from pathlib import Path

import pytest

from insulator_plugins.conversion import convert
from insulator_plugins.zoo import safetensors


def test_shipped_weights_convert_to_bare_tensors_under_a_long_name(tmp_path):
    (written,) = convert(Path("insulator_lite.pt"), tmp_path / f"{'x' * 238}.safetensors")
    assert safetensors.read(written).class_names == ["insulator", "broken", "pollution-flashover"]


@pytest.mark.parametrize("target", ["lite.pt", "lite.safetensors"])
def test_a_full_disk_gives_a_plain_error_and_leaves_nothing(target, tmp_path):
    script = f"""
import resource
from insulator_plugins.cli import app
resource.setrlimit(resource.RLIMIT_FSIZE, (99_999, 99_999))
app(["convert", "insulator_lite.pt", "{target}"])
"""
    done = subprocess.run([sys.executable, "-B", "-c", script], cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert done.stderr.startswith(f"Error: cannot write {target}; is the disk full")
    assert not list(tmp_path.iterdir())
