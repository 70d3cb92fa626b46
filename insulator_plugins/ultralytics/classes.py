"""Classes follow their names: from weights into a new model, and from a model to a dataset."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from insulator_plugins.errors import InsulatorError
from insulator_plugins.nn.class_rows import carry_rows, describe_matches, match_classes
from insulator_plugins.ultralytics.host import log
from insulator_plugins.ultralytics.layers import plugin_head
from insulator_plugins.ultralytics.transfer import weights_for


@contextmanager
def classes_by_name(source: Any, model: Any) -> Iterator[None]:
    """Around the host's loading, which takes one of our output layers whole or not at all."""
    trained_head, head = plugin_head(source), plugin_head(model)
    if trained_head is None or head is None:
        yield
        return
    trained, wanted = _names(source.names), _names(model.names)
    same_count = trained_head.num_classes == head.num_classes
    if trained and wanted:
        matches = match_classes(wanted, trained)
        log(describe_matches(wanted, matches))
    else:  # as with `cls_remap=False`
        matches = {number: number for number in range(head.num_classes * same_count)}
    paired = weights_for(model.model[-1], source.model[-1])
    weights = {key.removeprefix("head."): tensor for key, tensor in paired.items()}
    carried = carry_rows(head, weights, trained_head.num_classes, matches)
    yield
    head.load_state_dict(carried, strict=False)
    if trained and not wanted and same_count:
        model.names = dict(source.names)  # or training would load these rows again without knowing whose they are


def dataset_order(model_names: dict[int, str], dataset_names: dict[int, str]) -> list[int]:
    """The model's class numbers: first those of the dataset's classes, in its order, and then any others."""
    trained, wanted = _names(model_names), _names(dataset_names)
    if len(model_names) == len(dataset_names) and not (trained and wanted):
        return list(model_names)
    matches = match_classes(list(dataset_names.values()), list(model_names.values()))
    if len(set(matches.values())) < len(dataset_names):
        raise InsulatorError(
            f"The model's classes are {list(model_names.values())}, and the dataset's are "
            f"{list(dataset_names.values())}. Validation matches them by name. Give the dataset's classes the "
            "model's names in its YAML, fine-tune the model on them, or add single_cls=True to score boxes alone."
        )
    return [*matches.values(), *(number for number in model_names if number not in matches.values())]


def _names(names: dict[int, str]) -> list[str]:
    """Empty for the numbers that stand in for names in a new model, or in a dataset YAML with `nc` alone."""
    is_unnamed = all(name in (str(number), f"class_{number}") for number, name in names.items())
    return [] if is_unnamed else [str(name) for _, name in sorted(names.items())]
