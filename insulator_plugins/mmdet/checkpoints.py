"""MMDetection checkpoints: a state dict, with the config's text and the class names beside it."""

from pathlib import Path
from typing import Any

import torch
from mmengine import Config

from insulator_plugins.errors import InsulatorError
from insulator_plugins.mmdet import data
from insulator_plugins.mmdet.parts import FPN_LAYER_KEYS, width_for
from insulator_plugins.nn import BACKBONES, HEADS, NECKS
from insulator_plugins.resources import MMDET_CONFIGS
from insulator_plugins.zoo.specs import ModelSpec, Part
from insulator_plugins.zoo.trained_model import OUR_PREFIXES, TrainedModel, renamed

PREFIXES = ("backbone.", "neck.", "bbox_head.head.")
_HOST_KEYS = (
    *("type", "_scope_", "init_cfg", "in_channels", "strides", "out_channels", "frozen_stages", "norm_eval"),
    *("num_classes", "train_cfg", "test_cfg", "box_loss"),
)
_RGB_IN_0_TO_1 = ([0, 0, 0], [255, 255, 255], True)

# It holds the shared config whole, and not by a path, so that it can move to another machine.
_CONFIG = """\
# Written by `insulator convert` for the checkpoint of the same name.
{base}
# This checkpoint's model and image size.
model["backbone"] = {backbone}
model["neck"] = {neck}
model["bbox_head"] = {head}
model["bbox_head"]["num_classes"] = data.prepared_class_count() or {num_classes}
model["test_cfg"]["soft_nms"] = {soft_nms!r}
train_dataloader["dataset"]["pipeline"] = data.mosaic_pipeline(data.image_size({size}))
val_dataloader["dataset"]["pipeline"] = data.letterbox_pipeline(data.image_size({size}))
test_dataloader = val_dataloader
"""


def read(path: Path) -> TrainedModel:
    checkpoint = torch.load(path, map_location="cpu")
    if "cfg" not in checkpoint.get("meta", {}):
        raise InsulatorError("it holds no config, so it is not a checkpoint that MMDetection wrote")
    config = Config.fromstring(checkpoint["meta"]["cfg"], ".py").to_dict()
    return TrainedModel.checked(
        read_spec(config["model"]),
        renamed(checkpoint["state_dict"], PREFIXES, OUR_PREFIXES),  # the moving average, if the run kept one
        list(checkpoint["meta"]["dataset_meta"]["classes"]),
        _image_size(config["test_dataloader"]["dataset"]["pipeline"]),
    )


def read_spec(model: dict[str, Any]) -> ModelSpec:
    parts = [model.get(key) or {} for key in ("backbone", "neck", "bbox_head")]
    kinds = (list(BACKBONES), list(NECKS), list(HEADS))
    if any(not isinstance(part, dict) or _name(part) not in kind for part, kind in zip(parts, kinds, strict=True)):
        raise InsulatorError("this model is not made of one backbone, one neck and one head of this package")
    inputs = model.get("data_preprocessor") or {}
    if (
        list(inputs.get("mean", ())),
        list(inputs.get("std", ())),
        inputs.get("bgr_to_rgb"),
    ) != _RGB_IN_0_TO_1:
        raise InsulatorError("its data_preprocessor does not give RGB in [0, 1], as Ultralytics does")
    backbone, neck, head = map(_part, parts)
    soft_nms = (model.get("test_cfg") or {}).get("soft_nms", False)
    return ModelSpec(backbone, neck, head, parts[2]["num_classes"], soft_nms)


def _name(part: dict[str, Any]) -> str:
    return part.get("type", "").removeprefix("Insulator")


def _part(part: dict[str, Any]) -> Part:
    settings = {key: value for key, value in part.items() if key not in _HOST_KEYS}
    if "out_indices" in settings:
        settings["out_indices"] = list(settings["out_indices"])
    if settings.keys() & {"num_outs", "start_level", "end_level", *FPN_LAYER_KEYS}:
        raise InsulatorError("its neck has an FPN's settings, which Ultralytics' rows cannot say")
    return Part(_name(part), settings | width_for(_name(part), part.get("out_channels")))


def _image_size(pipeline: list[dict[str, Any]]) -> int:
    """That of our Letterbox, or of the host's Resize."""
    for step in pipeline:
        if size := step.get("size") or step.get("scale"):
            return size if isinstance(size, int) else max(size)
    raise InsulatorError("its test pipeline names no image size")


def write(trained: TrainedModel, path: Path) -> None:
    """The checkpoint, and beside it the config that `mim` needs."""
    spec, config = trained.spec, path.with_suffix(".py")
    text = _CONFIG.format(
        base=(MMDET_CONFIGS / "_base_" / "base.py").read_text(encoding="utf-8"),
        backbone=_spelled(spec.backbone),
        neck=_spelled(spec.neck),
        head=_spelled(spec.head),
        num_classes=spec.num_classes,
        soft_nms=spec.soft_nms,
        size=trained.image_size,
    )
    config.write_text(text, encoding="utf-8")
    with data.ignoring_the_shell():
        stored = Config.fromfile(config).pretty_text
    meta = {"cfg": stored, "dataset_meta": {"classes": tuple(trained.class_names)}}
    torch.save({"meta": meta, "state_dict": renamed(trained.weights, OUR_PREFIXES, PREFIXES)}, path)


def _spelled(part: Part) -> str:
    settings = {"type": part.name, **part.settings}
    return f"dict({', '.join(f'{key}={value!r}' for key, value in settings.items())})"
