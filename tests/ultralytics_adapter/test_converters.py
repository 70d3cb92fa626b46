"""NCNN, Core ML, LiteRT and ExecuTorch. Their converters are large, so most environments check only the graph."""

import pytest
import torch
from support import REPOSITORY
from ultralytics import YOLO
from ultralytics.engine.exporter import Exporter
from ultralytics.nn.autobackend import AutoBackend

from benchmarks.accuracy.exports import EXPORTS
from insulator_plugins.errors import InsulatorError
from insulator_plugins.ultralytics.export_formats import SUPPORTED
from insulator_plugins.ultralytics.layers import our_layers

STORED = ["yolov4_0.1", "yolov5_0.1", "timm_trunk_0.1", "blocks_0.2", "dino_0.2"]
CONVERTERS = {"ncnn": "pnnx", "coreml": "coremltools", "litert": "litert_torch", "executorch": "executorch"}
IMAGE = torch.rand(1, 3, 64, 128, generator=torch.Generator().manual_seed(0))


@pytest.fixture(params=STORED)
def model(request, tmp_path):
    YOLO(REPOSITORY / f"tests/stored/{request.param}.pt").save(tmp_path / "model.pt")  # exports land beside it
    return YOLO(tmp_path / "model.pt")


def test_converters_get_only_what_all_of_them_can_hold(model, monkeypatch):
    handed = []
    monkeypatch.setattr(Exporter, "export_ncnn", lambda exporter: handed.append(exporter.model) or "model.pt")
    model.export(format="ncnn", imgsz=IMAGE.shape[2:])
    traced = torch.jit.trace(handed[0], IMAGE, check_trace=False)
    torch.testing.assert_close(traced(IMAGE), model.model(IMAGE)[0], atol=1e-3, rtol=1e-3)
    assert all(weight.is_contiguous() for layer in our_layers(handed[0]) for weight in layer.parameters())

    for node in traced.inlined_graph.nodes():
        assert node.kind() not in ("aten::pixel_unshuffle", "aten::upsample_bicubic2d", "aten::pow", "aten::unbind")
        if node.kind() == "aten::add":
            assert list(node.inputs())[2].toIValue() == 1  # `alpha`


def test_no_integer_tensor_meets_a_float_one():
    """NCNN would report success, and give boxes without size."""

    class Watch(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            kinds = {x.is_floating_point() for x in args if isinstance(x, torch.Tensor)}
            assert len(kinds) < 2 or function is torch.Tensor.type_as, function
            return function(*args, **(kwargs or {}))

    for name in STORED:
        network = YOLO(REPOSITORY / f"tests/stored/{name}.pt").model
        with Watch():
            network(IMAGE)


def test_a_transformer_keeps_its_sizes_free_or_says_why_not(tmp_path):
    YOLO(REPOSITORY / "tests/stored/dino_0.2.pt").save(tmp_path / "model.pt")
    model = YOLO(tmp_path / "model.pt")
    exported = AutoBackend(model.export(format="onnx", imgsz=64, dynamic=True, simplify=False))
    torch.testing.assert_close(exported(IMAGE), model.model(IMAGE)[0], atol=1e-3, rtol=1e-3)
    with pytest.raises(InsulatorError, match="Leave out dynamic=True"):
        model.export(format="coreml", dynamic=True)


@pytest.mark.parametrize("format", CONVERTERS)
def test_the_export_gives_pytorchs_output(format, model, monkeypatch):
    pytest.importorskip(CONVERTERS[format], reason="benchmarks/accuracy/exports.py says how to install the converters")
    monkeypatch.setattr("ultralytics.engine.exporter.file_size", lambda path: 1.0)  # it takes a tiny file for a bad one
    exported = model.export(format=format, imgsz=IMAGE.shape[2:])
    if format == "coreml":
        from benchmarks.accuracy.coreml_graph import run_package

        found = run_package(exported, IMAGE)
    else:
        found = torch.as_tensor(AutoBackend(exported)(IMAGE))
    torch.testing.assert_close(found, model.model(IMAGE)[0], atol=1e-3, rtol=1e-3)


def test_only_formats_that_the_benchmark_runs_pass_without_a_warning(detector, host_log, monkeypatch):
    assert set(SUPPORTED) == {options["format"] for options in EXPORTS.values()}
    monkeypatch.setattr(Exporter, "export_paddle", lambda exporter: "detector.pt")
    YOLO(detector("v4")).export(format="paddle")
    assert "format=paddle is untested" in host_log.text
