"""The host accepts the plugin's own arguments."""

from collections.abc import Callable
from typing import Any

from insulator_plugins.ultralytics.arguments import ARGUMENTS
from insulator_plugins.ultralytics.host import require_hooks, wraps


def attach(cfg: Any) -> None:
    @wraps(cfg, "check_dict_alignment")
    def accept_our_arguments(stock: Callable[..., Any], base: Any, custom: Any, *args: Any, **kwargs: Any) -> Any:
        # The command line reports a word without "=" as an empty value, which the host must still refuse.
        ours = {name: None for name in ARGUMENTS if custom.get(name, "") != ""}
        if not ours:
            return stock(base, custom, *args, **kwargs)
        require_hooks()
        # The host starts its own sub-runs with `python -m`, which makes a second, unwrapped copy of this module.
        getattr(cfg, "_YOLO_CLI_COMMAND", [])[1:] = ["-c", "from ultralytics.cfg import entrypoint; entrypoint()"]
        return stock({**base, **ours}, custom, *args, **kwargs)
