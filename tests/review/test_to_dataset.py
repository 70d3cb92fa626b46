"""From reviewed reports to a dataset."""

import json

import numpy as np
import pytest
from inspection.flights import BLUE, RED, colour_model, exif, inspect, paint, save
from PIL import Image
from PIL.ExifTags import IFD, Base
from typer.testing import CliRunner

from insulator_plugins.cli import app
from insulator_plugins.datasets.prepare import Options
from insulator_plugins.errors import InsulatorError
from insulator_plugins.imaging.rectangles import Rect
from insulator_plugins.inference.multiscale import close_look_areas
from insulator_plugins.review.session import Session
from insulator_plugins.review.to_dataset import prepare_reports

STRING, DEFECT, SIZE = Rect(400, 300, 800, 380), Rect(560, 320, 620, 360), (1600, 900)


def fly(folder, photos, seed=0):
    """A report on photos that look different, each at its minute of latitude or in its folder, all checked."""
    rng = np.random.default_rng(seed)
    for name, minute in photos.items():
        picture = paint([(BLUE, STRING), (RED, DEFECT)], SIZE)
        ground = Image.fromarray(rng.integers(0, 160, (4, 12), np.uint8)).resize((1600, 500), Image.Resampling.NEAREST)
        picture.paste(ground, (0, 400))
        tags = exif(("N", 10, minute, 0)) if minute is not None else Image.Exif()
        if minute is not None:
            tags[IFD.Exif] = {Base.DateTimeOriginal: f"202{seed}:05:06 07:08:09"}
        save(folder / "card" / name, picture, exif=tags)
    inspect(folder / "card", colour_model(), folder / "report", close_look=False)
    session = Session(folder / "report")
    for name in photos:
        session.save({"act": "check", "photo": name, "checked": True}, session.revision)
    return session


def test_checked_photos_and_their_close_looks(tmp_path):
    session = fly(tmp_path, dict.fromkeys(["kept.jpg", "rejected.jpg", "reopened.jpg", "unchecked.jpg"]))
    ids = {finding.photo: finding.id for finding in session.report.defects}
    for act in (
        {"act": "judge", "ids": [ids["rejected.jpg"]], "verdict": "rejected"},
        {"act": "judge", "ids": [ids["reopened.jpg"]], "verdict": "unreviewed"},
        {"act": "check", "photo": "unchecked.jpg", "checked": False},
        {"act": "draw", "photo": "kept.jpg", "name": "nest", "box": [700, 310, 760, 370]},
    ):
        session.save(act, session.revision)
    prepared = prepare_reports([session.folder], tmp_path / "data", Options())
    assert prepared.names == ["insulator", "broken", "flashover", "nest"]  # The model's, with a box or not.
    by_photo = {samples[0].path.name: samples for samples in prepared.splits.values()}
    assert by_photo.keys() == {"kept.jpg", "rejected.jpg"}
    assert [[box.name for box in view.boxes] for view in by_photo["rejected.jpg"]] == [["insulator"]] * 2
    whole, close = by_photo["kept.jpg"]
    boxes = {box.name: box.edges for box in whole.boxes}
    assert [close.tile] == close_look_areas([Rect(*boxes["insulator"])], Rect(0, 0, *SIZE))
    assert next(box for box in close.boxes if box.name == "nest").x1 == 700 - close.tile.x1
    assert len(list((tmp_path / "data/labels").rglob("*.txt"))) == 4


@pytest.mark.parametrize("has_gps", [True, False])
def test_a_tower_stays_in_one_split_across_reports(tmp_path, has_gps):
    photos = {f"t{tower}/a.jpg": tower if has_gps else None for tower in range(4)}
    reports = [fly(tmp_path / str(year), photos, year).folder for year in (1, 2)]
    prepare_reports(reports, tmp_path / "data", Options(shares={"train": 1, "val": 1}))
    origins = json.loads((tmp_path / "data/report.json").read_bytes())["photos"]
    assert len(set(origins.values())) == 8
    assert len({(origin.split("/")[-2], file.split("/")[1]) for file, origin in origins.items()}) == 4


def test_a_photo_that_has_changed_is_never_given_the_old_boxes(tmp_path):
    session = fly(tmp_path, dict.fromkeys(["a.jpg", "b.jpg", "c.jpg"]))
    save(tmp_path / "card/a.jpg")
    with pytest.raises(InsulatorError, match=r"a\.jpg is not the photo that was inspected"):
        prepare_reports([session.folder], tmp_path / "data", Options())
    prepared = prepare_reports([session.folder] * 2, tmp_path / "data", Options(), skip_invalid=True)
    assert sorted(one.path.name for part in prepared.splits.values() for one in part) == ["b.jpg"] * 2 + ["c.jpg"] * 2


def test_a_report_with_nothing_checked(card, out, tmp_path):
    inspect(save(card / "a.jpg"), colour_model(), out)
    with pytest.raises(InsulatorError, match="No photo is marked as checked"):
        prepare_reports([out], tmp_path / "data", Options())


def test_several_reports_make_one_dataset(tmp_path):
    reports = [str(fly(tmp_path / str(year), {"a.jpg": year}, year).folder) for year in (1, 2)]
    result = CliRunner().invoke(app, ["prepare", *reports, str(tmp_path / "data"), "--rename", "broken=missing"])
    assert result.exit_code == 0, result.output
    assert "1 missing" in result.output
    origins = json.loads((tmp_path / "data/report.json").read_bytes())["photos"]
    assert set(origins.values()) == {"1/card/a.jpg", "2/card/a.jpg"}
