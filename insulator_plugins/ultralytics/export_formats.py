"""Which of the host's export formats can hold our heads."""

from insulator_plugins.errors import InsulatorError
from insulator_plugins.ultralytics.host import log

# Each has been compared with PyTorch, by `benchmarks.accuracy.exports`.
SUPPORTED = ("torchscript", "onnx", "openvino", "ncnn", "coreml", "litert", "executorch")
# These convert the graph as it is, or ask the head for shares of the image, which `PluginDetect` gives.
UNTESTED = (
    *("engine", "mlmodel", "coreai", "saved_model", "pb", "edgetpu", "paddle", "mnn", "rknn", "axelera", "deepx"),
    *("qnn", "ascend", "xilinx"),
)
REFUSED = {
    "imx": "it replaces the head's decoding with that of the host's own head",
    "hailo": "it cuts the graph at layers that only the host's own head has",
}


def require_exportable(name: str) -> None:
    """Stop at a format that cannot hold our heads, and warn of one that has not been run."""
    if name in UNTESTED:
        log(f"format={name} is untested with this package's heads. Compare the export by `yolo val`.", warning=True)
    elif name not in SUPPORTED:
        reason = REFUSED.get(name, "this release of insulator-plugins does not know what it asks of a head")
        raise InsulatorError(
            f"format={name} cannot hold this package's heads: {reason}. Export to ONNX, or train a model that ends "
            "in the stock Detect."
        )
