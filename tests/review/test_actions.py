"""What each act of a reviewer does to the report."""

import shutil
from pathlib import Path

import pytest
from inspection.flights import BLUE, STRING, colour_model, inspect, paint, save, table
from PIL import Image
from report.reports import BOX, circled, make_report, photo

from insulator_plugins.errors import InsulatorError
from insulator_plugins.report.export import export_report
from insulator_plugins.report.flight import link_photos, open_original
from insulator_plugins.report.store import ReportFolder
from insulator_plugins.review.session import Session

STORED = Path(__file__).parents[1] / "stored"


class Review:
    def __init__(self, out):
        self.out, self.session = out, Session(out)

    def __call__(self, act, **fields):
        return self.session.save({"act": act, **fields}, self.session.revision)

    def ids(self, *photos):
        return [finding.id for finding in self.session.report.defects if finding.photo.removesuffix(".jpg") in photos]

    def rows(self, name, *columns):
        export_report(ReportFolder(self.out))
        return [tuple(row[column] for column in columns) for row in table(self.out / f"{name}.csv")]


@pytest.fixture
def review(out):
    """Four views of one defect, and two photos without a pose."""
    make_report(out, [*circled(), photo("x.jpg", BOX), photo("y.jpg", BOX, BOX.scaled(0.5))])
    return Review(out)


def test_verdicts_reach_the_tables_and_the_work_order(review):
    (repair,), (rejected,) = review.rows("repairs", "id")[0], review.ids("x")
    review("judge", ids=review.ids(*"0123"), verdict="confirmed", severity="high", note="=1+1 <u>塔</u>\nsoon")
    review("judge", ids=[rejected, *review.ids("0")], verdict="rejected")
    first, *others = review.rows("repairs", "id", "verdict", "severity", "note", "views")
    assert first == (repair, "confirmed", "high", "'=1+1 <u>塔</u>\nsoon", "3")
    assert [row[1] for row in others] == ["unreviewed"] * 2
    assert (rejected, "rejected", "") in review.rows("defects", "id", "verdict", "repair")
    order = (review.out / "work_order.html").read_text("utf-8")
    assert "&lt;u&gt;塔" in order
    assert "x.jpg" not in order


def test_split_merge_and_undo(review):
    before = review.rows("repairs", "id", "views")
    review("split", ids=review.ids("0"))
    assert sorted(review.rows("repairs", "views", "position_of"))[-2:] == [("1", "camera"), ("3", "defect")]
    review("judge", ids=review.ids("x"), note="from x", name="flashover")
    review("merge", ids=review.ids("1") + review.ids("x"))
    assert (before[0][0], "4", "broken", "from x") in review.rows("repairs", "id", "views", "class", "note")
    for revision in (3, 2, 1):
        review("undo", revision=revision)
    assert review.rows("repairs", "id", "views") == before


def test_two_boxes_of_one_photo_are_never_one_repair(review):
    first, second = review.ids("y")
    review("merge", ids=[*review.ids("x"), first])
    with pytest.raises(InsulatorError, match=r"y\.jpg shows these as two defects"):
        review("merge", ids=[*review.ids("x"), second])


def test_a_view_of_another_class_leaves_its_repair(review):
    review("judge", ids=review.ids("0"), name=" FLASHOVER")
    review("judge", ids=review.ids("1"), name="insulator")
    review("judge", ids=review.ids("x"), name="nest")
    assert {("flashover", "1"), ("broken", "2"), ("nest", "1")} < set(review.rows("repairs", "class", "views"))


def test_a_new_view_does_not_slip_into_a_judged_repair(out):
    results = circled(views=5)
    make_report(out, results[:4])
    review = Review(out)
    review("judge", ids=review.ids(*"0123"), verdict="rejected")
    make_report(out, results)
    assert review.rows("repairs", "verdict", "photo") == [("unreviewed", "4.jpg")]


def test_checking_a_photo_confirms_its_findings_and_judges_it(out):
    make_report(out, [photo("y.jpg", BOX, BOX.scaled(0.5)), photo("z.jpg", status="no_insulator")])
    review = Review(out)
    review("judge", ids=review.ids("y")[:1], verdict="rejected")
    for name in ("y.jpg", "z.jpg"):
        review("check", photo=name, checked=True)
    assert review.rows("defects", "verdict") == [("rejected",), ("confirmed",)]
    assert review.rows("towers", "judged", "checked") == [("2", "2")]
    review("check", photo="z.jpg", checked=False)
    assert review.rows("photos", "checked") == [("yes",), ("no",)]


@pytest.mark.parametrize("has_original", [True, False])
def test_a_drawn_box_gets_a_crop_and_outlives_a_new_run(card, out, has_original):
    save(card / "a.jpg", paint([(BLUE, STRING)]))
    inspect(card, colour_model(), out)
    if not has_original:
        card.rename(card.with_name("away"))
    review = Review(out)
    (id,) = review("draw", photo="a.jpg", name="broken", box=[30, 50, 60, 80])["touched"]
    review("move", id=id, box=[100, 50, 400, 90])
    inspect(card if has_original else card.with_name("away"), colour_model(), out)
    (row,) = table(out / "defects.csv")
    assert [row[key] for key in ("id", "x1", "x2", "verdict", "confidence")] == [id, "100", "320", "confirmed", ""]
    red, green, blue = Image.open(out / row["crop"]).getpixel((200, 50))
    assert min(red, green) > blue  # The yellow outline.


def test_a_class_that_the_run_left_out_is_a_defect_when_drawn(card, out):
    inspect(save(card / "a.jpg", paint([])), colour_model(), out, defect_classes=["broken"])
    review = Review(out)
    for name in ("flashover", "insulator"):
        review("draw", photo="a.jpg", name=name, box=[30, 50, 60, 80])
    assert review.rows("repairs", "class") == [("flashover",)]


@pytest.mark.parametrize(
    ("act", "fields"),
    [
        ("judge", {"ids": ["D-NONE"]}),
        ("judge", {"verdict": "maybe"}),
        ("judge", {"severity": 3}),
        ("judge", {"note": "x" * 5001}),
        ("judge", {"name": " "}),
        ("draw", {"photo": "x.jpg", "name": "broken", "box": [5000, 0, 6000, 9]}),
        ("draw", {"photo": "x.jpg", "name": "broken", "box": [0, 0, 9.5, None]}),
        ("check", {"photo": "none.jpg", "checked": True}),
        ("split", {}),
        ("undo", {"revision": 1}),
        ("erase", {}),
    ],
)
def test_a_bad_act_changes_nothing(review, act, fields):
    with pytest.raises(InsulatorError):
        review(act, **{"ids": review.ids("x")} | fields)
    assert not (review.out / "review.jsonl").exists()


def test_a_version_1_report(out):
    shutil.copytree(STORED / "report_1", out)
    old_table, review = (out / "defects.csv").read_bytes(), Review(out)
    review("judge", ids=review.ids("tower 1/a"), verdict="rejected")
    assert review.rows("repairs", "photo") == [("tower 1/b.jpg",)] * 6
    assert review.rows("photos", "status")[:2] == [("unreadable",), ("no_insulator",)]
    assert old_table in [file.read_bytes() for file in (out / "kept").iterdir()]
    report = ReportFolder(out)
    assert open_original(report, report.results()[-1]) is None
    with pytest.raises(InsulatorError, match="none of this report's photos"):
        link_photos(report, STORED / "dataset_1")
    link_photos(report, STORED / "report_1_photos")
    assert open_original(report, report.results()[-1]).size == (480, 270)
