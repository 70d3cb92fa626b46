"""The plugin's own arguments to `yolo`.

The host is taught to accept them, but they stay out of its defaults. A key there would enter every stock
checkpoint, which then fails to resume without the plugin.
"""

from typing import Any
from weakref import WeakValueDictionary

TRAINING_ARGUMENTS = (
    "freeze_epochs",
    "freeze_batch",
    "smooth_labels",
    "warmup_start",
    "linear_bias_lr",
    "cpu_bf16",
    "box_loss",
)
ARGUMENTS = ("soft_nms", "imagenet", *TRAINING_ARGUMENTS)
RECIPE_KEY = "insulator_recipe"  # where a run keeps its training arguments, in the model's YAML
VARIANT_KEY = "insulator_variant"  # marks a variant's YAML, which need not have a row of ours

# Those that `tune()` can search, with the values that it starts from.
TUNABLE_ARGUMENTS = {"freeze_epochs": 0, "smooth_labels": 0.0, "warmup_start": 0.0}

# Once the host has merged its defaults in, a set of arguments cannot show that `iou` was left out. The note is kept
# beside them, since an attribute would enter stock checkpoints too. They cannot be hashed, so their ids are the keys.
_WITHOUT_IOU: WeakValueDictionary[int, Any] = WeakValueDictionary()


def note_unset_iou(args: Any) -> None:
    _WITHOUT_IOU[id(args)] = args


def is_iou_unset(args: Any) -> bool:
    """Whether the user left `iou` out of these arguments, and nothing has changed it since."""
    from ultralytics.utils import DEFAULT_CFG_DICT

    return id(args) in _WITHOUT_IOU and args.iou == DEFAULT_CFG_DICT["iou"]
