"""Writing a model's YAML as people do: a row on each line, with its number."""

import math
from typing import Any

import yaml


def line(row: list[Any]) -> str:
    return yaml.safe_dump(row, default_flow_style=True, sort_keys=False, width=math.inf).strip()


def document(model: dict[str, Any]) -> str:
    settings = {key: value for key, value in model.items() if key not in ("backbone", "head")}
    rows = [f"  - {line(row)} # {index}" for index, row in enumerate(model["backbone"] + model["head"])]
    count = len(model["backbone"])
    lines = ["backbone:", "  # [from, repeats, module, arguments]", *rows[:count], "", "head:", *rows[count:], ""]
    return "\n".join([yaml.safe_dump(settings, default_flow_style=None, sort_keys=False), *lines])
