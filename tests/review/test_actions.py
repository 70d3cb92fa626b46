"""What each act of a reviewer does to the report."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from inspection.flights import BLUE, STRING, colour_model, inspect, paint, save, table
from PIL import Image
from report.reports import BOX, circled, make_report, photo

from insulator_plugins.errors import InsulatorError
from insulator_plugins.inference.results import Detection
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
    with pytest.raises(InsulatorError, match="First move the photos to one tower"):
        review("merge", ids=review.ids("1") + review.ids("x"))
    review("assign", photos=["x.jpg"], tower=" tower 1")
    review("merge", ids=review.ids("1") + review.ids("x"))
    assert (before[0][0], "4", "broken", "from x") in review.rows("repairs", "id", "views", "class", "note")
    for revision in (4, 3, 2, 1):
        review("undo", revision=revision)
    assert review.rows("repairs", "id", "views") == before


SAID = {"severity": "critical", "note": "Two discs", "circuit": "North", "phase": "L2", "action": "Replace the string"}


def test_what_is_said_of_a_repair_stays_with_it_and_not_with_its_views(review):
    review("assign", photos=["x.jpg"], tower="Tower 1")
    review("judge", ids=review.ids("x"), verdict="confirmed", **SAID)
    repair = review.session.report.repair_of[review.ids("x")[0]].id
    review("merge", ids=review.ids("x") + review.ids("0"))
    review("judge", ids=review.ids("x"), verdict="rejected")
    review("split", ids=review.ids("1"))
    kept, parted, *_ = review.rows("repairs", "id", "views", "verdict", *SAID)
    assert kept == (repair, "3", "confirmed", *SAID.values())
    assert parted[1:] == ("1", "unreviewed", *[""] * 5)


def test_a_merge_keeps_all_that_was_said_and_leaves_no_twin(review):
    review("assign", photos=["x.jpg"], tower="Tower 1")
    review("judge", ids=review.ids("x"), severity="low", note="One", phase="L1")
    review("judge", ids=review.ids(*"0123"), **SAID)
    review("judge", ids=review.ids("3"), verdict="rejected")
    with pytest.raises(InsulatorError, match="different phases"):
        review("merge", ids=review.ids("x") + review.ids("0"))
    review("judge", ids=review.ids("x"), phase="")
    review("merge", ids=review.ids("x") + review.ids("0"))
    assert review.rows("repairs", "views", "severity", "note", "phase")[0] == ("4", "critical", "One\nTwo discs", "L2")
    assert len(review.session.report.repairs) == 3


def test_confirming_a_rejected_repair_leaves_out_the_views_that_were_rejected_singly(review):
    review("judge", ids=review.ids("0"), verdict="rejected")
    for verdict in ("rejected", "confirmed"):
        views = Session(review.out).report.repair_of[review.ids("1")[0]].views
        review("judge", ids=[view.id for view in views], verdict=verdict)
    assert review.rows("defects", "verdict")[:4] == [("rejected",), *[("confirmed",)] * 3]


def test_a_photo_moves_to_another_tower_and_its_view_leaves_the_repair(review):
    review("judge", ids=review.ids(*"0123"), verdict="confirmed", note="Here")
    moved = review("assign", photos=["0.jpg"], tower="T-042")
    rows = review.rows("repairs", "tower", "views", "note")
    assert {("Tower 1", "3", "Here"), ("T-042", "1", "")} < set(rows)
    assert ("T-042", "reviewer", "1", "cameras") in review.rows(
        "towers", "tower", "grouped_by", "photos", "position_of"
    )
    review("undo", revision=moved["saved"])
    review("assign", photos=[f"{number}.jpg" for number in range(4)], tower="T-042")
    assert ("T-042", "4", "Here") in review.rows("repairs", "tower", "views", "note")
    assert review.rows("towers", "tower") == [("No position",), ("T-042",)]


def test_a_photo_is_not_judged_by_rejecting_what_made_it_so(out):
    blurred = [Detection("insulator", 0.8, BOX.scaled(2), obstacle="blurred")]
    photos = [replace(photo("blurred.jpg", BOX), insulators=blurred), replace(photo("bare.jpg", BOX), insulators=[])]
    make_report(out, [*photos, photo("sharp.jpg", BOX), photo("lamp.jpg")])
    review = Review(out)
    lamp = [id for id, finding in review.session.report.findings.items() if finding.photo == "lamp.jpg"]
    review("judge", ids=review.ids("blurred", "bare", "sharp") + lamp, verdict="rejected")
    assert review.rows("towers", "status", "judged", "not_judged") == [("partly_judged", "1", "3")]
    assert "1 of 4 photos judged" in (out / "work_order.html").read_text("utf-8")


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
        ("judge", {"verdict": "confirmed", "crew": "2"}),
        ("judge", {"phase": "x" * 101}),
        ("judge", {}),
        ("merge", {}),
        ("assign", {"photos": ["x.jpg"], "tower": " "}),
        ("assign", {"photos": ["x.jpg"]}),
        ("check", {"photo": "x.jpg", "checked": "no"}),
        ("check", {"photo": "x.jpg", "checked": True, "note": "dropped"}),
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
    ids = {"ids": review.ids("x")} if act in ("judge", "merge", "split") else {}
    with pytest.raises(InsulatorError):
        review(act, **ids | fields)
    assert not (review.out / "review.jsonl").exists()


def test_a_review_of_version_1_goes_on(out):
    shutil.copytree(STORED / "report_2", out)
    review = Review(out)
    repair = review.session.report.repairs["R-EMJ6BFRJ"]
    review("judge", ids=[repair.views[0].id], verdict="rejected")
    review("judge", ids=[repair.views[1].id], phase="L1")
    said = (repair.id, "1", "confirmed", "critical", "Bring two discs\n塔 =1+1", "L1")
    assert said in review.rows("repairs", "id", "views", "verdict", "severity", "note", "phase")
    assert (out / "review.jsonl").read_bytes().startswith((STORED / "report_2/review.jsonl").read_bytes())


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
