import pytest
import timm
import torch
from safetensors.torch import save_file
from support import unsettle_batch_norms
from ultralytics import YOLO
from ultralytics.nn import tasks
from yolo_support import tiny_yaml, train_until_interrupted, write_yaml

from insulator_plugins.errors import InsulatorError
from insulator_plugins.nn import TimmBackbone
from insulator_plugins.ultralytics.layers import plugin_head
from insulator_plugins.ultralytics.transfer import load_paired
from insulator_plugins.zoo.specs import read_yaml


def with_row_inserted(name, index, block, folder):
    stock = tasks.yaml_model_load(name)
    rows = stock["backbone"] + stock["head"]
    for row in rows:
        row[0] = [f + (f >= index) for f in row[0]] if isinstance(row[0], list) else row[0]
    rows.insert(index, [-1, 1, block, []])
    return write_yaml(folder / f"my_{name}", rows[:-1], rows[-1:], nc=stock["nc"], scales=stock["scales"])


@pytest.mark.parametrize(("name", "index"), [("yolov5n.yaml", 5), ("yolo11n.yaml", 1), ("yolo11n.yaml", 17)])
def test_every_stock_tensor_transfers_past_an_inserted_row(name, index, tmp_path, host_log):
    stock = YOLO(name)
    unsettle_batch_norms(stock.model)
    stock.save("stock.pt")
    expected = list(YOLO("stock.pt").model.state_dict().values())

    state = YOLO(with_row_inserted(name, index, "scSE", tmp_path)).load("stock.pt").model.state_dict()

    shared = [tensor for key, tensor in state.items() if not key.startswith(f"model.{index}.")]
    torch.testing.assert_close(shared, expected, rtol=0, atol=0)
    assert f"Transferred {len(expected)}/{len(expected) + 6} items" in host_log.text


def test_stock_models_are_paired_only_when_asked(tmp_path):
    source = unsettle_batch_norms(YOLO("yolo11n.yaml").model)
    shifted = with_row_inserted("yolo11n.yaml", 5, "nn.Identity", tmp_path)
    by_index, paired = YOLO(shifted).model, YOLO(shifted).model
    by_index.load(source)
    load_paired(paired, source)
    torch.testing.assert_close(list(paired.state_dict().values()), list(source.state_dict().values()))
    assert not torch.equal(by_index.model[8].conv.weight, source.model[7].conv.weight)


def test_lite_keeps_each_level_and_class_when_it_gains_p2(tmp_path):
    lite = read_yaml("insulator_lite")
    lite["backbone"][0][3][0]["taps"] = [0, 1, 2, 3]
    model = YOLO(write_yaml(tmp_path / "p2.yaml", lite["backbone"], lite["head"])).model
    model.names = {0: "broken", 1: "insulator"}
    source = YOLO("insulator_lite.pt").model
    finest = model.model[2].head.predictors[0][0].conv.weight.clone()
    model.load(source)
    (_, old_neck, old), (_, neck, new) = source.model, model.model
    torch.testing.assert_close(neck.layers[1].top_down[1:].state_dict(), old_neck.layers[1].top_down.state_dict())
    for theirs, ours in zip(old.head.predictors, new.head.predictors[1:], strict=True):
        assert torch.equal(ours[0].conv.weight, theirs[0].conv.weight)
        assert torch.equal(ours[-1].weight, theirs[-1].weight[[0, 1, 2, 3, 5, 4]])
    assert torch.equal(new.head.predictors[0][0].conv.weight, finest)


def one_width_fpn(path, levels, stem=2):
    """Stock rows whose shapes are the same at every level. Rows 1 to 4 have strides 4 to 32."""
    backbone = [[-1, 1, "Conv", [16, 3, stride]] for stride in (stem, 2, 2, 2, 2)]
    rows, outputs = [], [4]
    for lateral in range(3, 4 - levels, -1):
        rows += [[-1, 1, "nn.Upsample", [None, 2]], [[-1, lateral], 1, "Concat", [1]], [-1, 1, "C2f", [16]]]
        outputs.insert(0, 4 + len(rows))
    for lateral in outputs[1:]:
        rows += [[-1, 1, "Conv", [16, 3, 2]], [[-1, lateral], 1, "Concat", [1]], [-1, 1, "C2f", [16]]]
        outputs[outputs.index(lateral)] = 4 + len(rows)
    return YOLO(write_yaml(path, backbone, [*rows, [outputs, 1, "Detect", ["nc"]]])).model


