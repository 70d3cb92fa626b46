import re

import pytest
import torch
from support import REPOSITORY
from ultralytics import YOLO
from ultralytics.nn import tasks
from yolo_support import write_yaml

from insulator_plugins.errors import InsulatorError
from insulator_plugins.nn import BACKBONES, NECKS
from insulator_plugins.ultralytics.building import rows
from insulator_plugins.ultralytics.building.row_names import ROW_NAMES
from insulator_plugins.zoo.specs import HEAD_ROWS

SCALES = tasks.yaml_model_load("yolo11n.yaml")["scales"]
DOCS = REPOSITORY / "docs/blocks.md"
STEM = [-1, 1, "Conv", [64, 3, 8]]
DETECT = [[-1], 1, "Detect", ["nc"]]


def test_the_list_of_row_names_is_complete():
    blocks = {*rows.GATES, *rows.CONVOLUTIONS, *rows.FUSIONS, rows.SPP_ROW, "Separable", "Level"}
    assert set(ROW_NAMES) == {*blocks, *BACKBONES, *NECKS, *HEAD_ROWS}


@pytest.mark.parametrize("scale", SCALES)
def test_every_block_is_a_row_at_every_scale(scale, tmp_path):
    blocks = [
        [-1, 1, "scSE", []],
        [-1, 2, "ECA", [5]],
        [-1, 1, "CBR", [96, 3, {"activation": "leaky"}]],
        [-1, 1, "CBH", [64]],
        [-1, 4, "DBRCBR", [128]],
        [-1, 4, "BCSP", [64, False]],
        [-1, 1, "YOLOv4SPP", []],
        [-1, 1, "Conv", [32]],
        [[-1, 1], 1, "Concat", [1]],
    ]
    write_yaml(tmp_path / f"my_yolo11{scale}.yaml", [STEM, *blocks], [DETECT], scales=SCALES)
    model = YOLO(f"my_yolo11{scale}.yaml").model.eval()

    depth, width, _ = SCALES[scale]
    assert [block.pointwise.conv.out_channels for block in model.model[5]] == [128 * width] * int(4 * depth)
    assert len(model.model[6].main) == 2 + 4 * depth
    assert model.model[8].conv.in_channels == 4 * 64 * width
    assert model(torch.rand(1, 3, 64, 32))[0].shape == (1, 6, 8 * 4)


def test_our_neck_and_head_take_stock_layers(tmp_path):
    stock = [STEM, [-1, 1, "Conv", [24, 3, 2]], [-1, 1, "Conv", [48, 3, 2]]]
    ours = [[[0, 1, 2], 1, "BiFPN", [16, 1]], [-1, 1, "YOLOv5Detect", ["nc"]]]
    assert YOLO(write_yaml(tmp_path / "m.yaml", stock, ours)).model.stride.tolist() == [8, 16, 32]


def test_a_stock_head_takes_our_backbone(tmp_path):
    backbone = [
        [-1, 1, "YOLOv5Backbone", [{"width": 8}]],
        [0, 1, "Index", [32, 0]],
        [0, 1, "Index", [128, 2]],
    ]
    model = YOLO(write_yaml(tmp_path / "m.yaml", backbone, [[[1, 2], 1, "Detect", ["nc"]]]))
    assert model.model.stride.tolist() == [8, 32]


@pytest.mark.parametrize(
    ("head", "arguments", "task"), [("Detect", [], "detect"), ("Segment", [8, 16], "segment"), ("OBB", [1], "obb")]
)
@pytest.mark.parametrize(
    ("neck", "source"),
    [([], -1), ([[-1, 1, "BiFPN", [16, 1]]], [1]), ([[[0], 1, "YOLOv4Neck", [{"width": 8}]]], [1] * 3)],
)
def test_a_stock_head_reads_our_backbone_or_neck_directly(head, arguments, task, neck, source, tmp_path):
    backbone = [[-1, 1, "YOLOv5Backbone", [{"width": 4}]]]
    model = YOLO(write_yaml(tmp_path / "m.yaml", backbone, [*neck, [source, 1, head, ["nc", *arguments]]]))
    assert (model.task, model.model.stride.tolist()) == (task, [8, 16, 32])
    assert len(model.predict(torch.rand(2, 3, 64, 96))) == 2


