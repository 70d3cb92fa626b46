"""What labelling tools export, with the slanted shapes that they draw."""

import json
import math
import re
from pathlib import Path

import pytest
from datasets.sources import BOXES, HEIGHT, NAMES, WIDTH, causes, coco, labelme, read, upright_boxes, voc, yolo

from insulator_plugins.datasets.reading.formats.table import FORMAT_NAMES
from insulator_plugins.errors import InsulatorError

CLASSES = {"classes.txt": "insulator\nbroken\n"}
SIZED = [(name, x1, y1, x2 - x1, y2 - y1) for name, x1, y1, x2, y2 in BOXES]


def cvat(shapes=None, image='name="a.jpg"'):
    boxes = "".join(f'<box label="{n}" xtl="{x1}" ytl="{y1}" xbr="{x2}" ybr="{y2}"/>' for n, x1, y1, x2, y2 in BOXES)
    return f'<annotations><image {image} width="80" height="40">{shapes or boxes}<tag label="x"/></image></annotations>'


def region(name, x, y, width, height, **more):
    across, down = 100 / WIDTH, 100 / HEIGHT
    edges = {"x": x * across, "y": y * down, "width": width * across, "height": height * down}
    return {**edges, "rectanglelabels": [name], **more}


def label_studio(values=None, image="/data/local-files/?d=photos/a.jpg", **task):
    values = values or [region(*box) for box in SIZED]
    size = {"original_width": WIDTH, "original_height": HEIGHT}
    result = [{"id": value.get("id", f"r{i}"), **size, "value": value} for i, value in enumerate(values)]
    annotations = [{"result": [*result, {"value": {"choices": ["sunny"]}}]}, {"was_cancelled": True, "result": []}]
    return json.dumps([{"data": {"image": image}, "annotations": annotations, **task}])


def createml(image="a.jpg"):
    boxes = [
        {"label": name, "coordinates": {"x": x + width / 2, "y": y + height / 2, "width": width, "height": height}}
        for name, x, y, width, height in SIZED
    ]
    return json.dumps([{"image": image, "annotations": boxes}])


def dota(ending=" 0"):
    return "".join(f"{x1} {y1} {x2} {y1} {x2} {y2} {x1} {y2} {name}{ending}\n" for name, x1, y1, x2, y2 in BOXES)


def kitti(ending=""):
    return "".join(f"{name} 0 0 -10 {x1} {y1} {x2} {y2} -1 -1 -1 0 0 0 -10{ending}\n" for name, x1, y1, x2, y2 in BOXES)


def ndjson(kind="boxes", extra=(), rows=None, **photo):
    rows = rows or [[*map(float, line.split()), *extra] for line in yolo().splitlines()]
    header = {"type": "dataset", "class_names": dict(enumerate(NAMES))}
    photo = {"type": "image", "file": "a.jpg", "url": "unused", "annotations": {kind: rows}, **photo}
    return f"{json.dumps(header)}\n{json.dumps(photo)}\n"


def via(**attributes):
    regions = [
        {
            "shape_attributes": {"name": "rect", "x": x, "y": y, "width": width, "height": height},
            "region_attributes": {"kind": name, **attributes},
        }
        for name, x, y, width, height in SIZED
    ]
    return {"a.jpg123": {"filename": "a.jpg", "regions": regions}}


def table(header="filename,class,xmin,ymin,xmax,ymax"):
    return "\n".join([header, *(",".join(map(str, ("a.jpg", *box))) for box in BOXES)])


def with_columns(text):
    return yolo().replace("\n", f" {text}\n")


def grouped(*group_ids):
    parts = [("insulator", [[10, 5], [20, 9]]), ("insulator", [[40, 20], [50, 30]]), ("broken", [[20, 10], [30, 20]])]
    shapes = [
        {"label": label, "points": points, "shape_type": "rectangle", "group_id": group}
        for (label, points), group in zip(parts, group_ids, strict=True)
    ]
    return {"shapes": shapes}


