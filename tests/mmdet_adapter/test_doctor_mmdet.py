import subprocess
import sys
from pathlib import Path

import mmcv
from support import run


def test_a_working_install_passes(tmp_path):
    report = run("insulator", "doctor", cwd=tmp_path)
    assert f"mmcv {mmcv.__version__} runs NMS" in report


def test_mmcv_without_its_ops_is_a_fault(tmp_path, monkeypatch):
    """The real package less its compiled part, which is what mmcv-lite is."""
    (tmp_path / "mmcv").mkdir()
    for path in Path(mmcv.__file__).parent.iterdir():
        if not path.name.startswith("_ext"):
            (tmp_path / "mmcv" / path.name).symlink_to(path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    command = [Path(sys.executable).with_name("insulator"), "doctor"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert done.returncode == 1
    assert "No module named 'mmcv._ext'" in done.stdout
    assert "Run: pip uninstall -y mmcv mmcv-lite && scripts/install_mmdet_pip.sh" in done.stdout
