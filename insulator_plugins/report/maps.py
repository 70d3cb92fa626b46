"""The map layers: any table as GeoJSON points, and repairs.kmz, with a pin and a picture for each repair."""

import json
from itertools import groupby
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from lxml import etree
from lxml.builder import ElementMaker
from markupsafe import Markup

from insulator_plugins.report.report import Report
from insulator_plugins.report.tables import Row
from insulator_plugins.terminal import printable

_KML = "http://www.opengis.net/kml/2.2"
_COLOURS = {  # As KML has them: alpha, blue, green, red.
    "unreviewed": "ffb1a59a",
    "confirmed": "ff1e2acf",
    "low": "ff0ad6ff",
    "medium": "ff00a5f0",
    "high": "ff1e2acf",
    "critical": "ff70128a",
}
_FIELDS = (
    *("tower", "asset_id", "line", "voltage", "class", "verdict", "severity", "note", "circuit", "phase", "action"),
    *("side", "disc", "discs", "counted_from", "position_of", "height", "height_above_ground", "residual"),
    *("time", "photo"),
)

kml = ElementMaker(namespace=_KML, nsmap={None: _KML})


def write_geojson(rows: list[Row], path: Path) -> None:
    layer = {"type": "FeatureCollection", "features": [_feature(row) for row in rows]}
    path.write_text(json.dumps(layer, ensure_ascii=False), encoding="utf-8", errors="backslashreplace")


def _feature(row: Row) -> Row:
    # Without the altitude, since GeoJSON's is above the ellipsoid and most cameras' is not.
    point = {"type": "Point", "coordinates": [row["longitude"], row["latitude"]]}
    return {"type": "Feature", "geometry": point if row["position_of"] else None, "properties": row}


def write_kmz(report: Report, repairs: list[Row], path: Path) -> None:
    """A repair without a position is listed, but has no pin."""
    pictures = {row["id"]: picture for row in repairs if (picture := report.folder.picture(row["crop"]))}
    styles = (kml.Style(kml.IconStyle(kml.color(colour)), id=name) for name, colour in _COLOURS.items())
    folders = (
        kml.Folder(kml.name(printable(tower)), *(_placemark(row, row["id"] in pictures) for row in own))
        for tower, own in groupby(repairs, lambda row: row["tower"])
    )
    document = kml.kml(kml.Document(kml.name(printable(report.manifest.title)), *styles, *folders))
    with ZipFile(path, "w") as archive:  # A bare ZipInfo has a fixed date, so the same repairs give the same bytes.
        archive.writestr(
            ZipInfo("doc.kml"), etree.tostring(document, encoding="UTF-8", xml_declaration=True), ZIP_DEFLATED
        )
        for id, picture in pictures.items():
            archive.writestr(ZipInfo(f"files/{id}.jpg"), picture.read_bytes())


def _placemark(row: Row, has_picture: bool) -> etree._Element:
    # A balloon is HTML, so users' text is escaped for that as well as for XML.
    facts = {name: " ".join(map(printable, str(row[name]).splitlines())) for name in _FIELDS if row[name]}
    lines = [Markup("<b>{}</b> {}").format(name.replace("_", " "), value) for name, value in facts.items()]
    if has_picture:
        lines.insert(0, Markup('<img src="files/{}.jpg" width="300">').format(row["id"]))
    placemark = kml.Placemark(
        kml.name(row["id"]),
        kml.description("<br>".join(lines)),
        kml.styleUrl(f"#{row['severity'] or row['verdict']}"),
        kml.ExtendedData(*(kml.Data(kml.value(value), name=name) for name, value in facts.items())),
    )
    if row["position_of"]:  # On the ground: a drone's altitude can be tens of metres off the map's terrain.
        placemark.append(kml.Point(kml.coordinates(f"{row['longitude']:.7f},{row['latitude']:.7f}")))
    return placemark
