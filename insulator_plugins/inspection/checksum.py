"""Telling one model or photo from another by its content, wherever it has been copied to."""

import hashlib
from pathlib import Path

from insulator_plugins.data.photos import list_files


def sha256(path: Path) -> str:
    """Of a file, or of the files in a folder one after another: some exports are folders."""
    digest = hashlib.sha256()
    for part in list_files(path) if path.is_dir() else [path]:
        with part.open("rb") as file:
            while block := file.read(2**20):
                digest.update(block)
    return digest.hexdigest()
