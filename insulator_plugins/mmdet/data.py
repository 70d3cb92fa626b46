"""What the shipped configs call to describe their data. The results are plain, so configs dump and merge."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from insulator_plugins.datasets.samples import DATA_YAML
from insulator_plugins.errors import InsulatorError
from insulator_plugins.imaging.letterbox import GREY


def prepared_dataset(split: str) -> dict[str, Any]:
    """A split of the dataset at `INSULATOR_DATA`. Without a test split, val stands in for it."""
    # An unset variable is no fault yet: a config that inherits this one may name other data.
    root, metainfo = "$INSULATOR_DATA", {}
    if prepared := _prepared():
        root, metainfo = str(prepared[0]), {"classes": tuple(prepared[1]["names"])}
        split = split if split in prepared[1] else "val"
    return {
        "type": "CocoDataset",
        "data_root": root,
        "ann_file": f"annotations/{split}.json",
        "data_prefix": {"img": f"images/{split}"},
        "metainfo": metainfo,
    }


def prepared_class_count() -> int | None:
    return len(prepared[1]["names"]) if (prepared := _prepared()) else None


def _prepared() -> tuple[Path, dict[str, Any]] | None:
    if not (setting := os.environ.get("INSULATOR_DATA")):
        return None
    folder = Path(setting).expanduser().absolute()
    for name in (DATA_YAML, "annotations/train.json", "annotations/val.json"):
        if not (folder / name).is_file():
            raise InsulatorError(
                f"INSULATOR_DATA is {setting}, and there is no {folder / name}. "
                "Set it to a folder made by `insulator prepare PHOTOS FOLDER`."
            )
    return folder, yaml.safe_load((folder / DATA_YAML).read_bytes())


def image_size(default: int) -> int:
    """`INSULATOR_IMAGE_SIZE` if set. `--cfg-options` would have to name each place where it is used."""
    setting = os.environ.get("INSULATOR_IMAGE_SIZE") or str(default)
    if not setting.isdecimal() or int(setting) < 32:
        raise InsulatorError(f"INSULATOR_IMAGE_SIZE is {setting!r}; give one side in pixels, 32 or more")
    return int(setting)


@contextmanager
def ignoring_the_shell() -> Iterator[None]:
    """For reading a config that will be stored: these variables are this shell's, not the model's."""
    hidden = {name: os.environ.pop(name) for name in ("INSULATOR_DATA", "INSULATOR_IMAGE_SIZE") if name in os.environ}
    try:
        yield
    finally:
        os.environ.update(hidden)


def mosaic_pipeline(size: int) -> list[dict[str, Any]]:
    return [
        {"type": "LoadImageFromFile"},
        {"type": "LoadAnnotations", "with_bbox": True},
        {"type": "Resize", "scale": (size, size), "keep_ratio": True},
        {"type": "CachedMosaic", "img_scale": (size, size), "pad_val": GREY[0], "max_cached_images": 64},
        {"type": "RandomZoom", "size": size, "zoom": (0.5, 1.5), "shift": 0.1},
        {"type": "YOLOXHSVRandomAug", "hue_delta": 3, "saturation_delta": 50, "value_delta": 50},
        {"type": "RandomFlip", "prob": 0.5},
        {"type": "PackDetInputs"},
    ]


def letterbox_pipeline(size: int) -> list[dict[str, Any]]:
    # With `instances`, CocoMetric takes the truth from the dataloader and needs no `ann_file` of its own.
    meta_keys = ("img_id", "img_path", "ori_shape", "img_shape", "letterbox", "instances")
    return [
        {"type": "LoadImageFromFile"},
        {"type": "Letterbox", "size": size},
        {"type": "LoadAnnotations", "with_bbox": True},
        {"type": "PackDetInputs", "meta_keys": meta_keys},
    ]
