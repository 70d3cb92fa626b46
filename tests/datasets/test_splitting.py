from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
from datasets.sources import picture, read, voc, voc_files, write
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from insulator_plugins.datasets.grouping import group_copies
from insulator_plugins.datasets.prepare import prepare
from insulator_plugins.datasets.samples import Box, Remarks, Sample
from insulator_plugins.datasets.splitting import split_groups
from insulator_plugins.errors import InsulatorError

ROOT = Path("source")


def sample(name, classes="a", *source_splits):
    boxes = tuple(Box(letter, 0, 0, 5, 5) for letter in classes)
    return Sample(ROOT / f"{name}.jpg", 10, 10, boxes=boxes, source_splits=source_splits)


def singles(count, classes="a", *source_splits):
    return [[sample(f"{classes}{source_splits}{i}", classes, *source_splits)] for i in range(count)]


def split(groups, shares=None, keep_split=False):
    return split_groups(groups, shares, keep_split, Remarks(ROOT))


def sizes(splits):
    return {name: len(samples) for name, samples in splits.items()}


def homes(group, splits):
    return {name for name, samples in splits.items() if set(group) & set(samples)}


def test_copies_are_grouped_and_near_misses_are_not(tmp_path):
    photo = picture(1, (640, 480))
    patched = photo.copy()
    patched.paste("white", (300, 200, 340, 240))
    copies = {f"copy_{turn.name}.jpg": photo.transpose(turn) for turn in Image.Transpose}
    copies |= {
        "copy.png": photo,
        "copy_small.jpg": photo.resize((160, 120)),
        "copy_square.jpg": photo.resize((416, 416)),
    }
    write(tmp_path, copies | {"other.jpg": None, "patched.jpg": patched})
    photo.save(tmp_path / "copy_coarse.jpg", quality=25)
    samples, _ = read(tmp_path, {f"{path.stem}.txt": "" for path in tmp_path.iterdir()})
    assert [len(group) for group in group_copies(list(samples.values()))] == [len(copies) + 1, 1, 1]


