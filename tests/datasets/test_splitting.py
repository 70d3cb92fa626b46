from collections import Counter
from pathlib import Path

import pytest
from datasets.sources import picture, read, write
from PIL import Image

from insulator_plugins.datasets.copies import group_copies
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
        (100, None, {"train": 80, "val": 10, "test": 10}),
        (10, None, {"train": 8, "val": 1, "test": 1}),
        (3, None, {"train": 1, "val": 1, "test": 1}),
        (2, None, {"train": 1, "val": 1}),
        (100, {"train": 0.7, "val": 0.3, "test": 0}, {"train": 70, "val": 30}),
    ],
)
def test_shares(count, shares, expected):
    assert sizes(split(singles(count), shares)[0]) == expected


def test_one_photo_cannot_be_split():
    with pytest.raises(InsulatorError, match="too few different photos"):
        split([[sample("a"), sample("copy")]])


def test_the_order_of_the_photos_does_not_matter():
    groups = singles(40) + singles(9, "ab")
    assert split(groups) == split(groups[::-1])


def test_each_class_is_dealt_in_proportion():
    splits, _ = split(singles(300) + singles(50, "ab") + singles(50, ""))
    counts = Counter(name for name, samples in splits.items() for s in samples if len(s.boxes) == 2)
    assert counts == pytest.approx({"train": 40, "val": 5, "test": 5}, abs=1)


@pytest.mark.parametrize("seed", range(10))
def test_rare_classes_reach_every_split_even_when_they_share_photos(seed):
    rare = [[sample(f"{seed}-{i}", classes)] for i, classes in enumerate(["xz", "x", "x", "yz", "y", "y", "z"])]
    splits, _ = split(singles(60) + rare)
    for samples in splits.values():
        assert {box.name for s in samples for box in s.boxes} == set("axyz")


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
    splits, _ = split(singles(18, "a", "train") + singles(5, "a", "test"))
    assert sizes(splits) == {"train": 16, "val": 2, "test": 5}
    assert all(s.source_splits == ("test",) for s in splits["test"])


def test_shares_replace_the_source_split():
    splits, account = split(singles(5, "a", "train") + singles(5, "a", "val"), {"train": 9, "val": 1})
    assert sizes(splits) == {"train": 9, "val": 1}
    assert "in place of the source's" in account
