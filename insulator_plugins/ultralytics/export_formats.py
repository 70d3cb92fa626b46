"""Which of the host's export formats can hold our heads."""

from insulator_plugins.errors import InsulatorError

# These convert the graph as it is, or ask the head for shares of the image, which `PluginDetect` gives.
SUPPORTED = (
    *("torchscript", "onnx", "openvino", "engine", "coreml", "mlmodel", "coreai", "saved_model", "pb", "edgetpu"),
    *("litert", "paddle", "mnn", "ncnn", "rknn", "executorch", "axelera", "deepx", "qnn", "ascend", "xilinx"),
)
REFUSED = {
    "imx": "it replaces the head's decoding with that of the host's own head",
    "hailo": "it cuts the graph at layers that only the host's own head has",
}


def require_exportable(name: str) -> None:
    if name not in SUPPORTED:
        reason = REFUSED.get(name, "this release of insulator-plugins does not know what it asks of a head")
        raise InsulatorError(
            f"format={name} cannot hold this package's heads: {reason}. Export to ONNX, or train a model that ends "
            "in the stock Detect."
        )
