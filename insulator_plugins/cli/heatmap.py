"""`insulator heatmap`"""

from pathlib import Path
from typing import Annotated

import typer

from insulator_plugins.errors import InsulatorError
from insulator_plugins.ultralytics.hooks.offline import keep_offline


def heatmap(
    photos: Annotated[Path, typer.Argument(help="A photo, or a folder of them.")],
    model: Annotated[list[Path], typer.Option(help="An Ultralytics checkpoint. Repeat it to compare side by side.")],
    out: Annotated[Path, typer.Option(help="A new or empty folder for the pictures.")],
    classes: Annotated[list[str] | None, typer.Option("--class", help="Show this class only. Repeatable.")] = None,
    imgsz: Annotated[int | None, typer.Option(min=32, max=4096, help="Default: the model's training size.")] = None,
) -> None:
    """Draw where a model's scores are high over each photo."""
    keep_offline()
    from insulator_plugins.heatmaps import ScoreMapper, write_heatmaps
    from insulator_plugins.terminal import printable

    mappers = {str(weights): ScoreMapper(weights, classes or (), imgsz) for weights in model}
    failures = write_heatmaps(photos, mappers, out)
    typer.echo(f"The heat maps are in {out}")
    if failures:
        raise InsulatorError("\n".join(["These photos have none:", *(printable(str(f)) for f in failures)]))
