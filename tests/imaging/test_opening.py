"""What every command gets when it opens a photo."""

import cv2
import numpy as np
import pytest
from datasets.sources import picture
from PIL import Image
from PIL.ExifTags import Base

from insulator_plugins.imaging import photos
from insulator_plugins.imaging.photos import PhotoError, PhotoFile, PhotoTooLarge, list_photos, open_photo

GREY = np.tile(np.arange(256, dtype=np.uint16), (64, 1))
WITH_HOLES = np.where(np.arange(64)[:, None] < 32, GREY / 10 + 290, [[-9999, np.nan, -np.inf, -9999] * 64])

DEEP = {
    "16 bits": GREY * 257,
    "12 bits": GREY * 16,
    "big-endian": (GREY * 16).astype(">u2"),
    "centikelvin": GREY * 4 + 29000,
    "32 bits": GREY.astype(np.int32) * 100_000 - 7_000_000,
    "0 to 1": GREY.astype(np.float32) / 255,
    "kelvin": GREY.astype(np.float32) / 10 + 290,
    "no data in places": WITH_HOLES.astype(np.float32),
}


@pytest.mark.parametrize("kind", DEEP)
def test_deep_grey_shows_its_scene(tmp_path, kind):
    Image.fromarray(DEEP[kind]).save(tmp_path / "a.tif")
    file = PhotoFile(tmp_path / "a.tif")
    assert file.is_deep
    assert np.asarray(file.decode())[0, :, 0] == pytest.approx(GREY[0].astype(int), abs=2)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_deep_colour_is_read_or_refused_but_never_flat(tmp_path, suffix):
    path, colours = tmp_path / f"a{suffix}", np.dstack([GREY] * 3)
    cv2.imwrite(str(path), colours * 257)
    assert np.array_equal(open_photo(path), colours)
    cv2.imwrite(str(path), colours * 16)
    with pytest.raises(PhotoError, match="save it with 8 bits"):
        open_photo(path)


@pytest.mark.parametrize("at_least", [None, 32])
@pytest.mark.parametrize("ending", [b"", b"\xff\xd9", bytes(90_000)], ids=["cut", "closed", "zeros"])
def test_a_cut_jpeg_is_refused_however_it_ends(tmp_path, ending, at_least):
    path = tmp_path / "a.jpg"
    picture(1, (800, 400)).save(path)
    path.write_bytes(path.read_bytes()[:5000] + ending)
    with pytest.raises(PhotoError, match=r"cut short|truncated"):
        open_photo(path, at_least=at_least)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp"])
def test_a_file_is_read_once_and_has_its_upright_size(tmp_path, suffix):
    path, tags = tmp_path / f"a{suffix}", Image.Exif()
    tags[Base.Orientation] = 6
    picture(1, (80, 40)).save(path, exif=tags)
    file = PhotoFile(path)
    path.unlink()
    assert [file.decode().size, file.decode().size, file.size] == [(40, 80)] * 3
    assert (file.orientation, file.is_deep) == (6, False)


def test_jpegs_go_by_several_suffixes(tmp_path):
    for name in ("a.jfif", "b.JPE"):
        picture(1, (80, 40)).save(tmp_path / name, "JPEG")
    assert [open_photo(path).size for path in list_photos(tmp_path)] == [(80, 40)] * 2


def test_an_overlong_file_is_refused(tmp_path, monkeypatch):
    picture(1).save(tmp_path / "a.jpg")
    monkeypatch.setattr(photos, "MAX_BYTES", 100)
    with pytest.raises(PhotoTooLarge, match="megabytes"):
        PhotoFile(tmp_path / "a.jpg")
