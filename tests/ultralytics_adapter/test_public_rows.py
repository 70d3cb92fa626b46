"""Rows as public YAMLs write them: each builds, or its error holds a line that does."""

import pytest
import torch
from ultralytics import YOLO
from ultralytics.nn import tasks
from yolo_support import eager, write_yaml

from insulator_plugins.errors import InsulatorError
from insulator_plugins.nn import ECA, WeightedConcat, WeightedSum, scSE
from insulator_plugins.ultralytics.layers import our_layers

# At a quarter of these widths, rows 0 and 1 give 64 channels and row 2 gives 256, all at stride 16.
STOCK = [[-1, 1, "Conv", [256, 3, 16]], [-1, 1, "Conv", [256]], [-1, 1, "Conv", [1024]]]
DETECT = [[-1], 1, "Detect", ["nc"]]


def build(tmp_path, *rows, **keys):
    return YOLO(write_yaml(tmp_path / "mine.yaml", STOCK, list(rows), width_multiple=0.25, **keys))


def layer_and_channels(tmp_path, row):
    model = build(tmp_path, row, DETECT).model.model
    return model[3], model[4].cv2[0][0].conv.in_channels


@pytest.mark.parametrize(
    ("source", "name", "arguments", "kind", "channels"),
    [
        ([-1, 0], "BiFPN_Concat", [1], WeightedConcat, 320),
        ([-1, 0], "BiFPN_Concat", [2, 1], WeightedConcat, 320),
        ([-1, 0], "BiFPN_Concat2", [], WeightedConcat, 320),
        ([-1, 0], "BiFPN_Concat2", [512], WeightedConcat, 320),
        ([-1, 0, 1], "BiFPN_Concat3", [1], WeightedConcat, 384),
        ([-1, 0, 1, -2], "Concat_BiFPN", [1], WeightedConcat, 448),
        ([0, 1], "BiFPN_Add2", [], WeightedSum, 64),
        ([0, 1], "BiFPN_Add2", [64, 64], WeightedSum, 64),
        ([0, 1], "BiFPN_Add2", [128, 128], WeightedSum, 64),  # written for another scale
        ([0, 1], "BiFPN_Add2", [64, 32], WeightedSum, 32),
        ([0, 1], "BiFPN_Add2", [256], WeightedSum, 64),
        ([0, 1, 2], "BiFPN_Add3", [], WeightedSum, 256),
        ([0, 1, 2], "BiFPN_Add3", [512, 512], WeightedSum, 128),
    ],
)
def test_fusions_build_with_their_usual_arguments(source, name, arguments, kind, channels, tmp_path):
    layer, found = layer_and_channels(tmp_path, [source, 1, name, arguments])
    assert (type(layer), len(layer.weights), found) == (kind, len(source), channels)


def test_a_fusion_of_two_sizes_is_refused(tmp_path):
    with pytest.raises(InsulatorError, match=r"row 4 .*strides \[32, 16\].*nn.Upsample"):
        build(tmp_path, [-1, 1, "Conv", [64, 3, 2]], [[-1, 0], 1, "BiFPN_Add2", []], DETECT)


