"""However a source gives its split, its held-out photos stay held out."""

import pytest
from datasets.sources import read, write, yolo

FLIGHTS = {"train": "north", "val": "south", "test": "east"}


def flights(root="."):
    return {
        path: content
        for flight in FLIGHTS.values()
        for path, content in ((f"{root}/images/{flight}/a.jpg", None), (f"{root}/labels/{flight}/a.txt", yolo()))
    }


def entries(form):
    return "".join(f"{split}: {form.format(flight)}\n" for split, flight in FLIGHTS.items()) + "names: [a, b]\n"


def lists(name, line="./images/{}/a.jpg"):
    return {name.format(flight=flight, split=split): line.format(flight) for split, flight in FLIGHTS.items()}


def assert_split_is_read(samples, remarks):
    assert remarks.problems == []
    found = {sample.path.resolve().parent.name: sample.source_splits for sample in samples.values()}
    assert found == {flight: (split,) for split, flight in FLIGHTS.items()}


SOURCES = {
    "path": {**flights("towers"), "data.yaml": "path: towers\n" + entries("images/{}")},
    "path of the host's datasets folder": {
        **flights("towers"),
        "x.yaml": "path: ../datasets/towers\n" + entries("images/{}"),
    },
    "path of another machine": {**flights(), "data.yaml": "path: D:\\sets\\towers\n" + entries("images\\{}")},
    "entries of another machine": {**flights(), "data.yaml": entries("/content/towers/images/{}/")},
    "yaml in a subfolder": {**flights(), "cfg/data.yaml": entries("../images/{}")},
    "yaml in a subfolder, run from above": {**flights(), "cfg/data.yaml": entries("[images/{}]")},
    "validation": {**flights(), "data.yaml": entries("images/{}").replace("val:", "validation:")},
    "no names": {**flights(), "data.yaml": entries("images/{}").replace("names: [a, b]", "nc: 2")},
    "lists of any name": {**flights(), **lists("{flight}.txt"), "data.yaml": entries("{}.txt")},
    "lists of any suffix": {
        **flights(),
        **lists("x/{flight}.list", "images/{}/a.jpg"),
        "data.yaml": entries("x/{}.list"),
    },
    "autosplit": {**flights(), **lists("autosplit_{split}.txt")},
    "yaml over a stale list": {**flights(), "train.txt": "./images/east/a.jpg", "data.yaml": entries("images/{}")},
}


@pytest.mark.parametrize("files", SOURCES.values(), ids=SOURCES)
def test_a_dataset_yaml_and_its_lists(tmp_path, files):
    assert_split_is_read(*read(tmp_path, files))


@pytest.mark.parametrize(
    ("link", "files"),
    [
        ("images/{split}", {}),
        ("views/{split}", {}),
        ("{flight}_link", {"data.yaml": entries("{}_link")}),
        ("{flight}_link", lists("{split}.txt", "./{}_link/a.jpg")),
    ],
)
def test_linked_folders(tmp_path, link, files):
    write(tmp_path, flights() | files)
    for split, flight in FLIGHTS.items():
        path = tmp_path / link.format(split=split, flight=flight)
        path.parent.mkdir(exist_ok=True)
        path.symlink_to(tmp_path / "images" / flight)
    assert_split_is_read(*read(tmp_path))


def test_an_entry_that_is_not_there_is_a_problem_if_photos_are_left_over(tmp_path):
    _, remarks = read(tmp_path, {**flights(), "data.yaml": entries("images/{}").replace("east", "west")})
    assert remarks.problems == [("data.yaml", "`test` names 'images/west', which is not in the source")]

    _, remarks = read(tmp_path, {"data.yaml": "train: images/north\nval: [images/south, images/east]\ntest: gone"})
    assert remarks.problems == []
