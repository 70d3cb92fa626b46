import numpy as np
import pytest
from datasets.sources import BOXES, HEIGHT, WIDTH, picture, read, upright_boxes, voc, voc_files, write, yolo
from PIL import Image

from insulator_plugins import files
from insulator_plugins.datasets.prepare import prepare
from insulator_plugins.errors import InsulatorError
from insulator_plugins.imaging.photos import PhotoError, list_photos, open_photo

# What a camera does to the upright scene before it stores it under each EXIF orientation.
STORED_AS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}
MARK = BOXES[0]


def bright_box(image):
    return image.convert("L").point(lambda value: 255 * (value > 128)).getbbox()


def save_rotated(path, orientation):
    """A black photo that is white inside MARK when seen upright. Returns its stored pixels."""
    upright = Image.new("RGB", (WIDTH, HEIGHT))
    upright.paste("white", MARK[1:])
    stored = upright.transpose(STORED_AS[orientation])
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored.save(path, exif=exif)
    return stored


def voc_on_stored_pixels(stored):
    return voc([(MARK[0], *bright_box(stored))], stored.size)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp"])
@pytest.mark.parametrize("orientation", [3, 6, 8])
def test_a_rotated_photo_is_written_upright_under_its_box(tmp_path, orientation, suffix):
    source = write(tmp_path / "in", {"a.xml": voc([MARK]), **voc_files(1)})
    save_rotated(source / f"a{suffix}", orientation)
    prepared = prepare(source, tmp_path / "out")
    [sample] = [s for samples in prepared.splits.values() for s in samples if s.path.stem == "a"]
    assert upright_boxes(sample) == [MARK]
    with Image.open(next(prepared.folder.glob(f"images/*/a{suffix}"))) as written:
        assert written.getexif().get(0x0112, 1) == 1
        assert bright_box(written) == MARK[1:]


def test_boxes_drawn_on_the_stored_pixels_are_turned(tmp_path):
    # The size cannot show this for orientations 2 to 4, which follow the other files.
    write(
        tmp_path,
        {f"{o}.xml": voc_on_stored_pixels(save_rotated(tmp_path / f"{o}.jpg", o)) for o in STORED_AS},
    )
    samples, _ = read(tmp_path)
    assert [upright_boxes(sample) for sample in samples.values()] == [[MARK]] * len(STORED_AS)


def test_yolo_boxes_are_on_the_upright_photo(tmp_path):
    save_rotated(tmp_path / "a.jpg", 6)
    samples, _ = read(tmp_path, {"a.txt": yolo([MARK]), "classes.txt": MARK[0]})
    assert upright_boxes(samples["a.jpg"]) == [MARK]


def test_rotation_that_cannot_be_told_is_a_problem(tmp_path):
    stored = {name: save_rotated(tmp_path / f"{name}.jpg", o) for name, o in zip("abcd", (6, 6, 3, 6), strict=True)}
    files = {"a.xml": voc([MARK]), "b.xml": voc_on_stored_pixels(stored["b"]), "c.xml": voc([MARK])}
    samples, remarks = read(tmp_path, files | {"d.xml": voc([MARK], size=(HEIGHT, WIDTH))})
    assert list(samples) == ["a.jpg", "b.jpg"]
    assert [(file, "EXIF rotation" in cause) for file, cause in remarks.problems] == [
        ("c.xml", True),
        ("d.xml", True),
    ]


def test_mpo_and_misnamed_photos_load(tmp_path):
    picture(1).save(tmp_path / "DJI.JPG", "MPO", save_all=True, append_images=[picture(2, (20, 10))])
    picture(1).save(tmp_path / "png.jpg", "PNG")
    assert [open_photo(path).size for path in list_photos(tmp_path)] == [(WIDTH, HEIGHT)] * 2


def test_16_bit_grey_keeps_its_tones(tmp_path):
    Image.fromarray(np.full((12, 12), 100 * 256, np.uint16)).save(tmp_path / "a.png")
    assert open_photo(tmp_path / "a.png").getpixel((0, 0)) == (100, 100, 100)


def test_unusable_photos_are_problems(tmp_path):
    write(tmp_path, {"cut.jpg": picture(1, (800, 400)), "text.jpg": "hello", "tiny.jpg": picture(1, (9, 9))})
    write(tmp_path, {"cut.jpg": (tmp_path / "cut.jpg").read_bytes()[:5000]})
    samples, remarks = read(tmp_path, {"cut.txt": "", "text.txt": "", "tiny.txt": ""})
    assert samples == {}
    for problem, cause in zip(remarks.problems, ["truncated", "is not a JPEG", "shorter than 10"], strict=True):
        assert cause in problem.cause


@pytest.mark.parametrize("side", [13_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header(tmp_path, side):
    picture(1).save(tmp_path / "a.bmp")
    header = bytearray((tmp_path / "a.bmp").read_bytes())
    header[18:26] = side.to_bytes(4, "little") * 2
    with pytest.raises(PhotoError, match="more than 160 megapixels"):
        open_photo(write(tmp_path, {"a.bmp": bytes(header)}) / "a.bmp")


def test_listing_survives_a_loop_of_links(tmp_path):
    write(tmp_path, {"day/a.jpg": None})
    (tmp_path / "day/again").symlink_to(tmp_path)
    assert list_photos(tmp_path) == [tmp_path / "day/a.jpg"]


def test_listing_has_limits(tmp_path, monkeypatch):
    with pytest.raises(InsulatorError, match="more than 32 deep"):
        list_photos(write(tmp_path / "deep", {"a/" * 33 + "a.txt": ""}))
    monkeypatch.setattr(files, "MAX_FILES", 3)
    with pytest.raises(InsulatorError, match="more than 3 files"):
        list_photos(write(tmp_path / "many", voc_files(2)))


def test_yolo_boxes_are_turned_like_their_neighbours(tmp_path):
    stored = save_rotated(tmp_path / "a.jpg", 6)
    save_rotated(tmp_path / "b.jpg", 6)
    x1, y1, x2, y2 = np.array(bright_box(stored)) / (stored.size * 2)
    row = f"0 {(x1 + x2) / 2} {(y1 + y2) / 2} {x2 - x1} {y2 - y1}"
    samples, _ = read(tmp_path, {"a.xml": voc_on_stored_pixels(stored), "b.txt": row, "classes.txt": MARK[0]})
    assert upright_boxes(samples["b.jpg"]) == [MARK]


@pytest.mark.parametrize(("kind", "scale", "offset"), [("u2", 4, 29_000), ("f4", 0.125, -10), ("i4", 1, 100_000)])
def test_deep_tiffs_are_told_apart_and_written_in_8_bits(tmp_path, kind, scale, offset):
    source = write(tmp_path / "in", {f"{i}.xml": voc() for i in range(4)})
    for i in range(4):
        Image.fromarray(np.asarray(picture(i).convert("L"), kind) * scale + offset).save(source / f"{i}.tif")
    prepared = prepare(source, tmp_path / "out")
    assert prepared.copies == []
    with Image.open(next(tmp_path.glob("out/images/*/0.tif"))) as written:
        assert written.mode == "RGB"
        assert np.corrcoef(np.ravel(written.convert("L")), np.ravel(picture(0).convert("L")))[0, 1] > 0.99


def test_a_jfif_gets_a_suffix_that_the_hosts_know(tmp_path):
    prepare(write(tmp_path / "in", {"a.jfif": None, "a.xml": voc(), **voc_files(1)}), tmp_path / "out")
    assert sorted(path.name for path in tmp_path.glob("out/images/*/*")) == ["0.jpg", "a.jpg"]