SAME_AS_CLEAN = {
    "cvat": {"annotations.xml": cvat()},
    "cvat with a path": {"annotations.xml": cvat(image='name="task/a.jpg"')},
    "label studio": {"project.json": label_studio()},
    "label studio upload": {"project.json": label_studio(image="/data/upload/3/3fa8c210-a.jpg")},
    "label studio bucket": {"project.json": label_studio(image="s3://bucket/x/%61.jpg?signature=1.png")},
    "label studio min": {
        "project.json": json.dumps([{"image": "a.jpg", "annotation_id": 1, "label": [region(*b) for b in SIZED]}])
    },
    "label studio shapes apart from labels": {
        "project.json": label_studio(
            [region(*b, id=b[0], rectanglelabels=[]) for b in SIZED] + [{"id": b[0], "labels": [b[0]]} for b in SIZED]
        )
    },
    "label studio yolo": {"labels/3fa8c210-a.txt": yolo(), **CLASSES},
    "label studio coco": {"result.json": coco("images/2/3fa8c210__a.jpg")},
    "createml": {"all.json": createml()},
    "createml of a renamed photo": {"a.json": createml("old.jpg")},
    "dota": {"labelTxt/a.txt": dota()},
    "dota with headings": {"a.txt": "imagesource:drone\r\ngsd:null\r\n" + dota(ending="")},
    "kitti": {"label_2/a.txt": kitti()},
    "kitti with scores and an ignored region": {
        "a.txt": "DontCare -1 -1 -10 1 1 9 9" + " -1" * 7 + "\n" + kitti(" 0.9")
    },
    "ndjson": {"set.ndjson": ndjson()},
    "ndjson pose": {"set.ndjson": "\ufeff" + ndjson("pose", (0.1, 0.1, 2))},
    "via": {"via.json": via()},
    "via project": {"via.json": {"_via_img_metadata": via(note="")}},
    "csv": {"labels.csv": table()},
    "csv with its own word for the class": {"labels.csv": table("filename,part_type,xmin,ymin,xmax,ymax")},
    "csv from a spreadsheet": {
        "a.csv": "\ufeffTower 7\n" + table("Image,Label,X min,Y min,X max,Y max").replace(",", ";")
    },
    "csv with decimal commas": {"a.csv": table().replace(",", ";").replace(";10;", ";10,0;")},
    "yolo pose": {"a.txt": with_columns("0.9 0.9 0.1 0.1"), "data.yaml": f"kpt_shape: [2, 2]\nnames: {NAMES}"},
    "yolo pose with visibility": {"a.txt": with_columns("0.9 0.9 1 0.0 0.0 0"), **CLASSES},
    "yolo score and track": {"a.txt": with_columns("0.93 1"), **CLASSES},
    "yolo track as a float": {"a.txt": with_columns("0.93 1.000000"), **CLASSES},
    "yolo track and score": {"a.txt": with_columns("17 0.93"), **CLASSES},
    "labelme groups": {"a.json": grouped(0, 0, 0)},
}


@pytest.mark.parametrize("files", SAME_AS_CLEAN.values(), ids=SAME_AS_CLEAN)
def test_reads_as_the_clean_file(tmp_path, files):
    samples, remarks = read(tmp_path, {"a.jpg": None, **files})
    assert remarks.problems == []
    assert upright_boxes(samples["a.jpg"]) == BOXES


# 25 by 10 about (40, 20), turned clockwise by the angle of a 3-4-5 triangle.
DEGREES = math.degrees(math.atan2(3, 4))
CORNERS = [(33, 8.5), (53, 23.5), (47, 31.5), (27, 16.5)]
FLAT = [value for corner in CORNERS for value in corner]
FRACTIONS = [value / side for corner in CORNERS for value, side in zip(corner, (WIDTH, HEIGHT), strict=True)]
UNTURNED = voc([("insulator", 27.5, 15, 52.5, 25)])


def one_coco(**annotation):
    document = coco("a.jpg", **annotation)
    return document | {"annotations": document["annotations"][:1]}


def in_object(xml, text):
    return xml.replace("</object>", text + "</object>")


