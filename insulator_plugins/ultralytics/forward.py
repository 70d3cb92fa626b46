"""The host's other ways to run a model, which assume a single map for each row, or a stock head."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import interpolate

from insulator_plugins.errors import InsulatorError

# For `augment=True`: each view's scale, and whether it is mirrored.
VIEWS = ((1.0, False), (1.0, True), (0.75, False))


def embeddings(model: Any, rows: Sequence[int], run: Callable[[], Any]) -> tuple[Tensor, ...]:
    """For each image, the mean of every channel that `rows` put out, over all their levels."""
    if not all(0 <= row < len(model.model) - 1 for row in rows):
        raise InsulatorError(f"embed={list(rows)}: this model's rows with features are 0 to {len(model.model) - 2}")
    with _recording([model.model[row] for row in set(rows)]) as outputs:
        run()
    return torch.cat([level.mean((2, 3)) for levels in outputs.values() for level in levels], dim=1).unbind()


@contextmanager
def plotting_levels(model: Any, folder: Path) -> Iterator[None]:
    """`visualize=True` of the hosts that plot feature maps, and pass over rows that give several."""
    from ultralytics.utils.plotting import feature_visualization

    with _recording(model.model[:-1]) as outputs:
        yield
    for layer, levels in outputs.items():
        for number, level in enumerate(levels if len(levels) > 1 else ()):
            feature_visualization(level, f"{layer.type}_level{number}", layer.i, save_dir=folder)


def predict_views(model: Any, images: Tensor) -> Tensor:
    """The dense predictions of all `VIEWS` side by side, in the pixels of `images`."""
    stride, (height, width) = int(model.stride.max()), images.shape[2:]
    predictions = []
    for scale, is_mirrored in VIEWS:
        rows, columns = (max(round(side * scale / stride), 1) * stride for side in (height, width))
        view = interpolate(images.flip(3) if is_mirrored else images, (rows, columns), mode="bilinear")
        dense = model.predict(view)[0]
        dense[:, :4] *= dense.new_tensor([width / columns, height / rows] * 2)[:, None]
        if is_mirrored:
            dense[:, 0] = width - dense[:, 0]
        predictions.append(dense)
    return torch.cat(predictions, dim=2)


@contextmanager
def _recording(layers: Sequence[Any]) -> Iterator[dict[Any, list[Tensor]]]:
    outputs: dict[Any, list[Tensor]] = {}

    def record(layer: Any, _: Any, output: Tensor | Sequence[Tensor]) -> None:
        outputs[layer] = [output] if isinstance(output, Tensor) else list(output)

    with ExitStack() as hooks:
        for layer in layers:
            hooks.enter_context(layer.register_forward_hook(record))
        yield outputs
