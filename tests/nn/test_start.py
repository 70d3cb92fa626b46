"""What the networks are like before any training."""

import pytest
import torch

from insulator_plugins import create_model, list_models
from insulator_plugins.detection.boxes import Targets, cell_grid

PLAIN = [name for name in list_models() if name.endswith(("yolov4_scse", "v1_yolov4", "v2_yolov4"))]


@pytest.mark.parametrize("name", PLAIN)
def test_the_first_gradient_is_tame(name):
    torch.manual_seed(0)
    model = create_model(name)
    targets = Targets(torch.arange(2), torch.zeros(2).long(), torch.tensor([[20.0, 30, 110, 90], [50, 50, 70, 80]]))
    sum(model.head.loss(model(torch.rand(2, 3, 128, 128)), targets).values()).backward()
    assert torch.nn.utils.clip_grad_norm_(model.parameters(), 1) < 10_000


@pytest.mark.skipif(torch.__version__ < "2.3", reason="its torch.export traces with Dynamo alone")
def test_exporting_leaves_no_fake_tensor_in_the_grid_cache():
    class Grid(torch.nn.Module):
        def forward(self, feature):
            return cell_grid(feature) + feature.sum()

    feature = torch.zeros(1, 1, 3, 17)
    torch.export.export(Grid(), (feature,), strict=False)
    assert type(cell_grid(feature)) is torch.Tensor
    assert cell_grid(feature)[2, 16].tolist() == [16, 2]
