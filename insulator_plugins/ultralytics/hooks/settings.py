"""What users type: the names of shipped files, the plugin's own arguments, and an `iou` that they leave out."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from insulator_plugins.resources import MODEL_YAMLS, RECIPES
from insulator_plugins.ultralytics.arguments import ARGUMENTS, note_unset_iou
from insulator_plugins.ultralytics.hooks.patch import wraps
from insulator_plugins.ultralytics.host import require_supported

DATASETS = ("insulator_demo", "cplid", "idd")


def bare_names(checks: Any) -> None:
    """`model=mnv1_yolov4_scse.yaml`, `cfg=recipe_yolov5.yaml` and `data=insulator_demo.yaml`, from any folder."""

    @wraps(checks, "check_file", any_version=True)
    def find_our_files(stock: Callable[..., Any], file: Any, *args: Any, **kwargs: Any) -> Any:
        return stock(_resolve(str(file)) or file, *args, **kwargs)


def plugin_arguments(cfg: Any) -> None:
    @wraps(cfg, "check_dict_alignment")
    def accept_our_arguments(stock: Callable[..., Any], base: Any, custom: Any, *args: Any, **kwargs: Any) -> Any:
        # The command line reports a word without "=" as an empty value, which the host must still refuse.
        ours = {name: None for name in ARGUMENTS if custom.get(name, "") != ""}
        if not ours:
            return stock(base, custom, *args, **kwargs)
        # The host starts its own sub-runs with `python -m`, which makes a second, unwrapped copy of this module.
        getattr(cfg, "_YOLO_CLI_COMMAND", [])[1:] = ["-c", "from ultralytics.cfg import entrypoint; entrypoint()"]
        return stock({**base, **ours}, custom, *args, **kwargs)


def default_iou(cfg: Any) -> None:
    @wraps(cfg, "get_cfg")
    def note_what_was_given(stock: Callable[..., Any], base: Any, given: Any, *args: Any, **kwargs: Any) -> Any:
        merged = stock(base, given, *args, **kwargs)
        if given is None or (isinstance(given, dict) and "iou" not in given):
            note_unset_iou(merged)
        return merged


def _resolve(name: str) -> str | None:
    path = Path(name)
    if name != path.name or path.suffix != ".yaml" or path.exists():  # a local file wins
        return None
    for folder in (MODEL_YAMLS, RECIPES):
        if (folder / name).is_file():
            require_supported()
            return str(folder / name)
    return str(_dataset(path.stem)) if path.stem in DATASETS else None


def _dataset(name: str) -> Path:
    from ultralytics.utils import DATASETS_DIR

    from insulator_plugins.datasets.public import demo, downloads

    if name == "insulator_demo":
        return demo.make_demo(DATASETS_DIR / name)
    return downloads.fetch(name, DATASETS_DIR)
