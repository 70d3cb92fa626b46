import pytest
import torch

from insulator_plugins.nn.cpu_kernels import cpu_bfloat16, fast_pointwise, in_fastest_layout


@pytest.mark.skipif(not torch.backends.cpu.get_cpu_capability().startswith("AVX"), reason="it is for x86 only")
@pytest.mark.parametrize("settings", [{}, {"stride": 2}, {"padding": 1}, {"groups": 2}, {"bias": False}])
def test_onednn_takes_the_convolution_and_gives_the_same_output_and_gradients(settings):
    torch.manual_seed(0)
    conv, x = torch.nn.Conv2d(32, 16, 1, **settings), torch.rand(1, 32, 27, 30, requires_grad=True)

    def step():
        y = conv(x)
        return y, torch.autograd.grad(y.square().mean(), [x, *conv.parameters()])

    expected = step()
    with torch.profiler.profile() as profile, fast_pointwise(x):
        found = step()
    assert "aten::mkldnn_convolution" in {event.name for event in profile.events()}
    torch.testing.assert_close(found, expected)


def test_a_strided_depthwise_convolution_stays_in_float32_inside_both_contexts():
    conv, x = torch.nn.Conv2d(4, 4, 3, 2, groups=4), torch.rand(1, 4, 9, 9)
    with cpu_bfloat16(), fast_pointwise(x):
        found = conv(x)
    assert torch.equal(found, conv(x))


@pytest.mark.parametrize(
    ("version", "training", "channels_last"),
    [("2.1.2.post104", True, False), ("2.1.2.post104", False, True), ("2.14.1+cpu", True, True)],
)
def test_only_training_on_old_torch_keeps_the_plain_layout(version, training, channels_last, monkeypatch):
    monkeypatch.setattr(torch, "__version__", torch.torch_version.TorchVersion(version))
    with torch.set_grad_enabled(training):
        images = in_fastest_layout(torch.zeros(2, 3, 8, 8))
    assert images.is_contiguous(memory_format=torch.channels_last) == channels_last
