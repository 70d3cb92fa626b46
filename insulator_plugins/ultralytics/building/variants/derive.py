"""A variant's YAML, made from the installed host's own. The blocks stand where the papers put them."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

import yaml

from insulator_plugins.errors import InsulatorError
from insulator_plugins.ultralytics.arguments import VARIANT_KEY
from insulator_plugins.ultralytics.building.variants.graph import Graph, Row
from insulator_plugins.ultralytics.building.variants.names import BACKBONES, Variant

# In the order in which they follow a stage, where a name has several.
STAGE_ATTENTION: dict[str, tuple[str, list[Any]]] = {
    "eca": ("ECA", []),
    "se": ("TimmAttention", ["se"]),
    "cbam": ("TimmAttention", ["cbam"]),
    "ca": ("TimmAttention", ["coord"]),
    "simam": ("SimAM", []),
}


def derive(variant: Variant) -> dict[str, Any]:
    model = yaml.safe_load(stock_yaml(variant).read_bytes())
    scale = variant.scale or next(iter(model["scales"]))
    graph = Graph(model)
    if "p2" in variant.words:
        _add_p2(graph)
    if variant.words & BACKBONES.keys() and "p6" in variant.suffix:
        raise InsulatorError("a MobileNet backbone ends at P5, so it does not go with -p6")
    if "mnv1" in variant.words:  # at full width it would double the smallest models
        _replace_backbone(graph, "MobileNetV1", {"width": 0.5 if scale == "n" else 1.0})
    if "mnv2" in variant.words:
        _replace_backbone(graph, "TimmBackbone", {"name": "mobilenetv2_100.ra_in1k"})
    for word, (module, arguments) in STAGE_ATTENTION.items():
        for tap in graph.taps if word in variant.words else ():
            graph.insert_after(tap, module, arguments)
    for word, edit in (("scse", _add_scse), ("bifpn", _weigh_fusions), ("dw", _separate_neck)):
        if word in variant.words:
            edit(graph)
    # The host takes the first scale if a file's name has none.
    return (
        {VARIANT_KEY: True} | model | {"scales": {scale: model["scales"][scale]} | model["scales"]} | graph.sections()
    )


def stock_yaml(variant: Variant) -> Path:
    scale = (variant.scale or "n") if variant.family == "yolov10" else ""  # that family has a file for each
    host, name = find_spec("ultralytics"), f"{variant.family}{scale}{variant.suffix}.yaml"
    if host is None or host.origin is None:
        raise InsulatorError('variants are made from Ultralytics\' YAMLs. Run: pip install "ultralytics"')
    for path in Path(host.origin).parent.glob(f"cfg/models/*/{name}"):
        return path
    raise InsulatorError(f"Ultralytics has no {name} to make this variant from")


def _add_p2(graph: Graph) -> None:
    """One more step down the neck and back up, at half of P3's width, as in the host's own -p2 models."""
    head = graph.rows[-1]
    block = head.inputs[0]
    fusion = block.inputs[0]
    upsample, p3_tap = fusion.inputs
    downsample = next(row for row in graph.neck if row.inputs == [block])
    p2_tap = p3_tap.inputs[0].inputs[0]  # before the strided convolution that begins P3's stage
    width = block.arguments[0] // 2

    is_reduced = upsample.inputs[0].module == "Conv"  # YOLOv5 narrows a level before it upsamples it
    new = [upsample.inputs[0].copy([block], width)] if is_reduced else []
    across = new[0] if is_reduced else block
    new.append(upsample.copy([across]))
    new.append(fusion.copy([new[-1], p2_tap]))
    # YOLO12's block refuses so few channels. Without its attention it is a C3k2 in all but name.
    p2 = (
        Row([new[-1]], "C3k2", [width, True], block.repeats)
        if block.module == "A2C2f"
        else block.copy([new[-1]], width)
    )
    new += [p2, downsample.copy([p2], width)]
    new.append(fusion.copy([new[-1], across]))
    new.append(block.copy([new[-1]]))

    graph.redirect(block, new[-1])
    for rows in (graph.rows, graph.neck):
        place = rows.index(block) + 1
        rows[place:place] = new
    head.inputs.insert(0, p2)
    graph.taps.insert(0, p2_tap)


def _replace_backbone(graph: Graph, module: str, settings: dict[str, Any]) -> None:
    """It replaces all before SPPF. Its levels are brought to the stock widths, so the rest keeps its shapes."""
    end = graph.rows.index(graph.backbone_end) + 1
    kept = next((index for index, row in enumerate(graph.rows) if row.module == "SPPF"), end)  # YOLO12 has none
    levels = range(6 - len(graph.taps), 6)
    new = [Row([], module, [settings | ({"out_indices": [1, 2, 3, 4]} if 2 in levels else {})])]
    for level, old in zip(levels, [*graph.taps[:-1], graph.rows[kept - 1]], strict=True):
        picked = Row([new[0]], "Level", [f"P{level}"])
        new += [picked, Row([picked], "Conv", [old.arguments[0], 1, 1])]
        graph.redirect(old, new[-1])
    graph.rows[:kept] = new
    graph.backbone_end = new[0]  # so that `freeze_epochs` freezes no untrained layer


def _add_scse(graph: Graph) -> None:
    for row in [*graph.taps, *(row for row in graph.neck if row.module == "nn.Upsample")]:
        graph.insert_after(row, "scSE", [], readers=graph.neck)


def _weigh_fusions(graph: Graph) -> None:
    fusions = [row for row in graph.neck if row.module == "Concat"]
    for fusion in fusions:
        fusion.module = "BiFPN_Concat"
        # On the way up, a middle level reads the block after its fusion on the way down. It gains that fusion's tap.
        earlier = fusion.inputs[-1]
        while earlier in graph.neck and earlier not in fusions:  # in YOLOv5, through a 1x1 convolution too
            earlier = earlier.inputs[0]
        if earlier in fusions:
            fusion.inputs.append(earlier.inputs[-1])


def _separate_neck(graph: Graph) -> None:
    for row in graph.neck:
        if row.module == "Conv" and row.arguments[1] > 1:
            row.module = "DBRCBR"
        elif row.module in ("C2", "C2f", "C3", "C3k2", "A2C2f"):
            row.module, row.arguments = "Separable", [row.module, *row.arguments]
