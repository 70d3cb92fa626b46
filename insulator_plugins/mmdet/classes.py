"""Classes follow their names from a checkpoint into a run."""

from typing import Any

from mmengine.runner import Runner

from insulator_plugins.errors import InsulatorError
from insulator_plugins.mmdet.runners import detector_of, is_training, running_dataset, weights_in
from insulator_plugins.nn import Head, YOLOv5Head
from insulator_plugins.nn.class_rows import carry_rows, describe_matches, match_classes


def match_checkpoint(runner: Runner, checkpoint: dict[str, Any]) -> None:
    """Rewrites the checkpoint's output rows for the dataset's classes. Only a new training may meet unknown ones."""
    trained = list(checkpoint.get("meta", {}).get("dataset_meta", {}).get("classes") or ())
    wanted = list(getattr(running_dataset(runner), "metainfo", {}).get("classes") or ())
    if trained == wanted or not (trained and wanted):
        return
    matches = match_classes(wanted, trained)
    heads = {name: part for name, part in detector_of(runner).named_modules() if isinstance(part, Head)}
    # With one class, a YOLOv5 head scores by objectness alone, and would report the other classes as that one.
    can_score = len(matches) == len(wanted) and not any(
        head.num_classes != len(wanted) or (isinstance(head, YOLOv5Head) and len(wanted) == 1)
        for head in heads.values()
    )
    if runner._resume or not (is_training(runner) or (heads and can_score)):
        raise InsulatorError(f"the checkpoint's classes are {trained}, and the dataset's are {wanted}")
    weights = weights_in(checkpoint)
    for name, head in heads.items():
        theirs = {key.removeprefix(f"{name}."): tensor for key, tensor in weights.items()}
        weights.update({f"{name}.{key}": rows for key, rows in carry_rows(head, theirs, len(trained), matches).items()})
        runner.logger.info(describe_matches(wanted, matches))
