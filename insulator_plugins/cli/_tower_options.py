"""The options that `insulator inspect` and `insulator review` share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from insulator_plugins.errors import InsulatorError

if TYPE_CHECKING:
    from insulator_plugins.report.tower_files import TowerFile


def _option(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, rich_help_panel="The list of towers")


Towers = Annotated[Path | None, _option("FILE", "CSV, Excel, shapefile, GeoPackage, GeoJSON, KML, KMZ or GPX.")]
TowerColumn = Annotated[
    list[str] | None,
    _option("ROLE=HEADING", "The column for name, x, y, line, voltage or asset_id. Repeatable. Default: by heading."),
]
TowerCrs = Annotated[str | None, _option("CRS", "Such as EPSG:32633. Default: the file's own, or degrees of WGS 84.")]
TowerLayer = Annotated[str | None, _option("NAME", "The one layer or sheet to read. Default: all with points.")]
TowerEncoding = Annotated[str | None, _option("NAME", "Of a CSV file that is not Unicode, such as cp1252.")]


def tower_file(
    path: Path | None, columns: list[str] | None, crs: str | None, layer: str | None, encoding: str | None
) -> "TowerFile | None":
    from insulator_plugins.report.tower_files import TowerFile

    if path is None:
        if columns or crs or layer or encoding:
            raise InsulatorError("--tower-column, --tower-crs, --tower-layer and --tower-encoding need --towers.")
        return None
    headings = {}
    for column in columns or ():
        role, _, heading = column.partition("=")
        if not heading:
            raise InsulatorError(f"--tower-column {column}: give a role and a heading, as in name=STR_NO.")
        headings[role.strip().lower()] = heading
    return TowerFile(path, headings, crs, layer, encoding)
