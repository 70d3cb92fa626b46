"""The files that leave with a report."""

from pathlib import Path
from zipfile import ZipFile

import pyogrio
import pytest
from inspection.flights import table
from lxml import etree, html
from report.reports import BOX, PICTURE, circled, make_report, photo
from report.simulated import TOWER

from insulator_plugins.inference.results import Detection
from insulator_plugins.report.export import export_report


@pytest.mark.parametrize(
    ("name", "features"), [("repairs.geojson", 2), ("towers.geojson", 2), ("photos.geojson", 5), ("repairs.kmz", 1)]
)
def test_gdal_opens_each_layer(out, name, features):
    make_report(out, [*circled(), photo("no gps.jpg", BOX)])
    info = pyogrio.read_info(out / name, layer=0, force_total_bounds=True, force_feature_count=True)
    assert info["features"] == features
    assert info["total_bounds"][:2] == pytest.approx(TOWER[::-1], abs=3e-4)


def test_the_kmz_has_pictures_and_keeps_names_as_text(out):
    make_report(out, circled(prefix="<u>\x01]]>"))
    with ZipFile(out / "repairs.kmz") as archive:
        balloon = html.fromstring(etree.fromstring(archive.read("doc.kml")).findtext(".//{*}description"))
        assert archive.read(balloon.find("img").get("src")) == (out / PICTURE).read_bytes()
    assert r"<u>\x01]]>" in balloon.text_content()


def test_the_kmz_takes_no_file_from_outside_the_report(out, tmp_path):
    (tmp_path / "private.jpg").write_text("private")
    make_report(out, [photo("a.jpg", Detection("broken", 0.9, BOX, crop="pictures/../../private.jpg"))])
    with ZipFile(out / "repairs.kmz") as archive:
        assert archive.namelist() == ["doc.kml"]


def test_a_table_that_was_edited_is_kept_and_named(out):
    report = make_report(out, circled())
    edited = (out / "defects.csv").read_bytes() + b"call the depot\r\n"
    (out / "defects.csv").write_bytes(edited)
    (warning,) = export_report(report).warnings
    (kept,) = (out / "kept").iterdir()
    assert kept.read_bytes() == edited
    assert str(kept) in warning
    make_report(out, circled(views=4) + circled(prefix="more"))
    assert list((out / "kept").iterdir()) == [kept]


def test_a_table_that_is_open_in_excel_stops_nothing_else(out, monkeypatch):
    report = make_report(out, [photo("a.jpg", BOX)])
    report.save_result(photo("b.jpg", BOX))
    replace = Path.replace

    def replace_as_on_windows(draft, target):
        if Path(target).name == "repairs.csv":
            raise PermissionError(13, "Access is denied")
        return replace(draft, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", replace_as_on_windows)
        (warning,) = export_report(report).unwritten
    assert "repairs.csv is out of date" in warning
    assert "b.jpg" in (out / "index.html").read_text("utf-8")
    assert (len(table(out / "repairs.csv")), len(table(out / "defects.csv"))) == (1, 2)
    assert export_report(report)[1:] == ([], [])
    assert len(table(out / "repairs.csv")) == 2
