import pytest


@pytest.fixture
def card(tmp_path):
    """The folder of a flight's photos."""
    return tmp_path / "card"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "report"
