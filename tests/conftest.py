import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

# Before any host is imported: its own settings folder, and no connection check, telemetry or pip.
_host_settings = tempfile.TemporaryDirectory(prefix="insulator-tests-")
os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_CONFIG_DIR=_host_settings.name)
os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", OMP_NUM_THREADS="1")
# Trunks would fetch their weights by default. They meet an empty cache, and no hub.
os.environ.update(HF_HUB_OFFLINE="1", HF_HOME=str(Path(_host_settings.name) / "huggingface"))
os.environ["INSULATOR_CACHE"] = str(Path(_host_settings.name) / "cache")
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


@pytest.fixture
def user_file(tmp_path, monkeypatch):
    """`my_code.py`, in a working folder that is not on `sys.path`."""
    monkeypatch.chdir(tmp_path)
    yield Path(shutil.copy(Path(__file__).parent / "user_folder/my_code.py", tmp_path))
    sys.modules.pop("my_code", None)


@pytest.fixture
def hub_trunk():
    """Puts a network of timm's into the hub's cache, with random weights, as if its ImageNet ones had been fetched."""
    import timm
    from huggingface_hub.constants import HF_HUB_CACHE
    from safetensors.torch import save_file
    from support import unsettle_batch_norms

    def publish(name):
        network = unsettle_batch_norms(timm.create_model(name))
        repository = Path(HF_HUB_CACHE, "models--" + network.pretrained_cfg["hf_hub_id"].replace("/", "--"))
        for folder in ("refs", "snapshots/0"):
            (repository / folder).mkdir(parents=True)
        (repository / "refs/main").write_bytes(b"0")
        save_file(network.state_dict(), repository / "snapshots/0/model.safetensors")
        return network

    yield publish
    shutil.rmtree(HF_HUB_CACHE, ignore_errors=True)


@pytest.fixture
def card(tmp_path):
    """The folder of a flight's photos."""
    return tmp_path / "card"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "report"
