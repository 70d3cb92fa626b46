"""Labels never land on another flight's photo, and a photo that has none is told from one that lost them."""

import pytest
from datasets.sources import BOXES, causes, coco, read, upright_boxes, voc, yolo

YAML = {"data.yaml": "train: images/train\nval: images/val\nnames: [insulator, broken]"}


def labelled(folder, *names):
    return {
        path: content
        for name in names
        for path, content in ((f"images/{folder}/{name}.jpg", None), (f"labels/{folder}/{name}.txt", yolo()))
    }


STRAYS = {
    "coco names the other flight": ("x.json", {"x.json": coco("south/b.jpg", "north/a.jpg"), "south/b.jpg": None}),
    "coco names both flights": ("x.json", {"x.json": coco("east/a.jpg", "north/a.jpg")}),
    "coco names another extension": ("x.json", {"x.json": coco("a.png", "a.tif")}),
    "beside the photos": ("north/a.xml", {"north/a.xml": voc(), "north/b.xml": voc(), "north/b.jpg": None}),
    "among unlabelled photos": ("north/a.xml", {"north/a.xml": voc(), "north/b.jpg": None}),
    "a whole flight is gone": ("north/a.xml", {"north/a.xml": voc(), "south/b.xml": voc(), "south/b.jpg": None}),
    "by the name inside": ("north/x.xml", {"north/x.xml": voc(), "north/b.xml": voc(), "north/b.jpg": None}),
    "two uploads": ("3fa8c210-a.txt", {"3fa8c210-a.txt": yolo(BOXES[:1]), "77b0e1f2-a.txt": yolo(BOXES[1:])}),
    "a date is no upload prefix": ("20240501-a.txt", {"20240501-a.txt": yolo()}),
}


@pytest.mark.parametrize(("stray", "files"), STRAYS.values(), ids=STRAYS)
def test_labels_whose_photo_is_gone_are_a_problem(tmp_path, stray, files):
    samples, remarks = read(tmp_path, {"south/a.jpg": None, **files})
    assert "south/a.jpg" not in samples
    assert any(problem.file == stray and "is missing" in problem.cause for problem in remarks.problems)


def test_a_train_label_does_not_land_on_a_val_background(tmp_path):
    files = {**labelled("val", "b"), "labels/train/a.txt": yolo(), "images/val/a.jpg": None, **YAML}
    samples, remarks = read(tmp_path, files)
    assert list(samples) == ["images/val/b.jpg"]
    assert "labels/train/a.txt: its photo is missing (images/val/a.jpg lies elsewhere)" in causes(remarks.problems)


def test_a_listed_photo_that_is_gone_does_not_move_its_namesake(tmp_path):
    files = {**labelled("south", "a", "b"), "train.txt": "images/south/b.jpg", "test.txt": "images/north/a.jpg"}
    samples, remarks = read(tmp_path, files)
    assert samples["images/south/a.jpg"].source_splits == ()
    assert remarks.problems[0].file == "test.txt"


@pytest.mark.parametrize(
    "pairs",
    [
        [("images/a.jpg", "labels/a.xml"), ("images/more/a.jpg", "labels/more/a.xml")],
        [("images/1/2/a.jpg", "labels/1/2/a.xml"), ("images/2/1/a.jpg", "labels/2/1/a.xml")],
        [("north_photos/a.jpg", "north_xml/a.xml"), ("south_photos/a.jpg", "south_xml/a.xml")],
        [("images/valid/a.jpg", "labels/val/a.xml"), ("images/train/a.jpg", "labels/train/a.xml")],
        [("monday/a.jpg", "checked/a.xml"), ("tuesday/b.jpg", "checked/b.xml")],
        [("a.jpg", "a.xml"), ("more/a.jpg", "more/a.xml")],
        [("pole (1).jpg", "3fa8c210-pole_1.xml"), ("b.jpg", "77b0e1f2-b.xml")],
    ],
)
def test_layouts_in_which_each_photo_has_its_labels(tmp_path, pairs):
    files = {}
    for (photo, label), box in zip(pairs, BOXES, strict=True):
        files |= {photo: None, label: voc([box], filename="")}
    samples, remarks = read(tmp_path, files)
    assert remarks.problems == []
    assert [upright_boxes(samples[photo]) for photo, _ in pairs] == [[box] for box in BOXES]


@pytest.mark.parametrize("background", ["images/val/a.jpg", "images/train/healthy/x.jpg", "images/val/x.jpg"])
def test_background_photos_of_a_yolo_dataset(tmp_path, background):
    files = {**labelled("train", "a"), **labelled("val", "b"), background: None, "images/val/x.xmp": "", **YAML}
    samples, remarks = read(tmp_path, files)
    assert (samples[background].boxes, remarks.problems) == ((), [])


def test_a_split_without_any_labels_is_not_all_background(tmp_path):
    samples, remarks = read(tmp_path, {**labelled("train", "a"), "images/val/b.jpg": None, **YAML})
    assert (list(samples), remarks.problems[0].file) == (["images/train/a.jpg"], "images/val/b.jpg")


@pytest.mark.parametrize("folder", ["AnnotationsVisualization", "Visualization", "SegmentationClassPNG", "masks"])
def test_previews_and_masks_are_not_photos(tmp_path, folder):
    samples, remarks = read(tmp_path, {"JPEGImages/a.jpg": None, f"{folder}/a.jpg": None, "Annotations/a.xml": voc()})
    assert (list(samples), remarks.problems) == (["JPEGImages/a.jpg"], [])


def test_photos_in_a_folder_called_previews_count_if_they_are_the_only_ones(tmp_path):
    assert list(read(tmp_path, {"previews/a.jpg": None, "a.xml": voc()})[0]) == ["previews/a.jpg"]
