"""What Windows and macOS need, as far as Linux can show it."""

import stat
from pathlib import PureWindowsPath
from types import SimpleNamespace

import pytest
import torch
from torch.overrides import TorchFunctionMode

from insulator_plugins import terminal
from insulator_plugins.cli.prepare import _training_commands
from insulator_plugins.datasets.samples import Task
from insulator_plugins.detection.boxes import Targets
from insulator_plugins.files import staged_file, staged_folder
from insulator_plugins.nn import HEADS, Level


@pytest.mark.parametrize("staged", [staged_file, staged_folder])
def test_drafts_are_made_where_the_usual_rights_hold(staged, tmp_path):
    """On Windows, Python turns a folder's mode of 0o700 into rights for its owner alone, which files keep."""
    (tmp_path / "usual").mkdir()
    with staged(tmp_path / "out") as draft:
        folder = draft if draft.is_dir() else draft.parent
        assert stat.S_IMODE(folder.stat().st_mode) == stat.S_IMODE((tmp_path / "usual").stat().st_mode)
    assert {path.name for path in tmp_path.iterdir()} == {"out", "usual"}


@pytest.fixture
def windows_commands(monkeypatch):
    monkeypatch.setattr(terminal, "sys", SimpleNamespace(platform="win32"))
    return lambda folder: _training_commands(PureWindowsPath(folder), next(iter(Task)))


def test_windows_commands_have_no_single_quote_or_backslash(windows_commands):
    printed = windows_commands(r"C:\flights\new towers")
    assert printed.count('data="C:/flights/new towers/data.yaml" batch=8') == 1
    assert '$env:INSULATOR_DATA="C:/flights/new towers"; mim train mmdet ' in printed
    assert 'set "INSULATOR_DATA=C:/flights/new towers" && mim train mmdet ' in printed
    assert not {"'", "\\"} & set(printed)


def test_powershell_expands_nothing_in_a_folders_name(windows_commands):
    printed = windows_commands(r"D:\$(towers)")
    assert 'data="D:/`$(towers)/data.yaml"' in printed
    assert 'data="D:/$(towers)/data.yaml"' in printed  # for cmd


class AsOnMPS(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        if isinstance(result, torch.Tensor):
            assert result.dtype != torch.float64
            assert "_reduce" not in function.__name__ or result.dtype != torch.int64
        return result


@pytest.mark.parametrize("kind", HEADS.values())
def test_no_loss_needs_what_mps_lacks(kind):
    levels = [Level(4, stride) for stride in (8, 16, 32)]
    head = kind(levels, 2)
    targets = Targets(torch.tensor([0, 1]), torch.tensor([0, 1]), torch.tensor([[4.0, 6, 24, 30], [5, 5, 55, 60]]))
    maps = head([torch.randn(2, 4, 64 // level.stride, 64 // level.stride) for level in levels])
    with AsOnMPS():
        assert head.loss(maps, targets)["box"] > 0