SLANTED = {
    "cvat box": {"x.xml": cvat(f'<box label="x" xtl="27.5" ytl="15" xbr="52.5" ybr="25" rotation="{DEGREES}"/>')},
    "cvat polygon": {"x.xml": cvat('<polygon label="x" points="33,8.5;53,23.5;47,31.5;27,16.5"/>')},
    "cvat coco": {"x.json": one_coco(bbox=[27.5, 15, 25, 10], attributes={"rotation": DEGREES}, segmentation=[])},
    "cvat voc": {
        "a.xml": in_object(
            UNTURNED, f"<attributes><attribute><name>rotation</name><value>{DEGREES}</value></attribute></attributes>"
        )
    },
    "coco polygon": {"x.json": one_coco(bbox=[27, 8.5, 26, 23], segmentation=[FLAT], attributes={"rotation": 30})},
    "rolabelimg": {
        "a.xml": in_object(
            UNTURNED, f"<robndbox><cx>40</cx><cy>20</cy><w>25</w><h>10</h><angle>{math.atan2(3, 4)}</angle></robndbox>"
        )
    },
    "roboflow voc": {
        "a.xml": in_object(
            voc([("x", 27, 8.5, 53, 31.5)]),
            "<polygon>{}</polygon>".format(
                "".join(f"<x{i}>{x}</x{i}><y{i}>{y}</y{i}>" for i, (x, y) in enumerate(CORNERS, 1))
            ),
        )
    },
    "label studio": {"x.json": label_studio([region("x", 33, 8.5, 25, 10, rotation=DEGREES)])},
    "label studio polygon": {
        "x.json": label_studio([{"points": [[x * 1.25, y * 2.5] for x, y in CORNERS], "polygonlabels": ["x"]}])
    },
    "dota": {"a.txt": " ".join(map(str, [*FLAT, "long rod", 1]))},
    "yolo": {"a.txt": " ".join(map(str, [0, *FRACTIONS]))},
    "yolo tracked": {"a.txt": " ".join(map(str, [0, *FRACTIONS, 0.9, 1]))},
    "yolo beside voc": {"a.txt": " ".join(map(str, [0, *FRACTIONS])), "a.xml": voc([("0", 27, 8.5, 53, 31.5)])},
    "ndjson": {"x.ndjson": ndjson("obb", rows=[[0, *FRACTIONS]])},
    "labelme": {"a.json": {"shapes": [{"label": "x", "points": CORNERS}]}},
}


@pytest.mark.parametrize("files", SLANTED.values(), ids=SLANTED)
def test_a_slanted_shape_keeps_its_outline(tmp_path, files):
    samples, remarks = read(tmp_path, {"a.jpg": None, **files})
    assert remarks.problems == []
    [box] = samples["a.jpg"].boxes
    assert (box.edges, box.outline) == ((27, 8.5, 53, 31.5), (tuple(CORNERS),))


@pytest.mark.parametrize(
    "files",
    [
        {"x.xml": cvat('<ellipse label="x" cx="40" cy="20" rx="16" ry="4" rotation="90"/>')},
        {"x.xml": cvat('<mask label="x" rle="0,256" left="36" top="4" width="8" height="32"/>')},
        {"x.json": label_studio([{"x": 50, "y": 50, "radiusX": 20, "radiusY": 10, "rotation": 90, "labels": ["x"]}])},
    ],
)
def test_ellipses_and_masks(tmp_path, files):
    samples, _ = read(tmp_path, {"a.jpg": None, **files})
    assert upright_boxes(samples["a.jpg"]) == [("x", 36, 4, 44, 36)]


REFUSED = [
    ("x.xml", cvat('<polyline label="x" points="1,1;9,9"/>'), "'polyline' gives no box"),
    ("x.xml", "<annotations><track/></annotations>", "export CVAT for images"),
    (
        "a.xml",
        in_object(UNTURNED, "<robndbox><cx>9</cx><cy>9</cy><w>5</w><h>5</h><angle>45</angle></robndbox>"),
        "radians",
    ),
    ("x.json", label_studio([{"rle": [0], "brushlabels": ["x"]}]), "gives no box"),
    ("x.json", label_studio([region("x", 1, 1, 9, 9, rectanglelabels=[])]), "class name is missing"),
    ("x.json", via(state="wet"), "is from VIA"),
    ("x.json", {"project": {}, "file": {}, "metadata": {}}, "VIA 3 project; export COCO"),
    ("x.csv", table("filename,what,xmin,ymin,xmax,ymax"), "if it is 'what', call that `class`"),
    ("x.csv", table("what,class,xmin,ymin,xmax,ymax"), "is a CSV table, which needs"),
    ("x.csv", table().replace(",5,", ",5,5,").replace(",10,30", ",10,5,30"), "more cells than the header"),
    ("x.csv", table().replace(",", ";").replace(";10;", ";1,024;"), "'1,024' is not a number"),
    ("x.ndjson", ndjson() + "{", "line 3: is not valid JSON"),
    ("x.ndjson", ndjson(file="gone.jpg"), "'gone.jpg' is missing"),
    (
        "a.txt",
        "long rod 1 2\nDontCare" + " 1" * 14,
        "line 1: is not a KITTI row",
    ),
    ("a.txt", "gsd:1\n1 2 3 x 0", "is not a DOTA row"),
    ("a.txt", "0 0.8 0.8 0.1 0.1 0.78 0.78 0.82 0.82", "state `kpt_shape`"),
    ("a.txt", "".join(f"0 0.{i} 0.5 0.1 0.1 0.93 0.88\n" for i in range(1, 9)), "a box with more columns"),
]


