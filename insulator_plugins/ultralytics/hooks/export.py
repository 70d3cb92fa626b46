"""Exports remember their NMS, and `nms=True` puts Soft-NMS in the graph."""

from collections.abc import Callable
from typing import Any

import torch

from insulator_plugins import __version__
from insulator_plugins.detection.soft_nms_graph import soft_nms_graph
from insulator_plugins.errors import InsulatorError
from insulator_plugins.ultralytics.export_formats import require_exportable
from insulator_plugins.ultralytics.hooks.patch import wraps
from insulator_plugins.ultralytics.host import require_hooks
from insulator_plugins.ultralytics.layers import EXPORT_MARK, our_layers, plugin_head
from insulator_plugins.ultralytics.nms import choose_nms

FORMATS_WITH_LOOPS = ("onnx", "torchscript")


def metadata(exporter_module: Any) -> None:
    @wraps(exporter_module, "Exporter.run_callbacks")
    def record_nms(stock: Callable[..., Any], exporter: Any, event: str, *args: Any, **kwargs: Any) -> Any:
        if event == "on_export_start":
            _complete_metadata(exporter)
            _suit_the_converter(exporter)
        return stock(exporter, event, *args, **kwargs)


def soft_nms_in_graph(exporter_module: Any) -> None:
    @wraps(exporter_module, "NMSModel.forward")
    def suppress_in_graph(stock: Callable[..., Any], wrapper: Any, x: Any, *args: Any, **kwargs: Any) -> Any:
        options = wrapper.args
        if not (soft_nms := choose_nms(options, wrapper.model)):
            return stock(wrapper, x, *args, **kwargs)
        dense = wrapper.model(x).transpose(1, 2)  # with corners: the exporter has set the head's `xyxy`
        return soft_nms_graph(
            dense[..., :4], dense[..., 4:], soft_nms, options.conf, options.max_det, agnostic=options.agnostic_nms
        )


def _complete_metadata(exporter: Any) -> None:
    args, model = exporter.args, exporter.model
    if soft_nms := choose_nms(args, model):
        if args.nms and args.format not in FORMATS_WITH_LOOPS:
            raise InsulatorError(
                f"This model uses Soft-NMS, which format={args.format} cannot hold. Leave out nms=True to run "
                "Soft-NMS after the network, or add soft_nms=False to build hard NMS in."
            )
        if args.nms:
            require_hooks("export with NMS")
        exporter.metadata["soft_nms"] = {name: getattr(soft_nms, name) for name in ("method", "sigma", "iou_threshold")}
    if our_layers(model):
        exporter.metadata[EXPORT_MARK] = __version__
        if args.nms:
            exporter.metadata["conf"] = args.conf  # no lower one can be asked of it later
    if plugin_head(model) is not None:
        require_exportable(args.format)
        exporter.metadata["iou"] = args.iou


def _suit_the_converter(exporter: Any) -> None:
    """On the exporter's own copy of the model. TorchScript runs in torch itself, and needs none of it."""
    args = exporter.args
    if args.format == "torchscript" or not (layers := our_layers(exporter.model)):
        return
    from insulator_plugins.nn import DinoBackbone
    from insulator_plugins.nn.fusion import Fusion

    # ExecuTorch refuses channels-last weights.
    for module in torch.nn.ModuleList(layers).to(memory_format=torch.contiguous_format).modules():
        if isinstance(module, Fusion):
            module.has_scaled_add = False
        elif isinstance(module, DinoBackbone) and not args.dynamic:
            module.fix_size(*exporter.imgsz)
        elif isinstance(module, DinoBackbone) and args.format in ("coreml", "mlmodel"):
            raise InsulatorError("Core ML cannot resize a transformer's position embeddings. Leave out dynamic=True.")
