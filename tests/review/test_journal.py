"""review.jsonl, when people and other programs edit it."""

import json

import pytest
from report.reports import BOX, make_report, photo

from insulator_plugins.errors import InsulatorError
from insulator_plugins.review.session import Session


@pytest.fixture
def session(out):
    """Three boxes have been drawn, each in a line."""
    make_report(out, [photo("a.jpg")])
    session = Session(out)
    for left in (100, 200, 300):
        draw(session, left)
    return session


@pytest.fixture
def journal(session):
    return session.folder / "review.jsonl"


def draw(session, left):
    return session.save({"act": "draw", "photo": "a.jpg", "name": "broken", "box": [left, *BOX[1:]]}, session.revision)


def drawn(out):
    return [finding.box.x1 for finding in Session(out).report.defects]


EDITS = {
    "last line deleted": (lambda lines: lines[:2], [100, 200]),
    "first line deleted": (lambda lines: lines[1:], [200, 300]),
    "cut inside a line": (lambda lines: [lines[0], lines[1][:50]], [100]),
    "emptied": (lambda lines: [], []),
    "same length": (lambda lines: [line.replace(b"[200,", b"[250,") for line in lines], [100, 250, 300]),
    "by Notepad": (lambda lines: [b"\xef\xbb\xbf", b"\r\n".join(map(bytes.strip, lines))], [100, 200, 300]),
    "padded with zeros": (lambda lines: [lines[0], lines[1][:50], bytes(99), b"\n", lines[2]], [100, 300]),
}


@pytest.mark.parametrize(("edit", "left"), EDITS.values(), ids=EDITS)
def test_a_review_goes_on_from_an_edit_and_keeps_what_it_removed(session, journal, edit, left):
    before, history, edition = journal.read_bytes(), session.history, session.edition
    journal.write_bytes(b"".join(edit(before.splitlines(keepends=True))))
    draw(session, 400)
    assert drawn(session.folder) == [*left, 400]
    assert [copy.read_bytes() for copy in session.folder.glob("kept/review-*")] == [before]
    assert session.edition != edition
    with pytest.raises(InsulatorError, match="changed by another program"):
        session.save({"act": "undo", "revision": 1}, 3, history)


def test_a_verdict_is_read_in_any_letter_case(session, journal):
    journal.write_bytes(journal.read_bytes().replace(b'"confirmed"', b'"Rejected"', 1))
    assert [repair.verdict for repair in Session(session.folder).report.repairs.values()].count("rejected") == 1


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("{", "{{", "damaged at line 2"),
        ('"version": 2', '"version": 3', "newer release"),
        ('"confirmed"', '"no"', "line 2 .verdict is 'no', and must be one of unreviewed, confirmed, rejected"),
        ('"severity": null', '"severity": "urgent"', "severity is 'urgent'"),
        ('"note": ""', '"note": 5', "note is 5"),
        ('"verdict"', '"verdikt"', "'verdikt' is unknown"),
        ('"marks"', '"mark"', "'mark' is unknown"),
        ("[100,", '["100",', "four whole numbers"),
        ('"marks"', '"checked": {"a.jpg": "false"}, "marks"', "checked with true"),
        ('"marks"', '"repairs": {"R": {"confirmed": "no"}}, "marks"', "true or false"),
    ],
)
def test_what_is_not_understood_is_named_and_left_alone(session, journal, old, new, cause):
    intact = journal.read_text()
    journal.write_text(edited := "\n" + intact.replace(old, new, 1))
    for attempt in (lambda: Session(session.folder), lambda: draw(session, 400)):
        with pytest.raises(InsulatorError, match=cause):
            attempt()
    assert journal.read_text() == edited
    journal.write_text(intact)
    draw(session, 400)
    assert [json.loads(line)["version"] for line in journal.read_text().splitlines()] == [2] * 4