def test_a_stock_row_takes_one_level_by_its_name(tmp_path):
    def build(*rows):
        return YOLO(write_yaml(tmp_path / "m.yaml", [[-1, 1, "YOLOv5Backbone", [{"width": 4}]], *rows], [DETECT]))

    assert build([0, 1, "Level", ["P4"]], [-1, 1, "Conv", [16]]).model.stride.tolist() == [16]
    with pytest.raises(InsulatorError, match=r"one of \[P3\], \[P4\], \[P5\]"):
        build([0, 1, "Level", [1]])
    for row in ([-1, 1, "Conv", [16]], [-1, 1, "ECA", []], [[0, 0], 1, "Concat", [1]]):
        with pytest.raises(InsulatorError, match=r"pick one with a row such as \[[01], 1, Level, \[P4\]\]"):
            build(row)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ([-1, 1, "SCSE", []], "did you mean scSE"),
        ([-1, 1, "Cnov", [8]], "did you mean Conv"),
        ([-1, 1, "ECA", [256]], "If that is a channel count"),
        ([-1, 1, "scSE", [{"ratio": 2}]], "ratio"),
        ([-1, 1, "DBRCBR", []], "output channels"),
        ([-1, 1, "CBR", [8, {"activation": "swish"}]], "choose from"),
        ([[0, 1], 1, "ECA", []], "one input"),
        ([7, 1, "ECA", []], "not an earlier row"),
        ([-1, "ECA", []], "a row is"),
        ([-1, 1, "BiFPN", []], "two or more feature levels, and got 1"),
        ([[0, 1], 1, "BiFPN", []], r"strides \[8, 8\]"),
        ([-1, 2, "YOLOv4SPP", []], "cannot be repeated"),
        ([-1, 1, "MobileNetV1", []], "RGB image"),
        ([-1, 1, "YOLOv5Detect", ["nc"]], "last row"),
        ([-1, 1, "Conv", []], "index out of range"),
        ([-1, 1, "BiFPN_Concat", [1]], "two or more inputs"),
        ([[0, 1], 1, "BiFPN_Concat", [0]], r"write BiFPN_Concat, \[1\]"),
        ([[0, 1], 1, "BiFPN_Add", [5]], "out_channels"),
        ([[0, 1], 1, "BiFPN_Add", ["fast"]], "whole numbers"),
        ([-1, 1, "TimmAttention", []], "name of one timm block"),
        ([-1, 1, "TimmAttention", ["sse"]], "names include se"),
        ([-1, 1, "TimmAttention", ["halo"]], "maps of any size"),
        ([-1, 1, "Separable", [64]], "a stock block"),
        ([-1, 1, "Separable", ["Conv", 64, 3]], r"write \[-1, 1, DBRCBR, \[64, 3\]\]"),
        ([-1, 1, "Level", ["P3"]], "several levels"),
        ([-1, "two", "ECA", []], "whole number"),
        ([[], 1, "Concat", [1]], "not an earlier row"),
        ([-1, 1, "nn.Conv2d", [3, 8, 1]], "channels"),
    ],
)
def test_a_wrong_row_is_named_with_its_cause(row, cause, tmp_path):
    with pytest.raises(InsulatorError, match=rf"mine\.yaml, row 2 .*{cause}"):
        YOLO(write_yaml(tmp_path / "mine.yaml", [STEM, [-1, 1, "ECA", []], row], [DETECT]))


def test_a_failed_parse_leaks_no_activation(tmp_path):
    before = tasks.Conv.default_act
    backbone = [STEM, [-1, 1, "ECA", []], [-1, 1, "Conv", []]]
    with pytest.raises(InsulatorError):
        YOLO(write_yaml(tmp_path / "m.yaml", backbone, [DETECT], activation="torch.nn.ReLU()"))
    assert tasks.Conv.default_act is before


def test_a_local_file_wins_over_a_shipped_name(tmp_path):
    write_yaml(tmp_path / "mnv1_yolov4_scse.yaml", [STEM], [DETECT])
    assert len(YOLO("mnv1_yolov4_scse.yaml").model.model) == 2


@pytest.mark.parametrize("page", re.findall(r"```yaml\n(nc:.*?)```", DOCS.read_text(encoding="utf-8"), re.DOTALL))
def test_the_yamls_in_the_docs_build(page, tmp_path):
    (tmp_path / "page.yaml").write_text(page, encoding="utf-8")
    assert YOLO("page.yaml").model.stride.tolist() == [8, 16, 32]


def test_the_example_trains(short_run):
    model = YOLO(REPOSITORY / "examples/ultralytics/mixed_rows.yaml")
    model.train(**short_run | {"imgsz": 64})
    assert {"scSE", "ECA"} <= {type(layer).__name__ for layer in model.model.model}


@pytest.mark.parametrize("name", [name for name in BACKBONES if name != "DinoBackbone"])
def test_backbones_take_out_indices(name, tmp_path, monkeypatch):
    monkeypatch.setattr("insulator_plugins.ultralytics.building.parser.PROBE_SIZE", 32)
    settings = {"out_indices": [1, 2]} | ({"name": "ghostnet_100"} if name == "TimmBackbone" else {})
    model = YOLO(write_yaml(tmp_path / "m.yaml", [[-1, 1, name, [settings]]], [[-1, 1, "TaskAlignedDetect", ["nc"]]]))
    model.save("m.pt")
    assert YOLO("m.pt").model(torch.rand(1, 3, 32, 32))[0].shape[2] == 8 * 8 + 4 * 4


def test_a_backbone_without_batch_norm_trains_exports_and_keeps_what_it_learnt(short_run, hub_trunk, tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    published = hub_trunk("convnext_atto").stem[0].weight
    backbone = [[-1, 1, "TimmBackbone", [{"name": "convnext_atto"}]]]
    file = write_yaml(tmp_path / "m.yaml", backbone, [[-1, 1, "Detect", ["nc"]]])
    arguments = short_run | {"imgsz": 64, "optimizer": "AdamW", "warmup_epochs": 0}
    first, second, image = YOLO(file), YOLO(file), torch.rand(1, 3, 64, 96)
    first.train(**arguments, lr0=0.001)
    second.train(**arguments, lr0=1e-9, pretrained=str(first.trainer.last))
    learnt, kept = (model.model.model[0].stages.network.stem_0.weight for model in (first, second))
    assert 5e-4 < (learnt - published).abs().max() < 5e-3
    torch.testing.assert_close(kept, learnt, atol=1e-4, rtol=0)

    session = onnxruntime.InferenceSession(first.export(format="onnx", imgsz=(64, 96), simplify=False))
    found = torch.from_numpy(session.run(None, {"images": image.numpy()})[0])
    torch.testing.assert_close(found, first.model(image)[0], atol=0.01, rtol=0.01)
