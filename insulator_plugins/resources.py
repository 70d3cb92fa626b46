"""Where the shipped files are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
# A wheel holds these folders inside the package; a checkout has them beside it.
_ROOT = _PACKAGE if (_PACKAGE / "model_yamls").is_dir() else _PACKAGE.parent

MODEL_YAMLS = _ROOT / "model_yamls"
MMDET_CONFIGS = _ROOT / "mmdet_configs"
RECIPES = MODEL_YAMLS / "recipes"
