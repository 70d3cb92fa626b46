"""Small models and short runs for the Ultralytics tests."""

import pytest
import torch
import yaml
from support import unsettle_batch_norms
from ultralytics import YOLO

SHORT_RUN = {"imgsz": 128, "batch": 4, "nbs": 4, "epochs": 1, "plots": False, "val": False, "device": "cpu"}

TINY = {
    "v4": [("YOLOv5Backbone", {"width": 4}), ("YOLOv4Neck", {"width": 8}), "YOLOv4Detect"],
    "v5": [
        ("YOLOv5Backbone", {"width": 4, "num_levels": 4, "eca": True}),
        ("BiFPN", {"width": 16}),
        "YOLOv5Detect",
    ],
}


def write_yaml(path, backbone, head, **keys):
    path.write_text(yaml.safe_dump({"nc": 2, **keys, "backbone": backbone, "head": head}), encoding="utf-8")
    return path


def tiny_yaml(folder, family="v5", backbone=None, **head_settings):
    """The parts of a headline model, a few channels wide."""
    usual_backbone, neck, head = TINY[family]
    rows = [[-1, 1, name, [settings]] for name, settings in (backbone or usual_backbone, neck)]
    rows.append([-1, 1, head, ["nc", head_settings]])
    return write_yaml(folder / f"tiny_{family}.yaml", rows[:1], rows[1:], soft_nms=family == "v5")


def with_statistics(description):
    """A checkpoint of the model that counts as trained, since its BatchNorm statistics have moved."""
    model = YOLO(description)
    unsettle_batch_norms(model.model)
    model.save(description.with_suffix(".pt"))
    return description.with_suffix(".pt")


def small_stock_yaml(folder):
    backbone = [[-1, 1, "Conv", [16, 5, 4]], [-1, 1, "Conv", [16, 3, 2]], [-1, 1, "Conv", [16, 3, 2]]]
    return write_yaml(folder / "small_stock.yaml", backbone, [[[1, 2], 1, "Detect", ["nc"]]])


def eager(model):
    """Make an untrained model find boxes, with scores that differ."""
    torch.manual_seed(0)
    for layer in model.model.modules():
        if isinstance(layer, (torch.nn.Conv1d, torch.nn.Conv2d)) and layer.weight.requires_grad:
            layer.reset_parameters()  # now from the seed, whichever tests ran before
        elif isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
            layer.bias.data.fill_(1.5)  # nearly linear activations; others turn rounding into visible errors
    with torch.no_grad():
        model.model.train()(torch.rand(4, 3, 128, 128))
        head = model.model.model[-1]
        for conv in [branch[-1] for branch in head.cv3] if hasattr(head, "cv3") else head.head.predictors:
            conv.bias.fill_(-1)
            conv.weight.mul_(4)
    model.model.eval()
    return model


class Interrupted(Exception):
    pass


def train_until_interrupted(model, after_epochs, **arguments):
    """Returns the run's last.pt."""

    def interrupt(trainer):
        if trainer.epoch + 1 == after_epochs:
            raise Interrupted

    model = YOLO(model)
    model.add_callback("on_model_save", interrupt)
    with pytest.raises(Interrupted):
        model.train(**SHORT_RUN | arguments)
    return model.trainer.last
