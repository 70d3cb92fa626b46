"""Add ECA and scSE to any stock YOLO, and write the result as a YAML to train.

    python with_attention.py yolo11n.yaml
    yolo train model=yolo11n_attention.yaml data=... pretrained=STOCK_WEIGHTS.pt

ECA follows the backbone, and scSE each input of the head. The stock weights transfer although rows have moved.
"""

import sys
from pathlib import Path
from typing import Any

import yaml
from ultralytics.nn.tasks import yaml_model_load


def add_attention(model: dict[str, Any]) -> None:
    last = len(model["backbone"]) - 1

    def moved(source: int) -> int:
        return source + 1 if source >= last else source  # readers of the backbone's end now read the ECA

    model["backbone"].append([-1, 1, "ECA", []])
    for row in model["head"]:
        row[0] = [moved(source) for source in row[0]] if isinstance(row[0], list) else moved(row[0])

    detect = model["head"].pop()
    first_gate = len(model["backbone"]) + len(model["head"])
    model["head"] += [[source, 1, "scSE", []] for source in detect[0]]
    model["head"].append([list(range(first_gate, first_gate + len(detect[0]))), *detect[1:]])


if __name__ == "__main__":
    description = yaml_model_load(sys.argv[1])
    add_attention(description)
    del description["yaml_file"]
    target = Path(f"{Path(sys.argv[1]).stem}_attention.yaml")
    with target.open("x", encoding="utf-8") as file:
        yaml.safe_dump(description, file, default_flow_style=None, sort_keys=False)
    print(f"Wrote {target}")
