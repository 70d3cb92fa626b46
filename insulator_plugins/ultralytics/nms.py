"""Soft-NMS in front of the host's own post-processing, which then only filters the result."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
import yaml
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from insulator_plugins.detection.boxes import from_centres
from insulator_plugins.detection.postprocess import candidates, suppress
from insulator_plugins.detection.soft_nms import SoftNMS, parse_soft_nms
from insulator_plugins.errors import InsulatorError
from insulator_plugins.ultralytics.arguments import is_iou_unset
from insulator_plugins.ultralytics.layers import export_metadata, network_in, plugin_head


def choose_nms(args: Any, model: Any) -> SoftNMS | None:
    """Sets `args.iou` to the model's own unless the user gave one, and returns the Soft-NMS to use, if any.

    The `soft_nms` argument wins over what the model's YAML or its export's metadata says.
    """
    network, metadata = network_in(model), export_metadata(model)
    head, asked = plugin_head(network), getattr(args, "soft_nms", None)
    own_iou = metadata.get("iou") if head is None else head.nms_iou
    if own_iou is not None and is_iou_unset(args):
        args.iou = float(own_iou)
    setting = (getattr(network, "yaml", None) or metadata).get("soft_nms") if asked is None else asked
    if not (soft_nms := parse_soft_nms(yaml.safe_load(setting) if isinstance(setting, str) else setting)):  # ONNX: text
        return None
    if args.task != "detect" or getattr(model, "end2end", False):
        if asked:
            raise InsulatorError("soft_nms is for box detectors that run NMS after the network, and this is not one")
        return None
    # `iou` keeps its meaning: what hard NMS would remove as a duplicate goes here too.
    return replace(soft_nms, duplicate_iou=args.iou)


def suppressed_rows(
    output: Tensor | Sequence[Tensor],
    soft_nms: SoftNMS,
    args: Any,
    *,
    multi_label: bool,
    agnostic: bool,
    classes: int | Sequence[int] | None = None,
) -> tuple[Tensor, Sequence[Tensor]]:
    """(batch, row, 6) corners, score and class, padded with zeros; and the slots of each image's rows."""
    dense = (output if isinstance(output, Tensor) else output[0]).transpose(1, 2)
    chosen = candidates(dense[..., :4], dense[..., 4:], args.conf, multi_label=multi_label, classes=classes)
    corners = from_centres(*chosen.found.boxes.split(2, dim=1))
    chosen = chosen._replace(found=replace(chosen.found, boxes=corners))
    kept, images, slots = suppress(chosen, soft_nms, args.conf, args.max_det, agnostic=agnostic)
    counts = images.bincount(minlength=len(dense)).tolist()
    rows = torch.column_stack([kept.boxes, kept.scores, kept.labels]).split(counts)
    return pad_sequence(list(rows), batch_first=True), slots.split(counts)
