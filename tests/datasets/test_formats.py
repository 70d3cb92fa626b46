"""Label files as people have them: each gives the clean file's boxes, or a message with file and cause."""

import json

import pytest
from datasets.sources import BOXES, NAMES, coco, labelme, read, supervisely, upright_boxes, voc, yolo

CLASSES = {"classes.txt": "insulator\nbroken\n"}
ROW = "0 0.5 0.5 0.25 0.25"

SAME_AS_CLEAN = {
    "voc": {"a.xml": voc()},
    "voc size 0x0": {"a.xml": voc(size=(0, 0))},
    "voc without size": {"a.xml": voc(size=None)},
    "voc wrong filename": {"a.xml": voc(filename="other.png")},
    "voc named only inside": {"export_1.xml": voc(filename="a")},
    "voc one file per class": {"x/a.xml": voc(BOXES[:1]), "y/a.xml": voc(BOXES[1:])},
    "voc twice": {"x/a.xml": voc(), "y/a.xml": voc()},
    "voc floats": {"a.xml": voc([(name, *map(float, edges)) for name, *edges in BOXES])},
    "voc swapped corners": {"a.xml": voc([(name, x2, y2, x1, y1) for name, x1, y1, x2, y2 in BOXES])},
    "voc repeated box": {"a.xml": voc(BOXES + BOXES[:1])},
    "voc spaces round a name": {"a.xml": voc().replace("broken", " broken\n")},
    "voc bom, crlf, capitals": {"a.XML": "\ufeff" + voc().replace("\n", "\r\n")},
    "voc utf-16": {"a.xml": ('<?xml version="1.0" encoding="UTF-16"?>' + voc()).encode("utf-16")},
    "voc and yolo": {"a.xml": voc(), "a.txt": yolo(), **CLASSES},
    "yolo": {"a.txt": yolo(), **CLASSES},
    "yolo bom, crlf": {
        "a.txt": "\ufeff" + yolo().replace("\n", " \r\n\r\n"),
        "obj.names": "\ufeffinsulator\r\nbroken",
    },
    "yolo yaml list": {"a.txt": yolo(), "data.yaml": f"names: {NAMES}"},
    "yolo yaml mapping": {"a.txt": yolo(), "set.yml": "names:\n  1: broken\n  0: insulator"},
    "yolo sixth column": {"a.txt": yolo().replace("\n", " 0.9\n"), **CLASSES},
    "yolo polygon row": {"a.txt": yolo(BOXES[:1]) + "1 0.25 0.25 0.375 0.25 0.3 0.5", **CLASSES},
    "coco": {"_annotations.coco.json": coco("a.jpg")},
    "coco foreign path": {"labels.json": coco("C:\\Users\\li\\A.JPG")},
    "coco ids as text": {"labels.json": json.dumps(coco("a.jpg")).replace('"image_id": 0', '"image_id": "0"')},
    "labelme rectangles": {"a.json": labelme()},
    "labelme polygons": {"a.json": labelme("polygon")},
    "labelme bom": {"a.json": "\ufeff" + json.dumps(labelme())},
    "supervisely": {"a.jpg.json": supervisely()},
}


@pytest.mark.parametrize("files", SAME_AS_CLEAN.values(), ids=SAME_AS_CLEAN)
def test_reads_as_the_clean_file(tmp_path, files):
    samples, remarks = read(tmp_path, {"a.jpg": None, **files})
    assert remarks.problems == []
    assert upright_boxes(samples["a.jpg"]) == BOXES


REFUSED = [
    ("a.xml", voc(size=(160, 80)), "size of 160x80, but a.jpg is 80x40"),
    ("a.xml", voc([("x", 5, 5, 5, 9)]), "has no area"),
    ("a.xml", voc([("x", 90, 5, 99, 9)]), "lies outside the photo"),
    ("a.xml", voc([("x", "1,5", 5, 9, 9)]), "line 2: '1,5' is not a number"),
    ("a.xml", voc([("x", "nan", 5, 9, 9)]), "'nan' is not a number"),
    ("a.xml", voc([("", 1, 5, 9, 9)]), "class name is missing"),
    ("a.xml", voc().replace("bndbox", "robndbox"), "no <cx>"),
    ("a.xml", voc()[:-5], "not valid XML"),
    ("a.xml", "", "not valid XML"),
    ("a.xml", voc([("绝缘子", 1, 5, 9, 9)]).encode("gbk"), "not valid XML"),
    ("a.xml", "<a>" * 5000, "depth"),
    ("a.txt", "0 40 20 10 10", "in pixels"),
    ("a.txt", "0 0.5 0.5 0.2", "4 columns"),
    ("a.txt", "0.5 0.5 0.5 0.2 0.2", "0.5 is not a class number"),
    ("a.txt", "0 0,5 0,5 0,2 0,2", "'0,5' is not a number"),
    ("a.txt", ROW.encode("utf-16"), "not UTF-8"),
    ("a.json", json.dumps(labelme())[:-1], "not valid JSON"),
    ("a.json", "[" * 200_000, "nested too deeply"),
    ("a.json", labelme("line"), "'line' gives no box"),
    ("a.json", {"shapes": [{"points": [[1, 1], [5, 5]]}]}, "shape 1: 'label' is missing"),
    ("a.json", {"shapes": [{"label": "a\x1b[31m", "points": [[1, 1], [5, 5]]}]}, "control character"),
    ("a.json", {"shapes": None}, "wrong kind"),
    ("a.jpg.json", supervisely("bitmap"), "'bitmap' gives no box"),
    ("all.json", coco("a.jpg", category_id=9), "no category has id 9"),
    ("all.json", coco("a.jpg", iscrowd=1), "crowd"),
    ("all.json", coco("a.jpg", bbox=[1, 2, 3]), "'bbox' must hold"),
    ("all.json", coco("gone.jpg"), "'gone.jpg' is missing"),
]


