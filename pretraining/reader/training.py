"""The reader's loss and its loop, which saves as it goes and goes on from there."""

import math
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, smooth_l1_loss

from insulator_plugins.imaging.strips import Output
from insulator_plugins.nn.string_reader import StringReader
from pretraining.reader.batches import Augmenter, Batch

_GAINS = {
    Output.DISC: 2.0,
    Output.GAP: 8.0,
    Output.STRING: 0.7,
    Output.END: 2.0,
    Output.HIDDEN: 0.8,
    Output.ROD: 0.15,
    Output.CAPS_LEFT: 0.5,
    Output.OFFSET: 0.7,
    Output.LOG_RADIUS: 1.0,
    Output.TILT: 0.5,
}
_WARM_UP_STEPS = 200
_BATCHES_AT_ONCE = 8  # Augmenting takes hundreds of small operations, whose overhead these share.
_SAVES = 12


def train(
    stored: dict[str, Tensor],
    out: Path,
    *,
    steps: int,
    batch_size: int,
    rate: float = 0.005,
    bfloat16: bool = False,
    seconds: float = math.inf,
    start: Path | None = None,
    log: Callable[[str], object] = print,
) -> None:
    """Writes the weights to `out` in float16, and beside it a `.resume` file that a second call goes on from.

    The run ends after `steps` or `seconds`, and the learning rate falls with whichever is nearer.
    """
    device, resume = stored["layers"].device, out.with_suffix(".resume")
    torch.backends.cudnn.benchmark = True
    torch.manual_seed(0)
    reader = StringReader()
    if start:
        reader.load_state_dict(load_file(start))
    reader.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimizer = torch.optim.AdamW(reader.parameters(), betas=(0.9, 0.99), weight_decay=0.05)
    step, spent = 0, 0.0
    if resume.exists():
        state = torch.load(resume, map_location=device, weights_only=True)
        reader.load_state_dict(state["reader"])
        optimizer.load_state_dict(state["optimizer"])
        step, spent = state["step"], state["seconds"]
        torch.manual_seed(step)

    gains = torch.tensor([_GAINS[output] for output in Output], device=device)
    batches, recent = _batches(stored, batch_size), []
    began, done = time.monotonic() - spent, max(step / steps, spent / seconds)
    while done < 1:
        batch = next(batches)
        with torch.autocast(device.type, torch.bfloat16, enabled=bfloat16 or device.type == "cuda"):
            losses = _losses(reader(batch.pictures), batch)
        optimizer.param_groups[0]["lr"] = rate * min((step + 1) / _WARM_UP_STEPS, 1 - done)
        optimizer.zero_grad()
        (losses * gains).sum().backward()
        torch.nn.utils.clip_grad_norm_(reader.parameters(), 2)
        optimizer.step()
        recent.append(losses.detach())
        step, spent = step + 1, time.monotonic() - began
        before, done = done, max(step / steps, spent / seconds)
        if int(done * _SAVES) > int(before * _SAVES):
            means = torch.stack(recent).mean(0).tolist()
            log(f"step {step}, {spent:.0f} s: " + " ".join(f"{one.name.lower()} {means[one]:.4f}" for one in Output))
            if not math.isfinite(sum(means)):
                raise FloatingPointError(f"The loss is not finite. {out} keeps the last good weights.")
            recent.clear()
            state = {"reader": reader.state_dict(), "optimizer": optimizer.state_dict(), "step": step, "seconds": spent}
            _save(state, out, resume)


def _batches(stored: dict[str, Tensor], size: int) -> Iterator[Batch]:
    augmenter = Augmenter(stored, size * _BATCHES_AT_ONCE)
    while True:
        forms = [fresh := augmenter()]
        if augmenter.device.type == "cpu":  # There, augmenting takes longer than learning.
            forms += [fresh.mirrored(), fresh.upside_down(), fresh.mirrored().upside_down()]
        for form in forms:
            yield from map(Batch, *(part.split(size) for part in form))


def _losses(outputs: Tensor, batch: Batch) -> Tensor:
    """One for each output."""
    logits, numbers = slice(Output.OFFSET), slice(Output.OFFSET, None)
    terms = (
        binary_cross_entropy_with_logits(outputs[:, logits], batch.targets[:, logits], reduction="none"),
        smooth_l1_loss(outputs[:, numbers], batch.targets[:, numbers], reduction="none", beta=0.1),
    )
    return (torch.cat(terms, 1) * batch.weights).mean((0, 2))


def _save(state: dict, out: Path, resume: Path) -> None:
    """Each file is whole or as it was."""
    part = out.with_suffix(".part")
    halved = {name: value.half() if value.is_floating_point() else value for name, value in state["reader"].items()}
    save_file({name: value.cpu().contiguous() for name, value in halved.items()}, part)
    part.replace(out)
    torch.save(state, part)
    part.replace(resume)
