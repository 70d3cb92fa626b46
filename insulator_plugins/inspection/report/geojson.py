"""Rows as a layer of points, for map programs."""

import json
from pathlib import Path

from insulator_plugins.inspection.report.rows import Row


def write_geojson(rows: list[Row], path: Path) -> None:
    layer = {"type": "FeatureCollection", "features": [_feature(row) for row in rows]}
    path.write_text(json.dumps(layer, ensure_ascii=False), encoding="utf-8", errors="backslashreplace")


def _feature(row: Row) -> Row:
    # Without the altitude, since GeoJSON's is above the ellipsoid and most cameras' is not.
    point = {"type": "Point", "coordinates": [row["longitude"], row["latitude"]]}
    return {"type": "Feature", "geometry": point if row["position_of"] else None, "properties": row}
