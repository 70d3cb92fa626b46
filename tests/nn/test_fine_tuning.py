"""Keeping what a model knows of classes that have no box."""

import pytest
import torch

from insulator_plugins import create_model
from insulator_plugins.nn.fine_tuning import TETHER_STEPS, classes_to_keep, tether


def test_only_classes_that_the_weights_know_are_kept():
    assert classes_to_keep(create_model("insulator_lite.pt"), {0}) == [1, 2]
    assert classes_to_keep(create_model("insulator_lite", num_classes=3, pretrained=False), {0}) == []


@pytest.mark.parametrize("final_rate", [1, 0.01])
def test_a_tether_bounds_the_drift_and_a_falling_rate_does_not_undo_it(final_rate):
    held, free = (torch.nn.Parameter(torch.ones(size)) for size in (1, 2))
    optimizer = torch.optim.AdamW([held, free], lr=0.001, weight_decay=0)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, final_rate, 600)
    tether(optimizer, {free: torch.tensor([False, True])})
    for _ in range(600):
        held.grad, free.grad = -torch.ones(1), -torch.ones(2)
        optimizer.step()
        schedule.step()
    assert held.item() - 1 == pytest.approx(0.001 * TETHER_STEPS, rel=0.05)
    assert free[0] == 1
    assert free[1] > 1.25
