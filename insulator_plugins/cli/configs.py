"""`insulator configs`"""

import shutil
from pathlib import Path
from typing import Annotated

import typer

from insulator_plugins.errors import InsulatorError
from insulator_plugins.files import staged_file
from insulator_plugins.resources import MMDET_CONFIGS


def configs(folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write them.")]) -> None:
    """Write out the MMDetection configs for `mim`. A file that you have changed is never replaced."""
    copies = {folder / path.relative_to(MMDET_CONFIGS): path for path in sorted(MMDET_CONFIGS.rglob("*.py"))}
    for copy, shipped in copies.items():
        if copy.exists() and copy.read_bytes() != shipped.read_bytes():
            raise InsulatorError(f"{copy} differs from the shipped file. Move it away, or choose another folder.")
    for copy, shipped in copies.items():
        if not copy.exists():
            with staged_file(copy) as draft:
                shutil.copyfile(shipped, draft)
    typer.echo(f"{len(copies)} configs are in {folder}")
