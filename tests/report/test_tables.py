"""The report's tables and map layer."""

import codecs
import json
import os
import re
import sys
from dataclasses import replace

import pyogrio
import pytest
from inspection.flights import BLUE, DEFECT, GREEN, RED, STRING, colour_model, exif, inspect, paint, save, table
from report.reports import make_report, photo

from insulator_plugins.errors import InsulatorError
from insulator_plugins.imaging.rectangles import Rect
from insulator_plugins.inference.results import Detection, insulator_classes

TIME = "2024-05-06T07:08:09"


def test_a_defect_has_its_box_insulator_and_camera(card, out):
    save(card / "a.png", paint([(BLUE, STRING), (RED, DEFECT), (GREEN, (10, 120, 40, 150))]), exif=exif())
    save(card / "b.jpg", paint([(BLUE, STRING)]))
    inspect(card, colour_model(), out)
    broken, flashover = table(out / "defects.csv")
    assert (out / broken.pop("crop")).is_file()
    assert re.fullmatch("D-[A-Z2-7]{8}", broken.pop("id"))
    assert broken.pop("repair") == table(out / "repairs.csv")[0]["id"]
    assert broken == {
        "photo": "a.png",
        "class": "broken",
        "confidence": "0.9",
        **dict(zip(("x1", "y1", "x2", "y2"), map(str, DEFECT), strict=True)),
        "insulator": "1",
        "latitude": "10.5",
        "longitude": "20.26",
        "altitude": "120.5",
        "time": TIME,
        "position_of": "camera",
        "tower": "Tower 1",
        "verdict": "unreviewed",
        "severity": "",
        **dict.fromkeys(("note", "disc", "discs", "counted_from", "line", "voltage", "asset_id"), ""),
    }
    assert (flashover["class"], flashover["insulator"]) == ("flashover", "")
    assert [
        (row["photo"], row["status"], row["defects"], row["insulators"], row["latitude"])
        for row in table(out / "photos.csv")
    ] == [("a.png", "defects", "2", "1", "10.5"), ("b.jpg", "none_found", "0", "1", "")]


def test_counts_of_discs_are_stored_and_reach_the_tables(out):
    counted = Detection("insulator", 0.8, Rect(0, 0, 900, 90), axis=(860, 45, 40, 45), discs=12, counted_from="tower")
    hidden = Detection("insulator", 0.7, Rect(0, 200, 900, 290), obstacle="not_read")
    gap = Detection("broken", 0.9, Rect(600, 0, 690, 90), insulator=1, disc=4)
    result = replace(photo("a.jpg", gap), insulators=[counted, hidden])
    assert make_report(out, [result]).results() == [result]
    (row,) = table(out / "defects.csv")
    assert (row["disc"], row["discs"], row["counted_from"]) == ("4", "12", "tower")
    strings = [(row["insulator"], row["discs"], row["obstacle"], row["defects"]) for row in table(out / "strings.csv")]
    assert strings == [("1", "12", "", "1"), ("2", "", "not_read", "0")]
    assert table(out / "photos.csv")[0]["strings_not_judged"] == "1"


def test_a_position_that_cannot_be_read_is_said_so(card, out):
    inspect(save(card / "a.jpg", exif=exif(("", 10, 30, 0))), colour_model(), out)
    (row,) = table(out / "photos.csv")
    assert (row["latitude"], row["time"]) == ("", TIME)
    assert "hemisphere" in row["position_problem"]


def test_a_real_drone_photo(shared_data, out):
    (result,) = inspect(shared_data / "flight/images/DJI_0062.JPG", colour_model(), out, close_look=False)
    assert (result.width, result.height, result.camera.latitude) == (4000, 2250, 55.8726222)


def test_gdal_opens_the_map_layer(card, out):
    save(card / "塔.jpg", exif=exif(longitude=("W", 20, 15, 36)))
    save(card / "no gps.jpg")
    inspect(card, colour_model(), out)
    layer, _, geometries, columns = pyogrio.raw.read(out / "defects.geojson")
    fields = dict(zip(layer["fields"], columns, strict=True))
    assert (layer["crs"], layer["geometry_type"]) == ("EPSG:4326", "Point")
    assert list(fields["photo"]) == ["no gps.jpg", "塔.jpg"]
    assert list(fields["position_of"]) == [None, "camera"]
    assert geometries[0] is None
    assert pyogrio.read_info(out / "defects.geojson", force_total_bounds=True)["total_bounds"][:2] == (
        -20.26,
        10.5,
    )


def test_a_flight_without_defects_has_empty_tables(card, out):
    inspect(save(card / "a.jpg", paint([])), colour_model(), out)
    assert (out / "defects.csv").read_text("utf-8-sig").startswith("photo,class,confidence")
    assert table(out / "defects.csv") == []
    assert pyogrio.read_info(out / "defects.geojson")["features"] == 0


def test_names_stay_text_in_a_spreadsheet(card, out):
    names = {
        "=1+1.jpg": "'=1+1.jpg",
        " @a.jpg": "' @a.jpg",
        "a;-1.jpg": "a;'-1.jpg",
        "塔,1-2.jpg": "塔,1-2.jpg",
    }
    for name in names:
        save(card / name, exif=exif(("S", 10, 30, 0)))
    inspect(card, colour_model(("绝缘子", "+破损")), out)
    for file in (out / "defects.csv", out / "photos.csv"):
        assert file.read_bytes().startswith(codecs.BOM_UTF8)
        assert {(row["photo"], row["latitude"]) for row in table(file)} == {(n, "-10.5") for n in names.values()}
    assert {row["class"] for row in table(out / "defects.csv")} == {"'+破损"}
    features = json.loads((out / "defects.geojson").read_bytes())["features"]
    assert {feature["properties"]["photo"] for feature in features} == set(names)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_name_that_is_not_text_is_spelled_out(card, out):
    folder = card / os.fsdecode(b"\xff")
    save(folder / os.fsdecode(b"\xcb\xfe.jpg"))
    inspect(folder, colour_model(), out)
    assert table(out / "photos.csv")[0]["photo"] == r"\xcb\xfe.jpg"


@pytest.mark.parametrize(
    ("classes", "wanted", "defects", "insulators"),
    [
        (["Insulator", "broken", "nest"], [], ["broken", "nest"], ["Insulator"]),
        (["Insulator", "broken", "nest"], ["BROKEN"], ["broken"], ["Insulator"]),
        (["glass", "porcelain", "broken"], ["broken"], ["broken"], ["glass", "porcelain"]),
        (["1"], [], ["1"], []),
    ],
)
def test_which_classes_are_defects(classes, wanted, defects, insulators):
    model = colour_model(classes)
    assert model.defect_classes(wanted) == defects
    assert insulator_classes(classes, defects) == insulators


@pytest.mark.parametrize(("wanted", "message"), [([], "Name one with --defect"), (["x"], "no class 'x'")])
def test_a_search_that_could_find_no_defect_is_refused(card, out, wanted, message):
    with pytest.raises(InsulatorError, match=message):
        inspect(save(card / "a.jpg"), colour_model(["insulator"]), out, defect_classes=wanted)
    assert not out.exists()
