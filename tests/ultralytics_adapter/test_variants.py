import pytest
import torch
import yaml
from ultralytics import YOLO
from ultralytics.nn import tasks
from ultralytics.utils import ROOT
from yolo_support import eager, small_stock_yaml

from insulator_plugins.errors import InsulatorError
from insulator_plugins.nn import ECA, WeightedConcat, scSE
from insulator_plugins.ultralytics.arguments import VARIANT_KEY
from insulator_plugins.ultralytics.building.variants.names import FAMILIES, SCALES, WORDS, Variant


def parameters(model):
    return sum(parameter.numel() for parameter in model.parameters())


def layers_of(model, kind):
    return [layer for layer in model.model if isinstance(layer, kind)]


def rows_of(name):
    model = tasks.yaml_model_load(name)
    return model["backbone"] + model["head"]


@pytest.fixture(scope="module")
def stock():
    return eager(YOLO("yolo11n.yaml")).model


@pytest.mark.parametrize(
    ("base", "words"),
    [
        *(("yolo11n", word) for word in ("eca", "scse", "bifpn", "se_cbam_ca_simam")),
        *((base, "cbam_scse_bifpn") for base in ("yolov5nu", "yolov10n", "yolo12n")),
        *((base, "eca_scse_bifpn") for base in ("yolov8n-seg", "yolo11s", "yolo26n-obb", "yolo26n-p2")),
    ],
)
def test_a_variant_starts_as_the_model_whose_weights_it_takes(base, words, host_log):
    trained = eager(YOLO(f"{base}.yaml")).model
    variant = YOLO(f"{base}_{words}.yaml").model
    variant.load(trained)

    assert f"Transferred {len(trained.state_dict())}/" in host_log.text
    image = torch.rand(1, 3, 64, 96)
    ours, theirs = (model.eval()(image)[1] for model in (variant, trained))
    torch.testing.assert_close(ours, theirs, atol=1e-3, rtol=1e-3)


def test_every_new_tensor_learns_from_its_neutral_start(stock):
    variant = YOLO("yolo11n_eca_scse_bifpn.yaml").model
    variant.load(stock)
    variant.train()(torch.rand(2, 3, 64, 64))["scores"].square().sum().backward()

    starts = [block.conv.weight for block in layers_of(variant, ECA)]
    starts += [conv.weight for block in layers_of(variant, scSE) for conv in (block.excite, block.spatial)]
    starts += [block.weights for block in layers_of(variant, WeightedConcat)]
    assert len(starts) == 3 + 2 * 5 + 4
    assert all(tensor.grad.any() for tensor in starts)
    skip = next(block for block in layers_of(variant, WeightedConcat) if len(block.weights) == 3)
    reader = variant.model[skip.i + 1].cv1.conv.weight
    assert not reader[:, -skip.in_channels[-1] :].any()
    assert reader.grad[:, -skip.in_channels[-1] :].any()


@pytest.mark.parametrize("trunk", ["mnv1", "mnv2"])
def test_with_another_trunk_all_from_sppf_on_transfers_and_nothing_else(trunk, stock):
    variant = YOLO(f"yolo11n_{trunk}.yaml").model
    before = {name: tensor.clone() for name, tensor in variant.model[:7].state_dict().items()}
    variant.load(stock)
    torch.testing.assert_close(variant.model[:7].state_dict(), before, atol=0, rtol=0)
    ours, theirs = (list(layers.state_dict().values()) for layers in (variant.model[7:], stock.model[9:]))
    torch.testing.assert_close(ours, theirs, atol=0, rtol=0)
    back = YOLO("yolo11n.yaml").model
    back.load(variant)
    torch.testing.assert_close(list(back.model[9:].state_dict().values()), theirs, atol=0, rtol=0)


def test_mobilenet_v1_leaves_the_smallest_model_its_size(stock):
    assert parameters(YOLO("yolo11n_mnv1.yaml").model) == pytest.approx(parameters(stock), rel=0.1)


def test_a_separable_neck_has_no_dense_3x3_convolution_and_keeps_the_others(stock):
    variant = YOLO("yolo11n_dw_bifpn.yaml").model
    variant.load(stock)
    convolutions = [layer for layer in variant.model[11:-1].modules() if isinstance(layer, torch.nn.Conv2d)]
    assert all(conv.kernel_size == (1, 1) or conv.groups == conv.in_channels for conv in convolutions)
    theirs = stock.state_dict()
    shared = {name: tensor for name, tensor in variant.state_dict().items() if name in theirs}
    assert {int(name.split(".")[1]) for name in shared} >= {*range(11), 13, 16, 19, 22, 23}
    for name, tensor in shared.items():  # one has gained the skip's channels
        assert torch.equal(tensor[:, : theirs[name].shape[1]] if tensor.ndim == 4 else tensor, theirs[name]), name


def test_a_detectors_weights_start_a_segmenting_variant(stock):
    variant = YOLO("yolo11n_eca-seg.yaml").model
    variant.load(stock)
    torch.testing.assert_close(variant.model[-1].cv2.state_dict(), stock.model[-1].cv2.state_dict())