@pytest.mark.parametrize(("file", "content", "cause"), REFUSED, ids=[cause for *_, cause in REFUSED])
def test_names_file_and_cause_and_never_takes_the_photo_for_background(tmp_path, file, content, cause):
    samples, remarks = read(tmp_path, {"a.jpg": None, file: content})
    assert any(problem.file == file and cause in problem.cause for problem in remarks.problems), remarks.problems
    assert samples == {}


@pytest.mark.parametrize(
    ("files", "file", "cause"),
    [
        ({"a.txt": "2" + ROW[1:], **CLASSES}, "a.txt", "class 2 has no name"),
        ({"classes.txt": "a\n\nb"}, "classes.txt", "line 2 is blank"),
        ({"classes.txt": "绝缘子".encode("gbk")}, "classes.txt", "not UTF-8"),
        ({"data.yaml": "names: {1: a}"}, "data.yaml", "numbered from 0"),
        ({"data.yaml": "names: [broken, insulator]", **CLASSES}, "data.yaml", "otherwise than classes.txt"),
        ({"data.yaml": "#" * 1_000_001}, "data.yaml", "larger than 1 MB"),
        ({"data.yaml": "nc: 2\nnames: [broken]"}, "data.yaml", "`nc` is 2, but `names` has 1"),
        ({"all.json": coco() | {"categories": [{"id": 1, "name": "a"}] * 2}}, "all.json", "entry 2: id 1 is"),
        ({"all.json": "{", "b.jpg": None}, "b.jpg", "unless they are in the faulty all.json"),
        ({"all.json": coco("a.jpg", image_id=5)}, "all.json", "no image has id 5"),
    ],
)
def test_faults_in_files_for_many_photos(tmp_path, files, file, cause):
    _, remarks = read(tmp_path, {"a.jpg": None, "a.txt": ROW, **files})
    assert any(problem.file == file and cause in problem.cause for problem in remarks.problems)


@pytest.mark.parametrize(
    ("files", "name"),
    [
        ({"a.xml": voc([("1", 1, 1, 9, 9)])}, "1"),
        ({"a.xml": voc([("绝缘子", 1, 1, 9, 9)])}, "绝缘子"),
        (
            {"a.xml": ('<?xml version="1.0" encoding="GBK"?>' + voc([("绝缘子", 1, 1, 9, 9)])).encode("gbk")},
            "绝缘子",
        ),
        ({"a.xml": voc([("casse\u0301", 1, 1, 9, 9)])}, "cassé"),
        ({"a.txt": ROW, "data.yaml": "names: [no, 01]"}, "no"),
        ({"a.txt": ROW, "classes.txt": "broken disc"}, "broken disc"),
        ({"a.txt": ROW}, "0"),
    ],
)
def test_class_names(tmp_path, files, name):
    samples, _ = read(tmp_path, {"a.jpg": None, **files})
    assert samples["a.jpg"].boxes[0].name == name


@pytest.mark.parametrize("files", [{"a.xml": voc([])}, {"a.txt": ""}, {"a.json": {"shapes": []}}])
def test_a_file_without_objects_marks_background(tmp_path, files):
    samples, remarks = read(tmp_path, {"a.jpg": None, **files})
    assert (samples["a.jpg"].boxes, remarks.problems) == ((), [])


def test_a_box_past_the_edge_is_clipped_and_noted(tmp_path):
    samples, remarks = read(tmp_path, {"a.jpg": None, "a.xml": voc([("x", -5, 10, 95, 50)])})
    assert upright_boxes(samples["a.jpg"]) == [("x", 0, 10, 80, 40)]
    assert "clipped" in remarks.notes[0].cause


def test_one_bad_row_costs_only_that_row(tmp_path):
    samples, remarks = read(tmp_path, {"a.jpg": None, "a.txt": "oops\n" + yolo(), **CLASSES})
    assert upright_boxes(samples["a.jpg"]) == BOXES
    assert remarks.problems == [("a.txt", "line 1: 'oops' is not a number")]


def test_outlines_other_than_rectangles(tmp_path):
    circle = {"shapes": [{"label": "x", "shape_type": "circle", "points": [[20, 20], [23, 24]]}]}
    outline = coco("b.jpg", bbox=[], segmentation=[[1, 2, 9, 2, 5, 8]])
    samples, _ = read(tmp_path, {"a.jpg": None, "a.json": circle, "b.jpg": None, "all.json": outline})
    assert upright_boxes(samples["a.jpg"]) == [("x", 15, 15, 25, 25)]
    assert upright_boxes(samples["b.jpg"])[0] == ("insulator", 1, 2, 9, 8)


@pytest.mark.parametrize("other", [[("broken", 40, 10, 50, 20)], [("crack", *BOXES[1][1:])]])
def test_two_files_that_disagree_are_not_merged(tmp_path, other):
    samples, remarks = read(tmp_path, {"a.jpg": None, "new/a.xml": voc(), "old/a.xml": voc(other)})
    assert samples == {}
    assert "new/a.xml and old/a.xml disagree" in remarks.problems[0].cause