def test_flipped_copies_are_found_at_sizes_that_a_jpeg_decoder_pads(tmp_path):
    photo = picture(1, (1025, 1025)).convert("L").point(lambda value: 255 * (value // 16 % 2))
    files = {"a.jpg": photo, "b.jpg": photo.transpose(Image.Transpose.ROTATE_180), "a.txt": "", "b.txt": ""}
    samples, _ = read(tmp_path, files)
    assert len(group_copies(list(samples.values()))) == 1


@pytest.mark.parametrize(
    ("count", "shares", "expected"),
    [
        (3, None, {"train": 1, "val": 1, "test": 1}),
        (2, None, {"train": 1, "val": 1}),
    ],
)
def test_no_split_stays_empty_while_photos_can_be_spared(count, shares, expected):
    assert sizes(split(singles(count), shares)[0]) == expected


@pytest.mark.parametrize(
    ("shares", "expected"),
    [
        (None, {"train": 4000, "val": 500, "test": 500}),
        ({"train": 0.7, "val": 0.3, "test": 0}, {"train": 3500, "val": 1500}),
    ],
)
def test_shares(shares, expected):
    assert sizes(split(singles(5000), shares)[0]) == pytest.approx(expected, abs=75)


def test_one_photo_cannot_be_split():
    with pytest.raises(InsulatorError, match="too few different photos"):
        split([[sample("a"), sample("copy")]])


def test_the_order_of_the_photos_does_not_matter():
    groups = singles(40) + singles(9, "ab")
    assert split(groups) == split(groups[::-1])


def test_each_class_is_shared_in_proportion():
    splits, _ = split(singles(3000) + singles(1000, "ab") + singles(500, ""))
    counts = Counter(name for name, samples in splits.items() for s in samples if len(s.boxes) == 2)
    assert counts == pytest.approx({"train": 800, "val": 100, "test": 100}, abs=30)


@given(st.lists(st.sampled_from(["", "a", "ab", "c"]), min_size=4, max_size=60), st.integers(3, 59), st.integers())
def test_a_photo_keeps_its_split_when_others_are_added_unless_that_is_noted(classes, cut, seed):
    groups = [[sample(f"{seed}-{i}", letters)] for i, letters in enumerate(classes)]
    remarks = Remarks(ROOT)
    before, after = (split_groups(part, None, False, remarks)[0] for part in (groups[:cut], groups))
    moved = {group[0].path.name for group in groups[:cut] if homes(group, before) != homes(group, after)}
    assert moved <= {note.file for note in remarks.notes if "would be empty" in note.cause}
    assert len({note.file for note in remarks.notes}) <= 4


def test_adding_photos_copies_and_folders_moves_no_photo(tmp_path):
    def homes_by_name(out):
        splits = prepare(source, tmp_path / out).splits
        return {s.path.name: name for name, samples in splits.items() for s in samples}

    source = write(tmp_path / "in", voc_files(60))
    before = homes_by_name("first")
    (source / "monday").mkdir()
    for path in list(source.glob("*.*")):
        path.rename(source / "monday" / path.name)
    for i in range(20):
        photo = source / f"monday/{i}.jpg"
        with Image.open(photo) as opened:
            added = {f"{i}_flip": ImageOps.mirror(opened), f"-{i}": photo.read_bytes(), f"new{i}": None}
        for name, content in added.items():
            write(source, {f"a/{name}.jpg": content, f"a/{name}.xml": voc()})
    after = homes_by_name("second")
    assert before.items() <= after.items()
    assert all(after[f"{i}_flip.jpg"] == after[f"-{i}.jpg"] == before[f"{i}.jpg"] for i in range(20))


def test_the_draw_is_the_same_in_every_release():
    splits, _ = split([[replace(sample(i), pixel_checksum=f"{i:064x}")] for i in range(30)])
    assert [[s.path.stem for s in splits[name]] for name in ("val", "test")] == [["16", "21"], ["19", "6"]]


def test_photos_that_each_hold_the_only_example_of_a_class_still_fill_val():
    for seed in range(20):
        splits, _ = split([[sample(f"{seed}-{letter}", "a" + letter)] for letter in "xyz"])
        assert splits.keys() >= {"train", "val"}


def test_val_is_filled_with_a_photo_that_train_can_spare():
    drawn_for_train = split(singles(40))[0]["train"]
    common = [[photo] for photo in drawn_for_train[:3]]
    for photo in drawn_for_train[3:]:
        rare = [replace(photo, boxes=(Box("rare", 0, 0, 5, 5),))]
        assert homes(rare, split([rare, *common])[0]) == {"train"}


def test_a_clean_source_split_is_kept_and_unlisted_photos_join_their_copies():
    pair = [sample("listed", "a", "val"), sample("unlisted")]
    splits, account = split([*singles(3, "a", "train"), *singles(5, "a", "val"), *singles(1), pair])
    assert (sizes(splits), account) == ({"train": 4, "val": 7}, "Kept the source's split.")


def test_only_leaking_photos_move():
    leak = [sample("one", "a", "train"), sample("flipped", "a", "val")]
    listed_twice = [sample("twice", "a", "train", "val")]
    clean = singles(8, "a", "train") + singles(3, "a", "val")
    splits, account = split([*clean, leak, listed_twice])
    assert "leaks: 2 of" in account
    assert len(homes(leak, splits)) == len(homes(listed_twice, splits)) == 1
    assert all(homes(group, splits) == set(group[0].source_splits) for group in clean)


def test_keep_split_keeps_a_leak_and_says_so():
    leak = [sample("one", "a", "train"), sample("flipped", "a", "val"), sample("unlisted")]
    splits, account = split([leak], keep_split=True)
    assert sizes(splits) == {"train": 2, "val": 1}
    assert "leaks" in account


def test_keep_split_loses_no_photo():
    leak = [sample("one", "a", "val"), sample("flipped", "a", "test"), sample("unlisted")]
    splits, _ = split([leak, *singles(2, "a", "train")], keep_split=True)
    assert sum(sizes(splits).values()) == 5


def test_a_missing_val_comes_from_train_and_never_from_test():
    splits, _ = split(singles(900, "a", "train") + singles(5, "a", "test"))
    assert sizes(splits) == {"train": pytest.approx(800, abs=25), "val": pytest.approx(100, abs=25), "test": 5}
    assert all(s.source_splits == ("test",) for s in splits["test"])


def test_shares_replace_the_source_split():
    splits, account = split(singles(500, "a", "train") + singles(500, "a", "val"), {"train": 9, "val": 1})
    assert sizes(splits) == pytest.approx({"train": 900, "val": 100}, abs=25)
    assert "in place of the source's" in account