@pytest.mark.parametrize("source", [[-1, 0], [-1, 0, 1], [-1, 1, 0], [1, -1, 0]])
def test_stock_weights_give_their_outputs_after_a_concat_is_replaced(source, tmp_path):
    rest = [[-1, 1, "C3", [64]], DETECT]
    stock = eager(build(tmp_path, [[-1, 0], 1, "Concat", [1]], *rest)).model
    ours = build(tmp_path, [source, 1, "BiFPN_Concat", [1]], *rest).model.eval()
    ours.load(stock)
    image = torch.rand(1, 3, 64, 64)
    torch.testing.assert_close(ours(image)[0], stock(image)[0], atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize(("reader", "is_absorbed"), [("Conv", True), ("C2f", True), ("C3", True), ("SPPF", False)])
def test_fusing_moves_a_concatenations_weights_into_the_next_convolution(reader, is_absorbed, tmp_path):
    model = eager(build(tmp_path, [[-1, 0], 1, "BiFPN_Concat", []], [-1, 1, reader, [64]], DETECT)).model
    model.model[3].weights.data = torch.tensor([0.4, 1.3])
    image = torch.rand(1, 3, 64, 64)
    expected = model(image)[0]
    torch.testing.assert_close(model.fuse().fuse()(image)[0], expected, atol=1e-3, rtol=1e-3)
    assert (model.model[3].constants == [1, 1]) == is_absorbed


@pytest.mark.parametrize(
    ("name", "arguments", "hidden"),
    [
        *(("scSE", counts, 128) for counts in ([], [1024], [256], [1024, 1024], ["None"])),
        *(("scSE", reduction, 16) for reduction in ([16], [1024, 16], [256, 256, 16], [1024, {"reduction": 16}])),
        ("SCSEModule", [1024], 128),
        ("scSE", [{"reduction": 128}], 2),
    ],
)
def test_scse_tells_a_channel_count_from_a_reduction(name, arguments, hidden, tmp_path):
    layer, _ = layer_and_channels(tmp_path, [-1, 1, name, arguments])
    assert (type(layer), layer.squeeze.out_channels) == (scSE, hidden)


@pytest.mark.parametrize(
    ("name", "arguments", "kernel"),
    [
        ("ECA", [1024], 5),
        ("ECA", [3], 3),
        ("ECAAttention", [256], 5),
        ("eca_layer", [1024, 7], 7),
        ("ECA_Block", [], 5),
    ],
)
def test_eca_tells_a_channel_count_from_a_kernel(name, arguments, kernel, tmp_path):
    layer, _ = layer_and_channels(tmp_path, [-1, 1, name, arguments])
    assert (type(layer), layer.conv.kernel_size) == (ECA, (kernel,))


@pytest.mark.parametrize("arguments", [["1e-3"], [1024, 0.001], [{"e_lambda": "1e-3"}], [256, {"e_lambda": 0.001}]])
def test_simam_tells_a_channel_count_from_its_lambda(arguments, tmp_path):
    assert layer_and_channels(tmp_path, [-1, 1, "SimAM", arguments])[0].e_lambda == 0.001


@pytest.mark.parametrize("arguments", [["se"], ["se", 1024], [256, "se"], ["se", {"rd_ratio": 0.0625}]])
def test_timms_blocks_are_one_row(arguments, tmp_path):
    layer, _ = layer_and_channels(tmp_path, [-1, 1, "TimmAttention", arguments])
    assert layer.block.fc1.weight.shape[:2] == (16, 256)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        *(("scSE", arguments) for arguments in ([512], [64], [16, 1024], [0], [0.5], ["1024"], [True])),
        *(("ECA", arguments) for arguments in ([512], [255], [4], [1024, 2, 1])),
        ("TimmAttention", ["se", 16]),
    ],
)
def test_a_number_that_could_be_misread_is_refused(name, arguments, tmp_path):
    with pytest.raises(InsulatorError, match=rf"row 3 .*256 channels.*leave it out: {name}, \["):
        build(tmp_path, [-1, 1, name, arguments], DETECT)


def test_our_head_takes_the_yamls_anchors_by_that_word(tmp_path):
    model = build(tmp_path, [[2], 1, "YOLOv5Detect", ["nc", "anchors"]], anchors=[[1, 2, 3, 4, 5, 6]])
    assert model.model.model[-1].head.anchor_list() == [[1, 2, 3, 4, 5, 6]]


@pytest.mark.parametrize("name", ["ECA", "ECAAttention", "BiFPN_Concat2", "Mine"])
def test_a_users_own_module_keeps_its_name(name, tmp_path, monkeypatch):
    monkeypatch.setattr(tasks, name, torch.nn.Dropout, raising=False)
    model = build(tmp_path, [-1, 1, name, [0.25]], DETECT).model
    assert (model.model[3].p, our_layers(model)) == (0.25, [])
    assert build(tmp_path, [-1, 1, name, [0.25]], [-1, 1, "scSE", []], DETECT).model.model[3].p == 0.25


@pytest.mark.parametrize(("name", "setting", "number"), [("scSE", "reduction", 1024), ("ECA", "kernel_size", 17)])
def test_a_checkpoint_from_when_a_number_was_always_the_setting_builds_again(name, setting, number, tmp_path):
    saved = eager(build(tmp_path, [-1, 1, name, [{setting: number, "start_as_identity": False}]], DETECT))
    saved.model.yaml["head"][0][3] = [number]
    saved.save("old.pt")
    old = YOLO("old.pt").model
    rebuilt = type(old)(old.yaml, verbose=False).eval()  # as resuming and fine-tuning do
    rebuilt.load(old)
    image = torch.rand(1, 3, 64, 64)
    torch.testing.assert_close(rebuilt(image)[0], old(image)[0])