@pytest.mark.parametrize(("file", "content", "cause"), REFUSED, ids=[cause for *_, cause in REFUSED])
def test_names_file_and_cause(tmp_path, file, content, cause):
    samples, remarks = read(tmp_path, {"a.jpg": None, file: content})
    assert any(problem.file == file and cause in problem.cause for problem in remarks.problems), remarks.problems
    assert samples == {}


def test_a_row_that_does_not_fit_the_declared_key_points_is_no_polygon(tmp_path):
    files = {"a.jpg": None, "a.txt": with_columns("0.9 0.9 0.1 0.1"), "data.yaml": f"kpt_shape: [3, 2]\nnames: {NAMES}"}
    samples, remarks = read(tmp_path, files)
    assert samples == {}
    assert "does not fit `kpt_shape`" in causes(remarks.problems)


def test_every_box_of_a_voc_object_counts(tmp_path):
    second = "<bndbox><xmin>60</xmin><ymin>1</ymin><xmax>70</xmax><ymax>9</ymax></bndbox>"
    samples, _ = read(tmp_path, {"a.jpg": None, "a.xml": in_object(voc(BOXES[:1]), second)})
    assert upright_boxes(samples["a.jpg"]) == [BOXES[0], ("insulator", 60, 1, 70, 9)]


def test_labelme_shapes_in_no_group_or_in_two_stay_apart(tmp_path):
    files = {"a.jpg": None, "a.json": grouped(None, None, None), "b.jpg": None, "b.json": grouped(1, 2, 1)}
    samples, _ = read(tmp_path, files)
    assert [len(sample.boxes) for sample in samples.values()] == [3, 3]


def test_a_triangle_on_the_edge_is_no_track_among_other_polygons(tmp_path):
    files = {"a.txt": "0 0.25 0.5 0.75 0.5 0.5 1", "b.txt": " ".join(map(str, [0, *FRACTIONS]))}
    samples, _ = read(tmp_path, {"a.jpg": None, "b.jpg": None, **files})
    assert upright_boxes(samples["a.jpg"]) == [("0", 20, 20, 60, 40)]


def test_a_task_with_only_predictions_is_not_a_photo_without_objects(tmp_path):
    files = {"a.jpg": None, "x.json": label_studio(annotations=[]), "b.jpg": None, "b.json": labelme()}
    samples, remarks = read(tmp_path, files)
    assert (list(samples), remarks.problems[0].file) == (["b.jpg"], "a.jpg")


def test_a_split_that_the_labels_state_is_read(tmp_path):
    files = {"x.ndjson": ndjson(split="val"), "x.xml": cvat(image='name="b.jpg" subset="Test"')}
    samples, _ = read(tmp_path, {"a.jpg": None, "b.jpg": None, **files})
    assert [sample.source_splits for sample in samples.values()] == [("val",), ("test",)]


@pytest.mark.parametrize(
    ("file", "content", "named"),
    [
        ("boxes.csv", "filename,x,y,w,h\nb.jpg,1,1,5,5", "boxes.csv, a table"),
        ("found.csv", table("filename,class,xmin,ymin,xmax,ymax,score").replace("a.jpg", "b.jpg"), "found.csv"),
        ("b.json", {"rois": []}, "b.json, a file in a format that is not read"),
        ("b_boxes.xml", "<rois/>", "b_boxes.xml"),
        ("boxes.xlsx", b"PK", "boxes.xlsx"),
    ],
)
def test_an_unread_file_is_named_where_labels_are_missing(tmp_path, file, content, named):
    with pytest.raises(InsulatorError, match=f"may be in {named}.*export COCO"):
        read(tmp_path, {"b.jpg": None, file: content, "README.txt": "Towers"})
    _, remarks = read(tmp_path, {"a.jpg": None, "a.xml": voc()})
    assert f"b.jpg: has no labels, unless they are in {named}" in causes(remarks.problems)
    assert "add an empty" not in causes(remarks.problems)


def test_the_docs_list_every_format():
    docs = (Path(__file__).parents[2] / "docs/datasets.md").read_text("utf-8")
    rows = docs.split("| format | shapes |")[1].split("\n\n")[0]
    assert sorted(re.findall(r"^\| (.+?) \|", rows, re.MULTILINE)) == sorted(FORMAT_NAMES)
