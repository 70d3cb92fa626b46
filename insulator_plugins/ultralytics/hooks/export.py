"""Exports remember their Soft-NMS, and `nms=True` puts it in the graph."""

from collections.abc import Callable
from typing import Any

from insulator_plugins.detection.soft_nms_graph import soft_nms_graph
from insulator_plugins.errors import InsulatorError
from insulator_plugins.ultralytics.host import wraps
from insulator_plugins.ultralytics.suppression import chosen_soft_nms

FORMATS_WITH_LOOPS = ("onnx", "torchscript")


def attach(exporter_module: Any) -> None:
    @wraps(exporter_module, "Exporter.run_callbacks")
    def record_soft_nms(stock: Callable[..., Any], exporter: Any, event: str) -> None:
        args = exporter.args
        if event == "on_export_start" and (soft_nms := chosen_soft_nms(args, exporter.model)):
            if args.nms and args.format not in FORMATS_WITH_LOOPS:
                raise InsulatorError(
                    f"This model uses Soft-NMS, which format={args.format} cannot hold. Leave out nms=True to run "
                    "Soft-NMS after the network, or add soft_nms=False to build hard NMS in."
                )
            exporter.metadata["soft_nms"] = {
                name: getattr(soft_nms, name) for name in ("method", "sigma", "iou_threshold")
            }
        stock(exporter, event)

    @wraps(exporter_module, "NMSModel.forward")
    def suppress_in_graph(stock: Callable[..., Any], wrapper: Any, x: Any) -> Any:
        args = wrapper.args
        if not (soft_nms := chosen_soft_nms(args, wrapper.model)):
            return stock(wrapper, x)
        dense = wrapper.model(x).transpose(1, 2)  # with corners: the exporter has set the head's `xyxy`
        return soft_nms_graph(
            dense[..., :4], dense[..., 4:], soft_nms, args.conf, args.max_det, agnostic=args.agnostic_nms
        )