@pytest.mark.parametrize("family", ["yolov8", "yolo26"])
def test_p2_is_the_hosts_own_where_it_has_one(family):
    assert rows_of(f"{family}s_p2.yaml") == rows_of(f"{family}s-p2.yaml")


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("words", ["p2", "p2_mnv1_simam_scse_bifpn_dw"])
def test_every_family_gains_p2(family, words):
    model = YOLO(f"{family}n_{words}.yaml").model
    assert model.stride.tolist() == [4, 8, 16, 32]
    assert [len(fusion.weights) for fusion in layers_of(model, WeightedConcat)] in ([], [2, 2, 2, 3, 3, 2])


def test_p2_alone_takes_all_of_a_stock_neck(stock):
    variant = YOLO("yolo11n-p2.yaml").model
    variant.load(stock)
    for new, old in zip([*range(17), *range(23, 29)], range(23), strict=True):
        torch.testing.assert_close(variant.model[new].state_dict(), stock.model[old].state_dict(), atol=0, rtol=0)


@pytest.mark.parametrize("scale", FAMILIES["yolov10"])
def test_yolov10_is_made_from_its_scales_own_file(scale):
    rows = [row[1:] for row in rows_of(f"yolov10{scale}_se.yaml") if row[2] != "TimmAttention"]
    assert rows == [row[1:] for row in rows_of(f"yolov10{scale}.yaml")]


@pytest.mark.parametrize("family", ["yolov8", "yolo11", "yolo12", "yolo26"])
@pytest.mark.parametrize(("suffix", "task"), [("", "detect"), ("-seg", "segment"), ("-obb", "obb")])
def test_every_name_keeps_its_scale_and_task(family, suffix, task):
    for scale in SCALES:
        for word in WORDS.keys() - ({"p2"} if task == "segment" else set()):
            model = tasks.yaml_model_load(f"{family}{scale}_{word}{suffix}.yaml")
            assert (model["scale"], tasks.guess_model_task(model)) == (scale, task)


@pytest.mark.parametrize("name", ["yolov8m", "yolo11m", "yolo26x"])
def test_large_scales_have_the_hosts_own_layers(name, monkeypatch):
    monkeypatch.setattr(torch.nn.init, "kaiming_uniform_", lambda tensor, **_: tensor.data.zero_())  # for speed
    monkeypatch.setattr("insulator_plugins.ultralytics.building.parser.PROBE_SIZE", 32)
    ours, theirs = (
        tasks.parse_model(tasks.yaml_model_load(f"{name}{word}.yaml"), 3, False)[0] for word in ("_eca", "")
    )
    assert [str(layer) for layer in ours if not isinstance(layer, ECA)] == [str(layer) for layer in theirs]


@pytest.mark.parametrize(
    "name", ["yolo11n-obb_bifpn_eca.yaml", "./yolo11n-ECA-BiFPN-obb.yml", "yolo11_eca_bifpn_obb.yaml"]
)
def test_the_order_case_and_separators_of_words_do_not_matter(name):
    assert rows_of(name) == rows_of("yolo11n_eca_bifpn-obb.yaml")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("yolo11n_bifnp.yaml", "'bifnp' is none of .* bifpn"),
        ("yolo11n_eca_gam.yaml", "'gam' is none of"),
        ("yolo11n_eca-cls.yaml", "'cls' is none of"),
        ("yolov9s_eca.yaml", "yolov8, yolov10, yolo11"),
        ("yolov5n_eca.yaml", r"write yolov5nu_eca\.yaml"),
        ("yolo11n_p2-seg.yaml", "p2 does not go with -seg"),
        ("yolo11z_eca.yaml", "a scale"),
        ("yolo11n_mnv1_mnv2.yaml", "one backbone"),
        ("yolo26n_mnv2-p6.yaml", "does not go with -p6"),
        ("yolo11n_eca-seg-obb.yaml", "has no yolo11-seg-obb.yaml"),
    ],
)
def test_a_wrong_name_is_explained(name, cause):
    with pytest.raises(InsulatorError, match=cause):
        YOLO(name)


@pytest.mark.parametrize("name", ["yolo11n-mine.yaml", "models/yolo11n_eca.yaml", "eca.yaml", "yolov10n-seg.yaml"])
def test_other_missing_files_stay_missing(name):
    with pytest.raises(FileNotFoundError):
        YOLO(name)


@pytest.mark.parametrize("file", ["yolo11n_eca.yaml", "yolo11_eca.yaml"])
def test_a_local_file_wins(file, tmp_path):
    own = yaml.safe_load(small_stock_yaml(tmp_path).rename(file).read_bytes())
    assert rows_of("yolo11n_eca.yaml") == own["backbone"] + own["head"]


def test_no_stock_name_is_taken_for_a_variant():
    names = [path.name for path in ROOT.rglob("*.yaml") if Variant.is_meant(path.name)]
    assert all(name.endswith("-p2.yaml") and VARIANT_KEY not in tasks.yaml_model_load(name) for name in names)
