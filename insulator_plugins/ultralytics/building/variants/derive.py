"""A variant's YAML, made from the installed host's own. The blocks stand where the papers put them."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

import yaml

from insulator_plugins.errors import InsulatorError
from insulator_plugins.ultralytics.building.variants.graph import Graph, Row
from insulator_plugins.ultralytics.building.variants.names import Variant


def derive(variant: Variant) -> dict[str, Any]:
    model = yaml.safe_load(stock_yaml(variant).read_bytes())
    scale = variant.scale or next(iter(model["scales"]))
    graph = Graph(model)
    if "mnv1" in variant.words:  # at full width it would double the smallest models
        _replace_trunk(graph, Row([], "MobileNetV1", [{"width": 0.5 if scale == "n" else 1.0}]))
    if "mnv2" in variant.words:
        _replace_trunk(graph, Row([], "TimmBackbone", [{"name": "mobilenetv2_100.ra_in1k"}]))
    for word, edit in (("eca", _add_eca), ("scse", _add_scse), ("bifpn", _weigh_fusions), ("dw", _separate_neck)):
        if word in variant.words:
            edit(graph)
    # The host takes the first scale if a file's name has none.
    return model | {"scales": {scale: model["scales"][scale]} | model["scales"]} | graph.sections()


def stock_yaml(variant: Variant) -> Path:
    host, name = find_spec("ultralytics"), f"{variant.family}{variant.suffix}.yaml"
    if host is None or host.origin is None:
        raise InsulatorError('variants are made from Ultralytics\' YAMLs. Run: pip install "ultralytics"')
    for path in Path(host.origin).parent.glob(f"cfg/models/*/{name}"):
        return path
    raise InsulatorError(f"Ultralytics has no {name} to make this variant from")


def _replace_trunk(graph: Graph, trunk: Row) -> None:
    """It replaces all before SPPF. Its levels are brought to the stock widths, so the rest keeps its shapes."""
    if len(graph.taps) != 3:
        raise InsulatorError("a MobileNet trunk gives P3, P4 and P5, so it does not go with -p2 or -p6")
    kept = next(index for index, row in enumerate(graph.rows) if row.module == "SPPF")
    new = [trunk]
    for level, old in zip(("P3", "P4", "P5"), [*graph.taps[:2], graph.rows[kept - 1]], strict=True):
        picked = Row([trunk], "Level", [level])
        new += [picked, Row([picked], "Conv", [old.arguments[0], 1, 1])]
        graph.redirect(old, new[-1])
    graph.rows[:kept] = new
    graph.backbone_end = trunk  # so that `freeze_epochs` freezes no untrained layer


def _add_eca(graph: Graph) -> None:
    for tap in graph.taps:
        graph.insert_after(tap, "ECA")


def _add_scse(graph: Graph) -> None:
    for row in [*graph.taps, *(row for row in graph.neck if row.module == "nn.Upsample")]:
        graph.insert_after(row, "scSE", readers=graph.neck)


def _weigh_fusions(graph: Graph) -> None:
    fusions = [row for row in graph.neck if row.module == "Concat"]
    for fusion in fusions:
        fusion.module = "BiFPN_Concat"
        # On the way up, a middle level reads the block after its fusion on the way down. It gains that fusion's tap.
        for earlier in fusion.inputs[-1].inputs:
            if earlier in fusions:
                fusion.inputs.append(earlier.inputs[-1])


def _separate_neck(graph: Graph) -> None:
    for row in graph.neck:
        if row.module == "Conv":
            row.module = "DBRCBR"
        elif row.module in ("C2", "C2f", "C3k2"):
            row.module, row.arguments = "Separable", [row.module, *row.arguments]
