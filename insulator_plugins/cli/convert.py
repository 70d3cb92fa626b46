"""`insulator convert`"""

from pathlib import Path
from typing import Annotated

import typer


def convert(
    source: Annotated[Path, typer.Argument(help="Ultralytics' .pt, MMDetection's .pth, or a .safetensors.")],
    target: Annotated[Path, typer.Argument(help="The new file, with another of those suffixes.")],
) -> None:
    """Move a model between Ultralytics and MMDetection, with its class names and anchors.

    A .pth gets its config beside it. A .pt or .pth can run code, so convert only those you trust.
    """
    from insulator_plugins.conversion import convert as convert_checkpoint

    for path in convert_checkpoint(source, target):
        typer.echo(f"Wrote {path}")
