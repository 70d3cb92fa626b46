"""What a lineman reads on the work order."""

import re
from dataclasses import replace

from inspection.flights import table
from lxml import html
from report.reports import BOX, circled, make_report, photo
from review.reviewing import Window, serving

from insulator_plugins.imaging.rectangles import Rect
from insulator_plugins.inference.results import Detection


def counted(result, discs, counted_from="left"):
    """Its first two defects lie on one string of 12 discs, and a third on another."""
    boxes = [defect.box for defect in result.defects]
    around = [(boxes[0] | boxes[:2][-1]).grown(200), *boxes[2:]]
    strings = [Detection("insulator", 0.9, box, axis=tuple(box), discs=12, counted_from=counted_from) for box in around]
    defects = [
        replace(one, insulator=1 + n // 2, disc=disc)
        for n, (one, disc) in enumerate(zip(result.defects, discs, strict=True))
    ]
    return replace(result, insulators=strings, defects=defects)


def order(out):
    return html.fromstring((out / "work_order.html").read_text("utf-8"))


def words(element):
    return " ".join(" ".join(element.itertext()).split())


def test_a_repair_says_where_to_climb(out, tmp_path):
    (towers := tmp_path / "towers.csv").write_text("name,lat,lon,asset_id\n42,48.19995,11.5,EQ-7")
    results = [counted(one, [4], "tower") for one in circled()]
    make_report(
        out,
        [replace(one, camera=replace(one.camera, above_takeoff=one.camera.altitude - 107)) for one in results],
        towers,
    )
    said = words(order(out).find(".//article"))
    for fact in (
        "String 1, disc 4 of 12: broken",
        "42 · EQ-7",
        "from the tower's end, marked 1 (disc 9 from the other end)",
        "North , 6 m",
        "23 m above",
    ):
        assert fact in said
    assert re.search(r"Seen from the [a-z-]+: \d+ m off", said)
    assert "Searched for: broken, flashover." in words(order(out).body)
    assert not re.search(r"confidence|0\.9\b", words(order(out).body), re.IGNORECASE)


def test_the_disc_is_the_one_that_most_views_count(out):
    first, *others = circled()
    miscounted = counted(first, [4])
    miscounted = replace(miscounted, insulators=[replace(miscounted.insulators[0], discs=11)])
    make_report(out, [miscounted, *(counted(one, [disc]) for one, disc in zip(others, (9, 4, 9), strict=True))])
    (row,) = table(out / "repairs.csv")
    assert (row["views"], row["photo"], row["disc"], row["discs"]) == ("4", "1.jpg", "9", "12")


def test_defects_on_one_string_stand_together(out):
    results = [counted(one, [2, 5, 3]) for one in circled([(0, 0, 130), (0, 0, 130.5), (2, 0, 131)])]
    confidences = (0.9, 0.5, 0.7)  # The other string's defect ranks between the two.
    for result in results:
        result.defects[:] = [replace(one, confidence=own) for one, own in zip(result.defects, confidences, strict=True)]
    make_report(out, results)
    rows = [(row["string"], row["on_string"], row["disc"]) for row in table(out / "repairs.csv")]
    assert rows == [("1", "2", "2"), ("1", "2", "5"), ("2", "1", "3")]
    assert ["2 defects" in words(article) for article in order(out).iter("article")] == [True, True, False]


def test_the_marks_hide_nothing(out):
    string = Detection("insulator", 0.9, Rect(400, 800, 2600, 1100), axis=(450, 950, 2550, 950), discs=12)
    defect = Detection("broken", 0.9, BOX, insulator=1, disc=4)
    make_report(out, [replace(photo("a.jpg", defect), insulators=[replace(string, counted_from="left")])])
    picture = order(out).find_class("string")[0]
    left, top, width, height = map(int, picture.get("viewbox").split())
    assert string.box.share_inside(Rect(left, top, left + width, top + height)) == 1
    for kind, x in (("arrow", 1200), ("first", 450)):
        (line,) = picture.find_class(kind)
        assert float(line.get("x2")) == x
        assert top < float(line.get("y1")) < float(line.get("y2")) < string.box.y1


def test_unreviewed_findings_have_a_list_of_their_own(out):
    make_report(out, [photo("a.jpg", BOX), photo("b.jpg", BOX)])
    first, second = table(out / "defects.csv")
    with serving(out) as address:
        said = {"action": "Replace <it>", "circuit": "2", "phase": "B"}
        assert Window(address).act("judge", ids=[second["id"]], verdict="confirmed", **said)["status"] == 200
    repairs, unreviewed = order(out).find_class("tower")
    assert [part.find(".//article").get("data-repair") for part in (repairs, unreviewed)] == [
        second["repair"],
        first["repair"],
    ]
    assert all(fact in words(repairs) for fact in ("Action Replace <it>", "Circuit 2", "Phase B", "Done by"))
    assert "Unreviewed findings" in words(unreviewed)
    assert "Done by" not in words(unreviewed)
