"""Converted networks in the user's cache. Processes share it without locks, and losing it costs only time."""

import hashlib
import inspect
import os
import shutil
import sys
import time
import zlib
from contextlib import suppress
from pathlib import Path

import torch
from torch import nn

from insulator_plugins.files import UNFINISHED, cache_folder, sha256, staged_file

MAX_BYTES = 10**9  # Ten times base. Those that were used longest ago go first.

_PACKAGE = Path(__file__).parents[1]
_LIBRARIES = ("torch", "torchvision", "timm", "ultralytics")
_CHECKSUM_BYTES = 4
_ABANDONED_AFTER = 3600  # Seconds. A younger draft may still be written to.


def entry_for(network: nn.Module, weights: Path, converter: str) -> Path | None:
    """Where a conversion of `network` is kept. Other weights, code or libraries give another path.

    Args:
        weights: the file that it came from, which also holds its settings.
        converter: all else that the result depends on, such as a runtime's version and the processor.

    Returns:
        None for a network with a user's own block, whose code may be anywhere, and may differ from what was imported.
    """
    kinds = {kind for layer in network.modules() for kind in type(layer).__mro__ if issubclass(kind, nn.Module)}
    packages = sorted({kind.__module__.partition(".")[0] for kind in kinds})
    if not set(packages) <= {_PACKAGE.name, *_LIBRARIES}:
        return None
    # A checkpoint runs whatever code has its classes' names today, and many users edit the installed Ultralytics.
    sources = sorted({*_PACKAGE.rglob("*.py"), *(Path(inspect.getfile(kind)) for kind in kinds)})
    versions = [sys.modules[package].__version__ for package in packages]
    tensors = 0  # A training may have replaced the file since it was read.
    for tensor in network.state_dict().values():
        tensors = zlib.crc32(tensor.reshape(-1).view(torch.uint8).numpy().data, tensors)
    state = [converter, sha256(weights), tensors, versions, *map(sha256, sources)]
    return cache_folder() / "converted" / f"{hashlib.sha256(repr(state).encode()).hexdigest()}.blob"


def read(entry: Path) -> bytes | None:
    """What `write` stored, or None if that is absent or damaged. A runtime may crash on damaged bytes."""
    try:
        with entry.open("rb", buffering=0) as file:
            checksum, content = file.read(_CHECKSUM_BYTES), file.read()
    except OSError:
        return None
    with suppress(OSError):
        os.utime(entry)
    return content if content and checksum == _checksum(content) else None


def write(entry: Path, content: bytes) -> None:
    """Stores it whole or not at all, and makes room. A full or read-only disk is no error."""
    if (size := _CHECKSUM_BYTES + len(content)) > MAX_BYTES:
        return
    with suppress(OSError), staged_file(entry) as draft, draft.open("wb") as file:
        _shrink(entry.parent, MAX_BYTES - size)
        file.writelines([_checksum(content), content])


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(_CHECKSUM_BYTES, "big")


def _shrink(folder: Path, room: int) -> None:
    entries = []
    for path in folder.iterdir():
        with suppress(FileNotFoundError):  # Another process may be doing the same.
            status = path.stat()
            if path.suffix == ".blob":
                entries.append((status.st_mtime, status.st_size, path))
            elif path.name.startswith(UNFINISHED) and time.time() - status.st_mtime > _ABANDONED_AFTER:
                shutil.rmtree(path, ignore_errors=True)
    for _, size, path in sorted(entries, reverse=True):
        room -= size
        if room < 0:
            path.unlink(missing_ok=True)
