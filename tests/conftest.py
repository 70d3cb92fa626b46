import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

# Before any host is imported: its own settings folder, and no connection check, telemetry or pip.
_host_settings = tempfile.TemporaryDirectory(prefix="insulator-tests-")
os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_CONFIG_DIR=_host_settings.name)
os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", OMP_NUM_THREADS="1")
os.environ["CI"] = "true"  # OpenVINO and NNCF send no telemetry from CI

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_configure():
    # Ultralytics downloads these fonts even when offline. Any font will do.
    import matplotlib

    folder = Path(_host_settings.name) / "Ultralytics"
    folder.mkdir(exist_ok=True)
    for name in ("Arial.ttf", "Arial.Unicode.ttf"):
        shutil.copy(Path(matplotlib.get_data_path()) / "fonts/ttf/DejaVuSans.ttf", folder / name)


def pytest_unconfigure():
    _host_settings.cleanup()


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real photos."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real photos are not beside the checkout")
    return folder


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    """The data.yaml of a few synthetic scenes."""
    from insulator_plugins.datasets.public.demo import make_demo

    return make_demo(tmp_path_factory.mktemp("scenes") / "demo", train=8, val=4)