@pytest.mark.parametrize("gains_p2", [True, False])
def test_stock_rows_and_heads_are_paired_by_stride(gains_p2, tmp_path):
    three, four = one_width_fpn(tmp_path / "three.yaml", 3), one_width_fpn(tmp_path / "four.yaml", 4)
    load_paired(*((four, three) if gains_p2 else (three, four)))
    torch.testing.assert_close(four.model[5:11].state_dict(), three.model[5:11].state_dict())  # top-down
    torch.testing.assert_close(*(list(model.model[-7:-1].parameters()) for model in (three, four)))  # bottom-up
    torch.testing.assert_close(four.model[-1].cv3[1:].state_dict(), three.model[-1].cv3.state_dict())
    assert three.training


def test_a_finer_stem_moves_no_weights(tmp_path):
    usual, finer = one_width_fpn(tmp_path / "usual.yaml", 3), one_width_fpn(tmp_path / "finer.yaml", 3, stem=1)
    load_paired(finer, usual)
    torch.testing.assert_close(finer.model[1:].state_dict(), usual.model[1:].state_dict())


def test_anchors_travel_with_weights_unless_the_yaml_gives_its_own(tmp_path, host_log):
    trained, given = [[5, 6] * 3] * 3, [[7, 8] * 3] * 3
    YOLO(tiny_yaml(tmp_path, "v4", anchors=trained)).save("trained.pt")
    assert plugin_head(YOLO(tiny_yaml(tmp_path, "v4")).load("trained.pt").model).anchor_list() == trained
    model = YOLO(tiny_yaml(tmp_path, "v4", anchors=given)).load("trained.pt")
    assert plugin_head(model.model).anchor_list() == given
    assert "keeping the ones given" in host_log.text


@pytest.fixture
def trunk_file(tmp_path):
    save_file(unsettle_batch_norms(timm.create_model("ghostnet_100")).state_dict(), tmp_path / "trunk.safetensors")
    return tmp_path / "trunk.safetensors"


@pytest.mark.parametrize("asked_in", ["yaml", "arguments"])
def test_an_imagenet_trunk_keeps_its_features_and_is_fetched_once(asked_in, trunk_file, short_run, tmp_path):
    reference = TimmBackbone("ghostnet_100", pretrained=str(trunk_file))
    reference.load_pretrained()
    settings = {"name": "ghostnet_100", "pretrained": asked_in == "yaml" and str(trunk_file)}
    arguments = {"imagenet": asked_in == "arguments" and str(trunk_file), "epochs": 2, "freeze_epochs": 2}
    model_yaml = tiny_yaml(tmp_path, "v4", ("TimmBackbone", settings))
    last = train_until_interrupted(model_yaml, 1, **short_run | arguments | {"imgsz": 64})
    trunk_file.unlink()

    model = YOLO(last)
    model.train(resume=True)

    image = torch.rand(1, 3, 64, 64)
    expected = reference.half().float().eval()(image)  # checkpoints are float16
    torch.testing.assert_close(model.model.model[0](image), expected, rtol=1e-4, atol=1e-4)


def test_imagenet_needs_a_timm_trunk(short_run, tmp_path):
    with pytest.raises(InsulatorError, match="MobileNetV1 or TimmBackbone"):
        YOLO(tiny_yaml(tmp_path)).train(**short_run, imagenet=True)


@pytest.mark.parametrize(
    ("arguments", "is_taken"), [({}, True), ({"pretrained": False}, False), ({"imagenet": False}, False)]
)
def test_a_timm_trunk_starts_from_imagenet_unless_told_not_to(arguments, is_taken, hub_trunk, short_run, tmp_path):
    published = hub_trunk("mobilenetv1_100").conv_stem.weight
    model = YOLO(tiny_yaml(tmp_path, "v4", ("MobileNetV1", {})))
    model.train(**short_run | {"imgsz": 64}, **arguments, freeze=1)
    assert torch.allclose(next(model.model.parameters()), published, atol=1e-3) == is_taken


def test_a_trained_trunk_is_not_replaced(hub_trunk, short_run, tmp_path):
    hub_trunk("mobilenetv1_100")
    model = YOLO(tiny_yaml(tmp_path, "v4", ("MobileNetV1", {})))
    unsettle_batch_norms(model.model)
    next(model.model.parameters()).data.fill_(0.25)
    model.save("trained.pt")
    tuned = YOLO("trained.pt")
    tuned.train(**short_run | {"imgsz": 64}, freeze=1)
    assert (next(tuned.model.parameters()) == 0.25).all()


def test_without_the_hub_the_default_warns_and_insisting_stops(short_run, tmp_path, host_log):
    model_yaml = tiny_yaml(tmp_path, "v4", ("MobileNetV1", {}))
    YOLO(model_yaml).train(**short_run | {"imgsz": 64})
    assert "the backbone starts from random ones" in host_log.text
    with pytest.raises(InsulatorError, match="could not get the pretrained weights"):
        YOLO(model_yaml).train(**short_run, imagenet=True)
