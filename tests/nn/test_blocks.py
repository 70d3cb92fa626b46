import pytest
import torch
from torch.nn.functional import max_pool2d

from insulator_plugins.nn import DBRCBR, ECA, SPP, BiFPN, Level, scSE
from insulator_plugins.nn.cpu_kernels import cpu_bfloat16


@pytest.fixture
def x():
    return torch.randn(2, 8, 15, 18, generator=torch.Generator().manual_seed(0))


def test_spp_equals_pools_of_5_9_and_13(x):
    expected = torch.cat([max_pool2d(x, size, 1, size // 2) for size in (1, 5, 9, 13)], dim=1)
    assert torch.equal(SPP()(x), expected)


def test_scse_adds_a_channel_gated_and_a_pixel_gated_copy(x):
    block = scSE(8)
    hidden = (x.mean((2, 3)) @ block.squeeze.weight.flatten(1).T + block.squeeze.bias).relu()
    by_channel = (hidden @ block.excite.weight.flatten(1).T + block.excite.bias).sigmoid()
    by_pixel = (torch.einsum("bchw,c->bhw", x, block.spatial.weight.flatten()) + block.spatial.bias).sigmoid()
    torch.testing.assert_close(block(x), x * by_channel[:, :, None, None] + x * by_pixel[:, None])


def test_eca_gates_each_channel_by_its_neighbours(x):
    block = ECA(8, 3)
    block.conv.weight.data = torch.tensor([[[0.0, 0.0, 1.0]]])
    torch.testing.assert_close(block(x)[:, :-1], x[:, :-1] * x[:, 1:].mean((2, 3), keepdim=True).sigmoid())


@pytest.mark.parametrize(("channels", "size"), [(1, 1), (64, 3), (128, 5), (1024, 5), (2048, 7)])
def test_the_eca_kernel_follows_the_channels(channels, size):
    assert ECA(channels).conv.kernel_size == (size,)


def test_bifpn_is_finite_with_all_fusion_weights_at_zero():
    neck = BiFPN([Level(4, 8), Level(8, 16)], 8, 2, extra_levels=2)
    for name, parameter in neck.named_parameters():
        if name.endswith(".weights"):
            parameter.data.zero_()
    with cpu_bfloat16():
        outputs = neck([torch.randn(2, 4, 13, 10), torch.randn(2, 8, 7, 5)])
    sum(output.float().square().sum() for output in outputs).backward()
    assert [tuple(output.shape[1:]) for output in outputs] == [(8, 13, 10), (8, 7, 5), (8, 4, 3), (8, 2, 2)]
    assert all(parameter.grad.isfinite().all() for parameter in neck.parameters())


def test_bfloat16_follows_float32(x):
    block = DBRCBR(8, 8, stride=2)
    with cpu_bfloat16():
        mixed = block(x)
    assert mixed.dtype == torch.bfloat16
    torch.testing.assert_close(mixed.float(), block(x), atol=0.1, rtol=0)
