"""Bare names: `model=mnv1_yolov4_scse.yaml`, `cfg=recipe_yolov5.yaml`, `data=insulator_demo.yaml`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from insulator_plugins.resources import MODEL_YAMLS, RECIPES
from insulator_plugins.ultralytics.host import require_supported, wraps

DATASETS = ("insulator_demo", "cplid", "idd")


def attach(checks: Any) -> None:
    @wraps(checks, "check_file", any_version=True)
    def find_our_files(stock: Callable[..., Any], file: Any, *args: Any, **kwargs: Any) -> Any:
        return stock(_resolve(str(file)) or file, *args, **kwargs)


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
