"""`insulator compare`"""

import re
from enum import Enum
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from insulator_plugins.errors import InsulatorError
from insulator_plugins.ultralytics.hooks.offline import keep_offline


class SplitName(str, Enum):
    val = "val"
    test = "test"


def compare(
    dataset: Annotated[Path, typer.Argument(help="A folder made by `insulator prepare`, or a data.yaml.")],
    words: Annotated[
        list[str],
        typer.Argument(
            metavar="MODEL... [KEY=VALUE...]",
            help="YAMLs or checkpoints, the baseline first. Then any settings of `yolo train`, such as epochs=50.",
        ),
    ],
    out: Annotated[Path, typer.Option(help="A new or empty folder, or a study to complete.")],
    seeds: Annotated[int, typer.Option(min=1, max=100, help="How often to train each model.")] = 3,
    split: Annotated[SplitName, typer.Option(help="What to score. Keep test for the final figures.")] = SplitName.val,
) -> None:
    """Train models alike, and say which of them beat the first: tables, intervals and PR curves.

    Run the same command again to go on after an interruption, or with more models or seeds to add them.
    """
    models, pairs = _models_and_settings(words)
    keep_offline()
    if not find_spec("pycocotools"):
        raise InsulatorError("Comparing needs pycocotools. Run: pip install pycocotools")
    from insulator_plugins.comparison.compare import compare as run_study
    from insulator_plugins.comparison.summary import print_summary

    print_summary(*run_study(dataset, models, out, seeds=seeds, split=split.value, pairs=pairs))


def _models_and_settings(words: list[str]) -> tuple[list[Path], list[str]]:
    def is_model(word: str) -> bool:
        if re.match(r"\w*=", word):
            return Path(word).is_file()
        return word.lower().endswith((".yaml", ".yml", ".pt")) or words.index(word) < first_setting

    first_setting = next((place for place, word in enumerate(words) if "=" in word), len(words))
    if not any(map(is_model, words)):
        raise InsulatorError("Give the models to compare, such as: yolo11n.yaml yolo11n_eca.yaml")
    return [Path(word) for word in words if is_model(word)], [word for word in words if not is_model(word)]
