"""A training step as Ultralytics takes it, against the same step on the plain module."""

from collections.abc import Callable

import torch
from ultralytics import YOLO

from benchmarks.speed.timing import spread, take_turns
from insulator_plugins.ultralytics.head import Criterion
from insulator_plugins.zoo.specs import Detector, read_spec

MODELS = ("mnv1_yolov4_scse", "yolov5s_eca_bifpn")
BATCH, SIZE, BOXES_PER_PHOTO, ROUNDS = 4, 384, 8, 5


def random_batch(device: str) -> dict[str, torch.Tensor]:
    boxes = BATCH * BOXES_PER_PHOTO
    batch = {
        "img": torch.rand(BATCH, 3, SIZE, SIZE),
        "batch_idx": torch.arange(boxes) % BATCH,
        "cls": torch.zeros(boxes, 1),
        "bboxes": torch.cat([0.2 + 0.6 * torch.rand(boxes, 2), 0.02 + 0.38 * torch.rand(boxes, 2) ** 2], dim=1),
    }
    return {key: value.to(device) for key, value in batch.items()}


def stepper(model: torch.nn.Module, loss: Callable) -> Callable:
    optimizer = torch.optim.SGD(model.train().parameters(), lr=0.001, momentum=0.9)

    def step() -> torch.Tensor:
        total = loss()[0].sum()
        total.backward()
        optimizer.step()
        optimizer.zero_grad()
        return total.detach()

    return step


def training_ratios(name: str, device: str) -> dict[str, str]:
    torch.manual_seed(0)
    batch = random_batch(device)
    hosted, plain = YOLO(f"{name}.yaml").model.to(device), Detector(read_spec(name)).to(device)
    plain.load_state_dict(dict(zip(plain.state_dict(), hosted.state_dict().values(), strict=True)))
    criterion = Criterion(plain.head)
    with torch.no_grad():
        maps = [raw.requires_grad_() for raw in plain(batch["img"])]
    candidates = {
        "hosted": stepper(hosted, lambda: hosted.loss(batch)),
        "plain": stepper(plain, lambda: criterion({"feats": plain(batch["img"])}, batch)),
        "loss": lambda: criterion({"feats": maps}, batch)[0].sum().backward(),
    }
    torch.testing.assert_close(candidates["hosted"](), candidates["plain"](), rtol=0.001, atol=0)
    times = take_turns(candidates, ROUNDS, warmups=1)
    return {
        f"`{name}`, a training step against the plain module": spread(times["plain"] / times["hosted"], ".2f"),
        f"`{name}`, assignment and loss as a share of it": spread(times["loss"] / times["hosted"], ".1%"),
    }
