"""Reading a row's arguments. Public YAMLs often state channels there, which our blocks take from their input."""

import math
import re
from collections.abc import Callable, Sequence
from typing import Any

from insulator_plugins.errors import InsulatorError
from insulator_plugins.ultralytics.building.yaml_text import line
from insulator_plugins.ultralytics.host import log

LARGEST_REDUCTION = 32
LARGEST_KERNEL = 15
FEWEST_CHANNELS = 8  # the host rounds widths to multiples of this

_EXAMPLES = {"ECA": {"kernel_size": 5}, "scSE": {"reduction": 16}, "SimAM": {"e_lambda": 0.0001}}

Scale = Callable[[int], int]  # from a channel count as written to the model's


def split_arguments(arguments: Sequence[Any], model: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
    """Positional arguments, then an optional mapping of named ones."""
    words = {"None": None} | {key: model[key] for key in ("nc", "anchors") if key in model}
    values: list[Any] = [words.get(one, _number(one)) if isinstance(one, str) else one for one in arguments]
    settings: dict[str, Any] = {}
    while values and isinstance(values[-1], dict):  # `[a: 1, b: 2]` without braces is two mappings
        settings |= {name: _number(value) for name, value in values.pop().items()}
    return values, settings


def gate_arguments(name: str, arguments: list[Any], channels: int, scale: Scale) -> list[Any]:
    """An attention row's arguments without its channel count. A number that could be misread is refused."""
    words = [one for one in arguments if isinstance(one, str)] if name == "TimmAttention" else []
    numbers = [one for one in arguments if one not in words and one is not None]
    if name == "TimmAttention" and len(words) != 1:
        raise InsulatorError(f"it takes the name of one timm block, as in {line([-1, 1, name, ['cbam']])}")

    if name == "SimAM" and numbers and isinstance(numbers[-1], float):  # its lambda, which is never a channel count
        return [*gate_arguments(name, numbers[:-1], channels, scale), numbers[-1]]
    if all(type(number) is int and number > 0 for number in numbers):
        if len(numbers) == 1 and _is_setting(name, numbers[0], channels):
            return numbers
        if numbers and channels in (numbers[0], scale(numbers[0])):
            rest = numbers[2:] if numbers[1:2] == numbers[:1] else numbers[1:]  # some state input and output
            if not rest or (len(rest) == 1 and _is_setting(name, rest[0])):
                return [*words, *rest]
        if not numbers:
            return words
    by_name = f"{name}, {line([_EXAMPLES[name]])}" if name in _EXAMPLES else "in a mapping, as timm's class calls it"
    raise InsulatorError(
        f"its input has {channels} channels, and {arguments} could be misread. If that is a channel count, leave it "
        f"out: {name}, {line(words)}. Otherwise name it: {by_name}"
    )


def check_concat_arguments(name: str, arguments: list[Any], in_channels: list[int]) -> None:
    """They may be the dimension, the number of inputs or channel counts, none of which leaves a choice."""
    numbers = _whole_numbers(arguments)
    if any(number not in (1, len(in_channels)) for number in numbers if number < FEWEST_CHANNELS):
        raise InsulatorError(f"it joins {len(in_channels)} inputs along their channels: write {name}, [1]")
    if any(number >= FEWEST_CHANNELS for number in numbers):
        log(
            f"{name} {arguments} keeps all {sum(in_channels)} channels of its inputs. BiFPN_Add takes a width.",
            warning=True,
        )


def sum_width(arguments: list[Any], in_channels: list[int], scale: Scale) -> int:
    """The output channels that `[]`, `[out]` or `[in, out]` ask for."""
    counts = [number for number in _whole_numbers(arguments) if number not in (1, len(in_channels))]
    if len(counts) > 2 or any(count < FEWEST_CHANNELS for count in counts):
        raise InsulatorError("its arguments are [], [out_channels] or [in_channels, out_channels]")
    widest = max(in_channels)
    unchanged = len(counts) == 2 and counts[0] == counts[1] and min(in_channels) == widest
    if not counts or unchanged or counts[-1] == widest:
        return widest
    return counts[1] if len(counts) == 2 and counts[0] == widest else scale(counts[-1])


def _number(value: Any) -> Any:
    """YAML reads `1e-4` as text, which the host takes for the number."""
    return float(value) if isinstance(value, str) and re.fullmatch(r"-?\d+(\.\d*)?[eE][-+]?\d+", value) else value


def _is_setting(name: str, number: int, channels: float = math.inf) -> bool:
    """Whether it is a likely kernel size or reduction. One that leaves a single hidden channel is not."""
    if name == "ECA":
        return number <= LARGEST_KERNEL and number % 2 == 1
    return name == "scSE" and number <= min(LARGEST_REDUCTION, channels / 2)


def _whole_numbers(arguments: list[Any]) -> list[int]:
    if not all(type(argument) is int for argument in arguments):
        raise InsulatorError("its arguments must be whole numbers, and it needs none: write []")
    return arguments
