"""Finding the plugin's parts in an Ultralytics model, without importing the networks."""

from typing import Any

import torch

from insulator_plugins.ultralytics.arguments import VARIANT_KEY

EXPORT_MARK = "insulator_plugins"  # in the metadata of an export that has plugin layers


def our_layers(model: Any) -> list[Any]:
    """The layers that plugin rows built. A repeated row is a Sequential of them."""
    layers = getattr(model, "model", None)
    if not isinstance(layers, torch.nn.Sequential):
        return []
    return [layer for layer in layers if is_our_layer(layer)]


def is_our_layer(layer: torch.nn.Module) -> bool:
    return str(vars(layer).get("type")).startswith("insulator_plugins.")


def needs_plugin(model: Any) -> bool:
    """Whether it has our layers, or a user's. Those are not `our_layers`: the host trains and fuses them as its own."""
    layers = getattr(model, "model", None)
    return isinstance(layers, torch.nn.Sequential) and any(
        is_our_layer(one) or "is_users" in vars(one) for one in layers
    )


def has_shifted_rows(model: Any) -> bool:
    """Whether the plugin has had a hand in its rows, so that weights must be paired and not matched by index."""
    return needs_plugin(model) or VARIANT_KEY in getattr(model, "yaml", ())


def plugin_head(model: Any) -> Any:
    """The model's `insulator_plugins.nn.Head`, or None if it has a stock one."""
    layers = our_layers(model)
    return getattr(layers[-1], "head", None) if layers else None


def our_batch_norms(model: Any) -> list[torch.nn.BatchNorm2d]:
    return [m for layer in our_layers(model) for m in layer.modules() if isinstance(m, torch.nn.BatchNorm2d)]


def detector_in(model: Any) -> Any:
    """Without the host's wrappers for several GPUs and distillation. A compiled model passes attributes through."""
    for wrapped in ("module", "student_model"):
        model = getattr(model, wrapped, model)
    return model


def network_in(model: Any) -> Any:
    """The torch model behind the backend that predicts and validates. An export has none, and stays as it is."""
    inner = getattr(model, "model", None)
    return detector_in(inner if isinstance(inner, torch.nn.Module) and hasattr(inner, "yaml") else model)


def export_metadata(model: Any) -> dict[str, Any]:
    return getattr(model, "metadata", None) or {}


def is_ours(model: Any) -> bool:
    """Whether a model, a backend or an export has plugin layers. Early exports show it by their head alone."""
    metadata = export_metadata(model)
    return bool(our_layers(network_in(model))) or EXPORT_MARK in metadata or metadata.get("head") == "PluginDetect"
