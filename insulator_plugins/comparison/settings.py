"""The `key=value` arguments that every run of a study trains with."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ultralytics.cfg import get_cfg, merge_equals_args, parse_key_value_pair
from ultralytics.utils import DEFAULT_CFG_DICT, YAML, checks
from ultralytics.utils.torch_utils import select_device

from insulator_plugins.comparison.models import stored_checkpoint
from insulator_plugins.errors import InsulatorError
from insulator_plugins.files import sha256
from insulator_plugins.zoo.weights import stored_at

Settings = dict[str, Any]

# These say where and how fast a run goes, so they may differ between the processes that fill one study.
OF_THE_MACHINE = ("device", "workers", "cache", "plots", "verbose", "save_period")
_OF_SCORING = ("device", "iou", "max_det", "agnostic_nms")
_OF_CLASSES = ("classes", "single_cls")
_RESERVED = {
    **dict.fromkeys(("model", "data", "task", "mode"), "give the dataset and the models before the settings"),
    **dict.fromkeys(("project", "name", "save_dir", "exist_ok"), "give --out"),
    **dict.fromkeys(("resume", "save"), "a study always saves its runs, and resumes them"),
    **dict.fromkeys(("soft_nms", "nms", "end2end"), "each model is scored with every suppression that it has"),
    **dict.fromkeys(_OF_CLASSES, "choose the classes with `insulator prepare`"),
    "conf": "mAP needs the faint detections too",
    "seed": "give --seeds",
    "split": "give --split",
}


def read_settings(pairs: Sequence[str]) -> Settings:
    """With the contents of a `cfg=` file in place of its name."""
    try:
        typed = dict(map(parse_key_value_pair, merge_equals_args(list(pairs))))
        recipe = YAML.load(checks.check_yaml(cfg, hard=True)) if (cfg := typed.pop("cfg", None)) else {}
        settings = {key: value for key, value in recipe.items() if key not in (*_RESERVED, "cfg")} | typed
        select_device(get_cfg(overrides=dict(settings)).device or "", verbose=False)
    except Exception as error:  # The host has an error of another type for each fault.
        cause = str(error).partition("\n\n")[0]  # What follows is the help of `yolo`.
        raise InsulatorError(f"Ultralytics does not take these settings: {cause}") from error
    # A run's own args.yaml makes a good recipe, and has every key. These alone would change what is learnt.
    for key in [*typed, *(key for key in _OF_CLASSES if recipe.get(key))]:
        if key in _RESERVED:
            raise InsulatorError(f"A comparison does not take {key}=: {_RESERVED[key]}.")
    for key in ("pretrained", "distill_model"):
        if isinstance(settings.get(key), str):
            settings[key] = str(stored_checkpoint(Path(settings[key])))
    # Left out, these would be each checkpoint's own.
    return {key: DEFAULT_CFG_DICT[key] for key in ("imgsz", "single_cls")} | settings


def deciding(settings: Settings) -> Settings:
    """The settings that a result depends on, alike for any two ways to write them. A file counts by its contents."""
    return {
        key: _by_contents(value)
        for key, value in sorted(settings.items())
        if key not in OF_THE_MACHINE and (key not in DEFAULT_CFG_DICT or value != DEFAULT_CFG_DICT[key])
    }


def for_scoring(settings: Settings) -> Settings:
    return {key: settings[key] for key in _OF_SCORING if key in settings}


def _by_contents(value: Any) -> Any:
    if isinstance(value, str) and Path(value).suffix and stored_at(Path(value)).is_file():
        return f"{Path(value).name}@{sha256(stored_at(Path(value)))[:8]}"
    return list(value) if isinstance(value, tuple) else value
