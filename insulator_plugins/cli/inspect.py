"""`insulator inspect`"""

from pathlib import Path
from typing import Annotated

import typer

from insulator_plugins.cli._tile_options import TileSize, chosen_tile_size
from insulator_plugins.errors import InsulatorError
from insulator_plugins.runners.offline import keep_offline
from insulator_plugins.zoo.weights import DEFAULT_FOR_INSPECTION


def inspect(
    photos: Annotated[Path, typer.Argument(help="A folder of photos, with any subfolders, or one photo.")],
    out: Annotated[Path, typer.Option(help="A new or empty folder, or a report to complete.")],
    model: Annotated[Path, typer.Option(help="An Ultralytics checkpoint or export.")] = Path(DEFAULT_FOR_INSPECTION),
    conf: Annotated[float, typer.Option(help="The lowest confidence to report.")] = 0.25,
    defect: Annotated[
        list[str] | None,
        typer.Option(metavar="CLASS", help="A defect class. Repeatable. Default: all but 'insulator'."),
    ] = None,
    tile: Annotated[
        bool, typer.Option("--tile/--no-tile", help="Also search overlapping tiles, for small defects.")
    ] = False,
    tile_size: TileSize = None,
) -> None:
    """Turn a flight's photos into a defect report: a web page, tables and a map layer.

    The photos are only read. Run the same command again to go on after an interruption.
    """
    if not 0 < conf < 1:
        raise InsulatorError(f"--conf {conf}: give a confidence between 0 and 1.")
    tile_size = chosen_tile_size(tile, tile_size)
    keep_offline()
    from insulator_plugins.inspection.inspect import inspect as inspect_flight
    from insulator_plugins.inspection.report.folder import ReportFolder
    from insulator_plugins.inspection.report.results import NOT_INSPECTED
    from insulator_plugins.inspection.summary import summary
    from insulator_plugins.runners.ultralytics_model import load_model
    from insulator_plugins.terminal import printable

    loaded = load_model(model)
    defect_classes = loaded.defect_classes(defect or ())
    results = inspect_flight(photos, loaded, out, conf=conf, tile_size=tile_size, defect_classes=defect_classes)
    for line in (*summary(results, ReportFolder(out).manifest), f"Open {out / 'index.html'}"):
        typer.echo(printable(line))
    if any(result.status in NOT_INSPECTED for result in results):
        raise InsulatorError("Some photos were not inspected, and may show defects. photos.csv lists them.")
