import numpy as np
import pytest
import torch
from mmdet.structures.bbox import HorizontalBoxes

from insulator_plugins.mmdet.transforms import Letterbox, RandomZoom, to_photo


def photo_with(box, width, height):
    """Black, with a white box."""
    image = np.zeros((height, width, 3), np.uint8)
    image[box[1] : box[3], box[0] : box[2]] = 255
    return {
        "img": image,
        "ori_shape": (height, width),
        "gt_bboxes": HorizontalBoxes([box], dtype=torch.float32),
        "gt_bboxes_labels": np.array([0]),
        "gt_ignore_flags": np.array([False]),
    }


def white_box(image):
    rows, columns = np.nonzero(image[..., 0] > 127)
    return torch.tensor([[columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]]).float()


@pytest.mark.parametrize(("width", "height"), [(400, 200), (201, 400), (100, 90)])
def test_letterbox_is_undone(width, height):
    box = [20, 32, 60, 80]
    results = Letterbox(200)(photo_with(box, width, height))
    assert results["img"].shape == (200, 200, 3)
    torch.testing.assert_close(
        to_photo(white_box(results["img"]), results)[0], torch.tensor(box).float(), atol=1, rtol=0
    )


def test_letterbox_gives_the_pixels_that_ultralytics_does():
    from ultralytics.data.augment import LetterBox

    image = np.random.default_rng(0).integers(0, 256, (181, 320, 3), np.uint8)
    assert np.array_equal(Letterbox(128)({"img": image})["img"], LetterBox(128)(image=image))


def test_boxes_return_from_the_hosts_resize_clipped():
    meta = {"scale_factor": (0.5, 0.25), "ori_shape": (100, 200)}
    assert to_photo(torch.tensor([[-5.0, 10, 50, 40]]), meta).tolist() == [[0, 40, 100, 100]]


@pytest.mark.parametrize("seed", range(5))
def test_zoomed_boxes_stay_on_their_objects(seed):
    np.random.seed(seed)
    results = RandomZoom(96)(photo_with([60, 30, 150, 70], 160, 90))
    torch.testing.assert_close(results["gt_bboxes"].tensor, white_box(results["img"]), atol=1, rtol=0)


@pytest.mark.parametrize(("right", "kept"), [(52, 0), (70, 1)])
def test_slivers_are_dropped_with_their_labels(right, kept):
    results = RandomZoom(100, zoom=(1, 1), shift=0)(photo_with([0, 60, right, 90], 200, 200))  # keeps 50 to 150
    assert len(results["gt_bboxes"]) == len(results["gt_bboxes_labels"]) == len(results["gt_ignore_flags"]) == kept
