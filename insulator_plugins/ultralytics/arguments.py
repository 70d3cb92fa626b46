"""The plugin's own arguments to `yolo`.

The host is taught to accept them, but they stay out of its defaults. A key there would enter every stock
checkpoint, which then fails to resume without the plugin.
"""

from collections.abc import Callable
from typing import Any

from insulator_plugins.ultralytics.host import wraps

TRAINING_ARGUMENTS = (
    "freeze_epochs",
    "freeze_batch",
    "smooth_labels",
    "warmup_start",
    "linear_bias_lr",
    "cpu_bf16",
)
ARGUMENTS = ("soft_nms", "imagenet", *TRAINING_ARGUMENTS)
RECIPE_KEY = "insulator_recipe"  # where a run keeps its training arguments, in the model's YAML


def attach(cfg: Any) -> None:
    @wraps(cfg, "check_dict_alignment")
    def _(stock: Callable[..., Any], base: dict[str, Any], custom: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        # The command line reports a word without "=" as an empty value, which the host must still refuse.
        ours = {name: None for name in ARGUMENTS if custom.get(name, "") != ""}
        return stock({**base, **ours}, custom, *args, **kwargs)
