import copy
import pickle

import pytest
import torch
from support import unsettle_batch_norms
from torch.nn.functional import max_pool2d

from insulator_plugins.nn import DBRCBR, ECA, SPP, BiFPN, Level, SimAM, TimmAttention, WeightedConcat, WeightedSum, scSE
from insulator_plugins.nn.bifpn import FusionNode
from insulator_plugins.nn.cpu_kernels import cpu_bfloat16
from insulator_plugins.nn.folding import fold_batch_norms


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


@pytest.mark.parametrize(("gate", "arguments"), [(ECA, []), (scSE, []), (TimmAttention, ["cbam"])])
def test_a_gate_can_start_as_the_identity_and_learn_from_there(gate, arguments, x):
    block = gate(8, *arguments, start_as_identity=True)
    assert torch.equal(block(x), x)
    block(x).square().mean().backward()
    torch.optim.SGD(block.parameters(), 0.01).step()
    assert block(x).square().sum() < x.square().sum()


def test_eca_weights_that_were_trained_without_a_gain_keep_their_meaning(x):
    trained, block = ECA(8), ECA(8, start_as_identity=True)
    block.load_state_dict({}, strict=False)
    assert torch.equal(block(x), x)
    block.load_state_dict(trained.state_dict())
    assert torch.equal(block(x), trained(x))


@pytest.mark.parametrize("name", ["se", "ese", "eca", "cbam", "lcbam", "gc", "sk", "splat", "nl"])
def test_a_timm_block_pickles_without_timms_classes_before_and_after_folding(name, x):
    x = x.repeat(1, 4, 1, 1)
    block = unsettle_batch_norms(TimmAttention(32, name)).eval()
    expected = block.block(x)
    for _ in range(2):
        stored = pickle.dumps(block)
        assert b"timm." not in stored
        torch.testing.assert_close(pickle.loads(stored)(x), expected)
        fold_batch_norms(block)


@pytest.mark.parametrize("count", [2, 3, 7])
def test_a_fusion_starts_as_the_plain_concatenation_or_sum(count, x):
    inputs = [x + index for index in range(count)]
    assert torch.equal(WeightedConcat([8] * count)(inputs), torch.cat(inputs, 1))
    assert torch.equal(WeightedSum([8] * count, 8)(inputs), sum(inputs))


def test_fusion_weights_are_shares_and_a_negative_one_shuts_its_input(x):
    fusion = WeightedConcat([8] * 3)
    fusion.weights.data = torch.tensor([4.0, -1.0, 2.0])
    torch.testing.assert_close(fusion([x] * 3), torch.cat([2 * x, 0 * x, x], 1), rtol=1e-4, atol=0)


@pytest.mark.parametrize("weights", [[0.5, 2.0, 1.0], [0.0, -1.0, 0.0]])
@pytest.mark.parametrize(
    ("make", "products"),
    [
        (lambda: FusionNode(3, 8, "relu"), 0),
        (lambda: FusionNode(3, 8, "hardswish"), 1),
        (lambda: WeightedSum([8] * 3, 16), 1),
        (lambda: WeightedConcat([8] * 3), 3),
    ],
)
def test_a_folded_fusion_gives_the_same_and_normalises_nothing(make, products, weights, x):
    inputs = [x, x.flip(2), x.flip(3)]
    fusion = unsettle_batch_norms(make()).eval()
    fusion.weights.data = torch.tensor(weights)
    folded = copy.deepcopy(fusion)
    for _ in range(2):  # hosts fuse a model again
        fold_batch_norms(folded)
    torch.testing.assert_close(folded(inputs), fusion(inputs))
    operators = [node.kind() for node in torch.jit.trace(folded, [inputs], check_trace=False).inlined_graph.nodes()]
    assert not {"aten::div", "aten::sum"} & set(operators)
    assert operators.count("aten::mul") == (products if max(weights) > 0 else max(products, 1))


def test_simam_by_hand():
    x = torch.tensor([1.0, 1, 1, 5]).view(1, 1, 2, 2)  # a mean of 2 and a variance of 3
    inverse_energy = (torch.tensor([1.0, 1, 1, 9]) + 2 * 3 + 2 * 0.5) / (4 * (3 + 0.5))
    torch.testing.assert_close(SimAM(1, 0.5)(x).flatten(), x.flatten() * inverse_energy.sigmoid())
