"""`--towers` files, and grouping photos into towers."""

import json
from zipfile import ZipFile

import pytest
from inspection.flights import table
from report.reports import BOX, make_report, photo

from insulator_plugins.errors import InsulatorError
from insulator_plugins.imaging.camera import Camera
from insulator_plugins.imaging.earth import Place
from insulator_plugins.report.export import export_report
from insulator_plugins.report.tower_files import read_towers
from insulator_plugins.report.towers import group_photos

TOWERS = {"007": Place(48.5, -11.25), "塔 8": Place(-48.75, 11)}
KML = """<?xml version="1.0" encoding="UTF-8"?><kml xmlns="http://www.opengis.net/kml/2.2"><Document><name>x</name>
<Placemark><name>007</name><Point><coordinates> -11.25,48.5,0 </coordinates></Point></Placemark>
<Placemark><name>wire</name><LineString><coordinates>1,2 3,4</coordinates></LineString></Placemark>
<Folder><Placemark><ExtendedData><SchemaData><SimpleData name="TOWER_NO">塔 8</SimpleData></SchemaData></ExtendedData>
<MultiGeometry><Point><coordinates>11, -48.75</coordinates></Point></MultiGeometry></Placemark>
</Folder></Document></kml>"""


def feature(kind, coordinates, **properties):
    return {"type": "Feature", "geometry": {"type": kind, "coordinates": coordinates}, "properties": properties}


def layer(*features, **more):
    return json.dumps({"type": "FeatureCollection", "features": features, **more})


GEOJSON = layer(
    feature("Point", [-11.25, 48.5, 300], id=1, Name="007"),
    feature("LineString", [[1, 2], [3, 4]], name="wire"),
    feature("MultiPoint", [[11, -48.75]], tower_id="塔 8"),
)


def read(tmp_path, name, content):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_towers(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "name,latitude,longitude\n007,48.5,-11.25\n塔 8,-48.75,11\n007,48.5,11.25-"),
        (
            "a.CSV",
            "\ufeffLine 7;;\r\n\r\nID;Lon (°);LAT_DD;Tower\r\n1;-11,25;48,5;007\r\n;;;\r\n2;11;-48,75; 塔  8 \r\n",
        ),
        ("a.txt", "X\tY\tTower No.\n11°15'00\"W\t48°30′N\t007\nE 11\t−48.75\t塔 8"),  # noqa: RUF001
        ("a.kml", KML),
        ("a.geojson", GEOJSON),
    ],
)
def test_each_form_gives_the_same_towers(tmp_path, name, content):
    assert read(tmp_path, name, content) == TOWERS


def test_kmz(tmp_path):
    with ZipFile(tmp_path / "a.kmz", "w") as archive:
        archive.writestr("doc.kml", KML)
    assert read_towers(tmp_path / "a.kmz") == TOWERS


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "a,48.5,11", "no row with the headings"),
        ("a.csv", "name,lat,lon\n", "holds no tower"),
        ("a.csv", "name,lat,lon\na,48,5,11,2", "line 2 has more cells"),
        ("a.csv", "name,y,x\na,5370000,690000", "line 2 has the latitude '5370000'"),
        ("a.csv", "name,lat,lon\na,48.5E,11N", "latitude '48.5E'"),
        ("a.csv", "name,lat,lon\na,nan,11", "latitude 'nan'"),
        ("a.csv", "name,lat,lon\na,48", "longitude ''"),
        ("a.csv", "name,lat,lon\n,48,11", "line 2 has no name"),
        ("a.csv", "name,lat,lon\na,48,11\na,49,11", "line 3 gives 'a' a second position"),
        ("a.csv", "name,lat,lon\nSüd,48,11".encode("cp1252"), "CSV UTF-8"),
        ("a.kml", KML[:-9], "cannot be read"),
        ("a.kmz", KML, "cannot be read"),
        ("a.geojson", "[1]", "not a GeoJSON"),
        ("a.geojson", layer(feature("Point", [1, 2], name="a"), crs={"name": "EPSG:3857"}), "EPSG:4326"),
        ("a.xlsx", "", "Export it"),
    ],
)
def test_a_file_in_doubt_is_refused_with_its_cause(tmp_path, name, content, cause):
    with pytest.raises(InsulatorError, match=cause):
        read(tmp_path, name, content)


def grouped(positions, listed=None, origin=Place(48, 179.999)):  # noqa: B008
    cameras = {
        name: Camera(*origin.moved(east, 0)) if east is not None else Camera() for name, east in positions.items()
    }
    listed = {name: origin.moved(east, 0) for name, east in (listed or {}).items()}
    return {tower.name: tower.photos for tower in group_photos(cameras, listed)}


def test_by_list_then_gps_then_folder():
    photos = {"a": 10, "b": 40, "c": 2000, "d": 2020, "t3/e": None, "x/y/f": None, "g": None}
    assert grouped(photos, {"T1": 0, "T2": 60, "T3": 500, "T4": 900}) == {
        **{"T1": ["a"], "T2": ["b"], "T3": ["t3/e"], "T4": []},
        **{"Unlisted 1": ["c", "d"], "x/y": ["x/y/f"], "No position": ["g"]},
    }


def test_clusters_follow_gaps_and_do_not_chain_along_a_line():
    assert grouped({"a": 60, "b": 85, "c": 140, "Tower 1/d": None}) == {
        "Tower 1": ["a", "b"],
        "Tower 2": ["c"],
        "Tower 1 (other)": ["Tower 1/d"],
    }
    corridor = grouped({east: east for east in range(0, 30_000, 10)})
    assert max(max(photos) - min(photos) for photos in corridor.values()) <= 125


def test_towers_csv_says_what_was_judged_and_the_list_is_kept(out, tmp_path):
    (towers := tmp_path / "towers.csv").write_text("name,lat,lon\n" + "".join(f"T{n},{n},8\n" for n in range(1, 6)))
    statuses = {1: ["defects", "blurred"], 2: ["none_found"], 3: ["none_found", "too_dark"], 4: ["no_insulator"]}
    results = [
        photo(f"{n}{status}.jpg", *[BOX] * (status == "defects"), camera=Camera(n, 8.0001), status=status)
        for n, own in statuses.items()
        for status in own
    ]
    make_report(out, results, towers)
    report = make_report(out, results)
    assert [(row["tower"], row["status"], row["judged"], row["not_judged"]) for row in table(out / "towers.csv")] == [
        ("T1", "repairs", "1", "1"),
        ("T2", "none_found", "1", "0"),
        ("T3", "partly_judged", "1", "1"),
        ("T4", "not_judged", "0", "1"),
        ("T5", "no_photos", "0", "0"),
    ]
    towers.write_text("name,lat,lon\nT1,8,1")
    (warning,) = export_report(report, read_towers(towers)).warnings
    assert "within 300 m of 6 photos" in warning
