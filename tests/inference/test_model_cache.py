"""A converted model is used again only if it is whole, and of the same weights and code."""

import os
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import pytest
import torch
from torch import nn

from insulator_plugins.inference import backends, model_cache

IMAGES = torch.linspace(0, 1, 3 * 32 * 64).view(1, 3, 32, 64)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("INSULATOR_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache/converted"


@pytest.fixture
def file(tmp_path):
    (tmp_path / "best.pt").write_bytes(b"settings")
    return tmp_path / "best.pt"


@pytest.fixture
def network():
    torch.manual_seed(0)
    return nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4)).eval().requires_grad_(False)


def is_converted(network, file):
    """Whether it was converted anew. Either way, it must give the network's output."""
    pytest.importorskip("openvino")
    probe = Mock(return_value=True)
    (found,) = backends.through_openvino(network, file, probe)(IMAGES)
    torch.testing.assert_close(found, network(IMAGES), atol=0.03, rtol=0)
    return probe.called


def test_a_network_is_converted_once_and_again_if_its_entry_is_damaged(network, file, folder):
    assert [is_converted(network, file) for _ in range(2)] == [True, False]
    (entry,) = folder.iterdir()
    whole = entry.read_bytes()
    for damaged in (b"", whole[:-1], whole[:-9] + bytes([whole[-9] ^ 1]) + whole[-8:]):
        entry.write_bytes(damaged)
        assert is_converted(network, file)
    model_cache.write(entry, b"whole, but no model")
    assert [is_converted(network, file) for _ in range(2)] == [True, False]


def test_a_conversion_that_fails_the_probe_is_not_kept(network, file, folder):
    pytest.importorskip("openvino")
    assert backends.through_openvino(network, file, lambda forward: False) is None
    assert not folder.exists()


def test_it_runs_where_the_cache_cannot_be_written(network, file, folder):
    folder.parent.touch()
    assert [is_converted(network, file) for _ in range(2)] == [True, True]


def test_each_change_gives_another_entry(network, file, tmp_path, monkeypatch):
    package = tmp_path / "insulator_plugins"
    package.mkdir()
    monkeypatch.setattr(model_cache, "_PACKAGE", package)
    entries = [model_cache.entry_for(network, file, "another processor")]
    for change in (
        lambda: None,
        lambda: file.write_bytes(b"other settings"),
        lambda: network[0].bias.add_(1e-6),
        lambda: monkeypatch.setattr(torch, "__version__", "99"),
        (package / "blocks.py").touch,
    ):
        change()
        entries.append(model_cache.entry_for(network, file, "a processor"))
    assert len(set(entries)) == len(entries)


def test_a_users_own_block_is_never_kept(network, file, folder):
    class Gate(nn.ReLU):
        pass

    assert is_converted(network.append(Gate()), file)
    assert not folder.exists()


def test_the_entries_used_longest_ago_go_and_so_do_abandoned_drafts(tmp_path, monkeypatch):
    monkeypatch.setattr(model_cache, "MAX_BYTES", 250)
    for name in ("unfinished-killed", "unfinished-running"):
        (tmp_path / name).mkdir()
    for name in ("a.blob", "b.blob"):
        model_cache.write(tmp_path / name, bytes(100))
    for time, name in enumerate(("unfinished-killed", "a.blob", "b.blob")):
        os.utime(tmp_path / name, (time, time))
    assert model_cache.read(tmp_path / "a.blob") == bytes(100)
    model_cache.write(tmp_path / "c.blob", bytes(100))
    model_cache.write(tmp_path / "huge.blob", bytes(250))
    assert {path.name for path in tmp_path.iterdir()} == {"a.blob", "c.blob", "unfinished-running"}


def test_a_reader_among_writers_always_gets_a_whole_entry(folder):
    contents = [bytes([number]) * 100_000 for number in range(4)]

    def write_and_read(content):
        model_cache.write(folder / "a.blob", content)
        return model_cache.read(folder / "a.blob")

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(write_and_read, contents * 5)) <= set(contents)
    assert list(folder.iterdir()) == [folder / "a.blob"]
