"""Which labels go with which photo, and which split the source means."""

import pytest
from datasets.sources import BOXES, coco, read, supervisely, upright_boxes, voc, yolo

from insulator_plugins.errors import InsulatorError

LAYOUTS = {
    "ultralytics": ("images/{split}/a.jpg", "labels/{split}/a.txt", yolo()),
    "roboflow yolo": ("{split}/images/a_jpg.rf.1.jpg", "{split}/labels/a_jpg.rf.1.txt", yolo()),
    "roboflow coco": ("{split}/a.jpg", "{split}/_annotations.coco.json", coco("a.jpg")),
    "coco": ("{split}2017/a.jpg", "annotations/instances_{split}2017.json", coco("a.jpg")),
    "cvat yolo": ("obj_{split}_data/a.JPG", "obj_{split}_data/a.txt", yolo()),
    "voc": ("{split}/JPEGImages/a.jpg", "{split}/Annotations/a.xml", voc()),
    "supervisely": ("{split}/img/a.jpg", "{split}/ann/a.jpg.json", supervisely()),
}


@pytest.mark.parametrize(("photo", "label", "content"), LAYOUTS.values(), ids=LAYOUTS)
def test_namesakes_in_each_split_get_their_own_labels(tmp_path, photo, label, content):
    files = {"data.yaml": "names: [insulator, broken]"}
    for split in ("train", "valid", "test"):
        files |= {photo.format(split=split): None, label.format(split=split): content}
    samples, remarks = read(tmp_path, files)
    assert remarks.problems == []
    assert [upright_boxes(sample) for sample in samples.values()] == [BOXES] * 3
    assert samples[photo.format(split="valid")].source_splits == ("val",)


@pytest.mark.parametrize(
    "files",
    [
        {
            "ImageSets/Main/train.txt": "a\r\n",
            "ImageSets/Main/val.txt": "b\r\n",
            "ImageSets/Main/test.txt": "",
        },
        {"train.txt": "/home/li/data/monday/a.jpg", "valid.txt": "D:\\data\\tuesday\\b.jpg"},
        {"data.yaml": "train: ../monday\nval: [tuesday]\nnames: [x]"},
        {"train.json": coco("a.jpg"), "val.json": coco("b.jpg")},
    ],
)
def test_splits_that_folder_names_do_not_show(tmp_path, files):
    photos = {"monday/a.jpg": None, "monday/a.xml": voc(), "tuesday/b.jpg": None, "tuesday/b.xml": voc()}
    samples, remarks = read(tmp_path, photos | files)
    assert remarks.problems == []
    assert [sample.source_splits for sample in samples.values()] == [("train",), ("val",)]


def test_folders_above_the_source_or_like_a_split_name_no_split(tmp_path):
    samples, _ = read(tmp_path / "test", {"test_flight/a.jpg": None, "test_flight/a.xml": voc()})
    assert samples["test_flight/a.jpg"].source_splits == ()


def test_a_photo_called_test_keeps_its_labels(tmp_path):
    samples, remarks = read(tmp_path, {"test.jpg": None, "test.txt": yolo(), "val.jpg": None, "val.txt": ""})
    assert remarks.problems == []
    assert [len(sample.boxes) for sample in samples.values()] == [2, 0]


def test_labels_of_a_deleted_photo_do_not_land_on_its_namesake(tmp_path):
    files = {"one/a.jpg": None, "one/a.xml": voc(BOXES[:1]), "two/b.jpg": None, "two/b.xml": voc()}
    samples, remarks = read(tmp_path, files | {"two/a.xml": voc(BOXES[1:]), "two/c.xml": voc(BOXES[1:])})
    assert upright_boxes(samples["one/a.jpg"]) == BOXES[:1]
    assert [problem.file for problem in remarks.problems] == ["two/a.xml", "two/c.xml"]


def test_labels_that_fit_two_photos_are_refused(tmp_path):
    samples, remarks = read(tmp_path, {"one/a.jpg": None, "two/a.jpg": None, "a.xml": voc()})
    assert samples == {}
    assert remarks.problems[0] == ("a.xml", "fits several photos: one/a.jpg, two/a.jpg")


def test_a_photo_without_labels_is_background_only_in_a_yolo_dataset(tmp_path):
    samples, remarks = read(tmp_path, {"a.jpg": None, "a.txt": yolo(), "b.jpg": None})
    assert "b.jpg" not in samples
    assert "add an empty b.txt" in remarks.problems[0].cause

    samples, remarks = read(tmp_path, {"data.yaml": "names: [insulator, broken]"})
    assert samples["b.jpg"].boxes == ()
    assert (remarks.problems, remarks.notes[0].file) == ([], "b.jpg")


def test_other_files_are_noted_and_system_litter_is_not(tmp_path):
    extras = {
        "README.txt": "说明".encode("gbk"),
        "SegmentationClass/a.png": b"",
        "._a.jpg": "",
        "__MACOSX/a.xml": "",
    }
    _, remarks = read(tmp_path, {"a.jpg": None, "a.xml": voc(), **extras})
    assert remarks.problems == []
    assert [note.file for note in remarks.notes] == ["README.txt", "SegmentationClass/a.png"]


@pytest.mark.parametrize(("files", "message"), [({"a.xml": voc()}, "no photos"), ({"a.jpg": None}, "no Pascal VOC")])
def test_half_a_dataset_is_refused(tmp_path, files, message):
    with pytest.raises(InsulatorError, match=message):
        read(tmp_path, files)
