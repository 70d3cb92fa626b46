import pytest
from mmdet_adapter.harness import narrow_runner
from mmengine.registry import init_default_scope

from insulator_plugins.datasets.prepare import Options, prepare


@pytest.fixture(autouse=True)
def _mmdet_scope():
    init_default_scope("mmdet")


@pytest.fixture(scope="session")
def dataset(scenes, tmp_path_factory):
    """Eight training and four validation scenes, as `insulator prepare` leaves them."""
    folder = tmp_path_factory.mktemp("prepared") / "a user's data"
    prepare(scenes.parent, folder, Options(keep_split=True))
    return folder


@pytest.fixture(scope="session")
def trained(dataset, tmp_path_factory):
    """The runner of a finished two-epoch run with fitted anchors."""
    options = {"model.bbox_head.anchors": "auto", "train_cfg.val_interval": 1}
    runner = narrow_runner(dataset, tmp_path_factory.mktemp("trained"), options)
    runner.train()
    return runner
