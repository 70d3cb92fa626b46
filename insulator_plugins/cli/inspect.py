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
    towers: Annotated[
        Path | None, typer.Option(help="The towers' names and positions: CSV, KML, KMZ or GeoJSON.")
    ] = None,
    conf: Annotated[
        float | None, typer.Option(help="The lowest confidence to report. Default: 0.3, or the report's.")
    ] = None,
    defect: Annotated[
        list[str] | None,
        typer.Option(metavar="CLASS", help="A defect class. Repeatable. Default: all but 'insulator'."),
    ] = None,
    close_look: Annotated[
        bool | None, typer.Option(help="Search each small string again, closely. Default: yes, or as the report did.")
    ] = None,
    tile: Annotated[
        bool, typer.Option("--tile/--no-tile", help="Also search overlapping tiles, for very distant strings.")
    ] = False,
    tile_size: TileSize = None,
    device: Annotated[str | None, typer.Option(help="cpu, mps, or a GPU's number. Default: a GPU, if any.")] = None,
    float32: Annotated[
        bool, typer.Option("--float32", help="On a CPU, keep to plain PyTorch: no OpenVINO or bfloat16.")
    ] = False,
) -> None:
    """Turn a flight's photos into a defect report: a web page, a work order, tables and map layers.

    The photos are only read. Run the same command again to go on after an interruption.
    """
    if conf is not None and not 0 < conf < 1:
        raise InsulatorError(f"--conf {conf}: give a confidence between 0 and 1.")
    tile_size = chosen_tile_size(tile, tile_size)
    from insulator_plugins.inspection.flight import list_flight
    from insulator_plugins.inspection.inspect import inspect as inspect_flight
    from insulator_plugins.inspection.report.claiming import earlier_report
    from insulator_plugins.inspection.report.folder import ReportFolder
    from insulator_plugins.inspection.report.page import PAGE
    from insulator_plugins.inspection.report.publishing import Stale
    from insulator_plugins.inspection.report.results import NOT_INSPECTED
    from insulator_plugins.inspection.summary import summary
    from insulator_plugins.inspection.towers.tower_file import read_towers
    from insulator_plugins.terminal import printable

    # Bad input stops the command before the model takes seconds to load.
    list_flight(photos)
    earlier_report(out)
    if towers:
        read_towers(towers)
    keep_offline()
    from insulator_plugins.runners.ultralytics_model import load_model

    loaded = load_model(model, device=device, float32=float32)
    typer.echo(printable(f"Running {loaded.name} with {loaded.runtime}"))
    warnings: list[str] = []
    results = inspect_flight(
        photos,
        loaded,
        out,
        conf=conf,
        tile_size=tile_size,
        defect_classes=defect or (),
        close_look=close_look,
        towers=towers,
        warn=warnings.append,
    )
    next_steps = f"Open {out / PAGE}", f"Review with: insulator review {out}"
    for line in (*summary(results, ReportFolder(out).manifest), *warnings, *next_steps):
        typer.echo(printable(line))
    if any(result.status in NOT_INSPECTED for result in results):
        raise InsulatorError("Some photos were not inspected, and may show defects. photos.csv lists them.")
    if any(isinstance(warning, Stale) for warning in warnings):
        raise InsulatorError("Not every file was written. Run the command again.")
