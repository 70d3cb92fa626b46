"""`insulator convert`"""

from pathlib import Path
from typing import Annotated

import typer


def convert(
    source: Annotated[Path, typer.Argument(help="A checkpoint of Ultralytics (.pt) or MMDetection (.pth).")],
    target: Annotated[Path, typer.Argument(help="The new checkpoint, with the other host's suffix.")],
) -> None:
    """Move a model between Ultralytics and MMDetection, with its class names and anchors.

    A .pth gets its config beside it. Checkpoints of both kinds can run code, so convert only those you trust.
    """
    from insulator_plugins.convert import convert as convert_checkpoint

    for path in convert_checkpoint(source, target):
        typer.echo(f"Wrote {path}")
