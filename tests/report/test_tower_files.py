"""Lists of towers, as utilities keep them."""

import json
import math
import struct
from zipfile import ZipFile

import numpy as np
import pytest
from inspection.flights import table
from pyogrio.raw import write
from report.reports import circled, make_report
from typer.testing import CliRunner

from insulator_plugins import TowerFile
from insulator_plugins.cli import app
from insulator_plugins.errors import InsulatorError
from insulator_plugins.imaging.earth import Place
from insulator_plugins.report.tower_files import read_towers

TOWERS = {"007": Place(48.5, -11.25), "塔 8": Place(-48.75, 11)}
KML = """<?xml version="1.0" encoding="UTF-8"?><kml xmlns="http://www.opengis.net/kml/2.2"><Document><name>x</name>
<Placemark><name>007</name><Point><coordinates> -11.25,48.5,0 </coordinates></Point></Placemark>
<Placemark><name>wire</name><LineString><coordinates>1,2 3,4</coordinates></LineString></Placemark>
<Folder><Placemark><ExtendedData><Data name="TOWER_NO"><value>塔 8</value></Data></ExtendedData>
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


def read(tmp_path, name, content, **options):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return {name: one.place for name, one in read_towers(TowerFile(tmp_path / name, **options)).towers.items()}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "name,latitude,longitude\n007,48.5,-11.25\n塔 8,-48.75,11\n007,48.5,11.25-"),
        (
            "a.CSV",
            "\ufeffLine 7;;\r\n\r\nID;Lon (°);LAT_DD;Tower\r\n1;-11,25;48,5;007\r\n;;;\r\n2;11;-48,75; 塔  8 \r\n",
        ),
        ("a.txt", "X\tY\tTower No.\n11°15'00\"W\t48°30′N\t007\nE 11\t−48.75\t塔 8"),  # noqa: RUF001
        ("a.txt", "name\tlat\tlon\n007\t48.5\t-11.25\n塔 8\t-48.75\t11".encode("utf-16")),
        ("a.csv", 'WKT,name\nPOINT (-11.25 48.5),007\n"LINESTRING (1 2,3 4)",wire\nPOINT Z (11 -48.75 9),塔 8'),
        ("a.kml", KML),
        ("a.geojson", GEOJSON),
    ],
)
def test_each_form_gives_the_same_towers(tmp_path, name, content):
    assert read(tmp_path, name, content) == TOWERS


def test_kmz(tmp_path):
    with ZipFile(tmp_path / "a.kmz", "w") as archive:
        archive.writestr("doc.kml", KML)
    assert read(tmp_path, "b.kmz", (tmp_path / "a.kmz").read_bytes()) == TOWERS


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "a,48.5,11", "no row with the headings"),
        ("a.csv", "name,lat,lon\n", "holds no tower"),
        ("a.csv", "name,lat,lon\na,48,5,11,2", "line 2 has more cells"),
        ("a.csv", "name,y,x\na,5370000,690000", "line 2 has the latitude '5370000'"),
        ("a.csv", "name,lat,lon\na,48.5E,11N", "latitude '48.5E'"),
        ("a.csv", "name,lat,lon\na,about 48,11", "latitude 'about 48'"),
        ("a.csv", "id,Kennung,lat,lon\n1,K7,48,11\n2,K9,49,11", "--tower-column name='Kennung'"),
        ("a.csv", "name,lat,lon\na,48,11\na,49,11", "line 3 gives 'a' a second position"),
        ("a.csv", "name,lat,lon\nSüd,48,11".encode("cp1252"), "CSV UTF-8"),
        ("a.kml", KML[:-9], "cannot be read"),
        ("a.kmz", KML, "cannot be read"),
        ("a.geojson", "[1]", "cannot be read"),
        ("a.geojson", layer(feature("Point", [690000, 5370000], name="a")), "--tower-crs"),
        ("a.xlsx", "", "cannot be read"),
        ("a.xls", "", "Export it"),
    ],
)
def test_a_file_in_doubt_is_refused_with_its_cause(tmp_path, name, content, cause):
    with pytest.raises(InsulatorError, match=cause):
        read(tmp_path, name, content)


@pytest.mark.parametrize(
    ("headings", "rows", "names", "note"),
    [
        ("ID,STR_NO", "1,41 2,42", ["41", "42"], "names from 'STR_NO'"),
        ("OBJECTID,FACILITYID", "7,41 8,42", ["41", "42"], "asset id from 'FACILITYID'"),
        ("No.,pylon_id", "1,901 2,902", ["901", "902"], "'pylon_id'"),
        ("id,site_code", "1,K7 2,K8", ["K7", "K8"], "'site_code'"),
        ("Опора", "41 42", ["41", "42"], "'Опора'"),
        ("Name,Structure", "North,41 North,42", ["41", "42"], "line from 'Name'"),
        ("line,tower", "L1,41 L2,41 L2,42", ["41 (L1)", "41 (L2)", "42"], "line from 'line'"),
        ("@id,structure,ref", "node/5,lattice,41 node/6,tube,", ["41", "node/6"], "'ref' or else '@id'"),
        ("name", "a  c", ["a", "Unnamed 2", "c"], "3 listed"),
        ("id,Height", "0,11 1,11", ["1", "2"], "numbered in the file's order"),
    ],
)
def test_which_column_names_the_towers(tmp_path, headings, rows, names, note):
    lines = (f"{cells},48,{number}" for number, cells in enumerate(rows.split(" ")))
    (path := tmp_path / "a.csv").write_text("\n".join([f"{headings},lat,lon", *lines]), "utf-8")
    towers, (said,) = read_towers(path)
    assert list(towers) == names
    assert note in said


def test_a_row_without_a_position_is_named_and_left_out(tmp_path):
    (path := tmp_path / "a.csv").write_text("name,lat,lon\n41,48,11\n42,,\n43,0,0\n44,n/a,11\n45,48")
    towers, notes = read_towers(path)
    assert list(towers) == ["41"]
    assert "line 3 (42), line 4 (43), line 5 (44), line 6 (45)" in notes[1]


UTM = (500_000, 5_316_300.225)  # 48 degrees north, on the middle meridian of zone 32.


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("name;east;north\nSüd;500000;5316300,225".encode(), {"crs": "EPSG:32632"}),
        ("name,lat,lon\nSüd,48,9".encode("cp1252"), {"encoding": "cp1252"}),
        ("name,Kennung,B,L\nx,Süd,48,9".encode(), {"columns": {"name": "kennung", "y": "B", "x": "L"}}),
    ],
)
def test_options_settle_what_a_file_leaves_open(tmp_path, content, options):
    with pytest.raises(InsulatorError, match=r"--tower-(crs|encoding|column)"):
        read(tmp_path, "a.csv", content)
    assert read(tmp_path, "a.csv", content, **options) == {"Süd": pytest.approx((48, 9), abs=1e-6)}


def write_points(path, name="041", layer="towers"):
    point = np.array([struct.pack("<BIdd", 1, 1, *UTM)], object)
    columns = [np.array([name], object), np.array([220])]
    write(path, point, columns, ["STR_NO", "KV"], layer=layer, geometry_type="Point", crs="EPSG:32632")


@pytest.mark.parametrize("name", ["a.shp", "a.gpkg", "a.geojson", "a.shp.zip"])
def test_a_projected_layer(tmp_path, name):
    write_points(tmp_path / name.removesuffix(".zip"))
    if name.endswith(".zip"):
        parts = list(tmp_path.iterdir())
        with ZipFile(tmp_path / name, "w") as archive:
            for part in parts:
                archive.write(part, part.name)
    towers, (note,) = read_towers(tmp_path / name)
    assert (towers["041"].place, towers["041"].voltage) == (pytest.approx((48, 9), abs=1e-6), "220 kV")
    assert "EPSG:32632" in note


def test_one_layer_of_several(tmp_path):
    write_points(path := tmp_path / "a.gpkg")
    write_points(path, "depot", layer="sites")
    assert list(read_towers(path).towers) == ["041", "depot"]
    assert list(read_towers(TowerFile(path, layer="towers")).towers) == ["041"]
    with pytest.raises(InsulatorError, match="'towers', 'sites'"):
        read_towers(TowerFile(path, layer="poles"))


def test_a_sheet_with_a_title_and_leading_zeros(tmp_path):
    columns = [np.array(["name", "007", "塔 8"], object), np.array(["lat", "48.5", "-48.75"], object)]
    columns.append(np.array(["lon", "-11.25", "11"], object))
    write(tmp_path / "a.xlsx", None, columns, ["Line 7", "of", "2025"], driver="XLSX")
    assert {name: one.place for name, one in read_towers(tmp_path / "a.xlsx").towers.items()} == TOWERS


def test_a_flight_route_is_no_list_of_towers(tmp_path):
    with ZipFile(tmp_path / "a.kmz", "w") as archive:
        archive.writestr("wpmz/template.kml", KML)
    with pytest.raises(InsulatorError, match="waypoints, not towers"):
        read_towers(tmp_path / "a.kmz")


def test_the_command_prints_the_columns_and_the_details_reach_every_output(out, tmp_path):
    make_report(out, circled())
    (path := tmp_path / "a.csv").write_text("Mast-Nr,B,L,line,kV,asset_id\n42,48.2,11.50008,L<1>,220,EQ-7")
    columns = ["--tower-column", "y=B", "--tower-column", "x=L"]
    said = CliRunner().invoke(app, ["review", str(out), "--no-serve", "--towers", str(path), *columns]).output
    assert "names from 'Mast-Nr', line from 'line', voltage from 'kV', asset id from 'asset_id'" in said
    details = {"tower": "42", "line": "L<1>", "voltage": "220 kV", "asset_id": "EQ-7"}
    for name in ("repairs", "towers", "defects", "strings", "photos"):
        assert table(out / f"{name}.csv")[0].items() >= details.items()
        assert json.loads((out / f"{name}.geojson").read_bytes())["features"][0]["properties"]["asset_id"] == "EQ-7"
    for page in (ZipFile(out / "repairs.kmz").read("doc.kml"), (out / "work_order.html").read_bytes()):
        assert all(text in page for text in (b"L&lt;1&gt;", b"220 kV", b"EQ-7"))


def test_the_same_towers_as_utilities_keep_them(shared_data):
    options = {"cp1252.csv": {"encoding": "cp1252"}, "gbk.csv": {"encoding": "gbk"}}
    options |= {name: {"crs": "EPSG:32639"} for name in ("utm.csv", "utm_xy.csv")}
    options["swapped.csv"] = {"columns": {"x": "y", "y": "x"}}
    folder = shared_data.parent / "cases/tower-lists"
    for path in folder.iterdir():
        if path.suffix not in (".cpg", ".dbf", ".prj", ".shx") and path.stem != "EXPECTED":
            name, tower = next(iter(read_towers(TowerFile(path, **options.get(path.name, {}))).towers.items()))
            assert "41" in name, path
            assert math.hypot(*tower.place.offset_to(Place(55.872725, 48.78379))) < 3, path
