"""Every argument and method of the host works on our models, or stops with the reason."""

import inspect
from pathlib import Path

import pytest
import torch
from ultralytics import YOLO
from ultralytics.engine.exporter import export_formats
from ultralytics.nn import distill_model
from ultralytics.utils import DEFAULT_CFG_DICT
from ultralytics.utils.export.tensorflow import tf_wrapper
from yolo_support import tiny_yaml, with_statistics

from insulator_plugins.errors import InsulatorError
from insulator_plugins.ultralytics.export_formats import REFUSED, SUPPORTED, UNTESTED

# When the host gains a name, find out what it asks of a model, test that below, and then add it here.
ARGUMENTS = {
    "never reach the model": """
        task mode model data epochs time patience batch save save_period cache device workers project name exist_ok
        verbose seed cos_lr close_mosaic fraction profile val split save_json plots source vid_stride stream_buffer
        show save_frames save_txt save_conf save_crop show_labels show_conf show_boxes line_width lr0 lrf momentum
        weight_decay warmup_epochs warmup_momentum warmup_bias_lr nbs hsv_h hsv_s hsv_v degrees translate scale shear
        perspective flipud fliplr bgr mosaic mixup cutmix cfg optimize workspace keras""",
    "are for other tasks": """
        overlap_mask mask_ratio dropout retina_masks pose kobj rle angle dlog dgrad dlam copy_paste copy_paste_mode
        auto_augment erasing""",
    "work": """
        imgsz pretrained cls_remap optimizer deterministic single_cls rect resume amp multi_scale compile channels_last
        conf iou max_det dnn nms end2end visualize augment agnostic_nms classes embed dynamic simplify opset dis box
        cls cls_pw tracker""",
    "work, or stop with the reason": "freeze quantize format distill_model dfl",
}
METHODS = """
    add_callback benchmark calibrate clear_callback device embed eval export fuse info is_hub_model is_triton_model load
    names predict reset_callbacks reset_weights save task_map track train transforms tune val"""


def test_the_host_has_no_argument_method_or_format_that_we_have_not_looked_at():
    assert DEFAULT_CFG_DICT.keys() - set(" ".join(ARGUMENTS.values()).split()) == set()
    own = {name for kind in YOLO.__mro__ if kind.__module__.startswith("ultralytics") for name in vars(kind)}
    assert {name for name in own if not name.startswith("_")} - set(METHODS.split()) == set()
    assert set(export_formats()["Argument"][1:]) - {*SUPPORTED, *UNTESTED, *REFUSED} == set()


def losses(name, class_weights=None, **arguments):
    torch.manual_seed(0)
    model = YOLO(name).model
    model.args |= arguments
    model.class_weights = class_weights
    batch = {"bboxes": torch.tensor([[0.5, 0.5, 0.3, 0.4]]), "cls": torch.zeros(1, 1), "batch_idx": torch.zeros(1)}
    return model({"img": torch.rand(2, 3, 64, 64), **batch})[1]


@pytest.mark.parametrize("name", ["yolov4_0.1", "yolov5_0.1", "task_aligned_0.1"])
def test_gains_and_class_weights_scale_their_terms(name):
    name = Path(__file__).parents[1] / "stored" / f"{name}.pt"
    usual, scaled = losses(name), losses(name, box=15.0, cls=1.5)
    ratios = {term: float(scaled[term] / usual[term]) for term in usual}
    assert ratios == pytest.approx({"box_loss": 2, "cls_loss": 3} | dict.fromkeys(usual.keys() & {"obj_loss"}, 1))
    weighted = losses(name, torch.full([len(YOLO(name).names)], 2.0))
    assert float(weighted["cls_loss"] / usual["cls_loss"]) == pytest.approx(2)


@pytest.mark.parametrize("optimizer", ["MuSGD", "RMSProp"])
def test_a_run_with_unusual_arguments_learns(optimizer, detector, short_run):
    model = YOLO(detector("v5"))
    before = model.model.model[-1].head.predictors[0].weight.clone()
    unusual = {"single_cls": True, "rect": True} if optimizer == "MuSGD" else {"cls_pw": 1.0, "cls_remap": False}
    model.train(**short_run, **unusual, optimizer=optimizer, multi_scale=0.25, freeze=1, warmup_epochs=0)
    after = model.model.model[-1].head.predictors[0].weight
    assert after.isfinite().all()
    assert not torch.equal(after[:5], before[:5])
    torch.testing.assert_close(model.model.model[0].state_dict(), YOLO("detector.pt").model.model[0].state_dict())


@pytest.mark.parametrize("freeze", [10, 3, [0, 7]])
def test_freezing_rows_that_are_not_there_names_the_cure(freeze, short_run, tmp_path):
    with pytest.raises(InsulatorError, match="Write freeze=1 to freeze its backbone"):
        YOLO(tiny_yaml(tmp_path)).train(**short_run, freeze=freeze)


def test_a_smaller_batch_after_running_out_of_memory_outlasts_the_frozen_phase(short_run, tmp_path):
    model, sizes = YOLO(with_statistics(tiny_yaml(tmp_path))), []

    def limit_memory(_, inputs):
        if len(inputs[0]) > 4:
            raise torch.cuda.OutOfMemoryError("out of memory")

    model.add_callback("on_train_start", lambda run: run.model.model[0].register_forward_pre_hook(limit_memory))
    model.add_callback("on_train_epoch_end", lambda run: sizes.append(run.train_loader.batch_size))
    model.train(**short_run | {"epochs": 2}, freeze_epochs=1, freeze_batch=8)
    assert sizes == [4, 2]


@pytest.mark.parametrize("family", ["v4", "v5"])
def test_embeddings_are_the_means_of_the_necks_levels(family, detector):
    model, image = YOLO(detector(family)), torch.rand(2, 3, 64, 64)
    expected = torch.cat([level.mean((2, 3)) for level in model.model.model[:2](image)], dim=1)
    torch.testing.assert_close(torch.stack(model.embed(image)), expected, atol=1e-3, rtol=1e-3)
    with pytest.raises(InsulatorError, match="rows with features are 0 to 1"):
        model.embed(image, embed=[10])


def test_visualize_draws_pictures(detector, photo, tmp_path):
    YOLO(detector("v4")).predict(photo, visualize=True, project=tmp_path, name="seen")
    assert [*tmp_path.glob("seen/*_cam.jpg"), *tmp_path.glob("seen/*/stage1_*level2_features.png")]


def test_augmented_views_agree_on_where_things_are(detector):
    model, image = YOLO(detector("v4")).model, torch.rand(1, 3, 128, 256)
    plain, views = model(image)[0], model(image, augment=True)[0]
    whole, mirrored, small = views.split(plain.shape[2], dim=2)
    torch.testing.assert_close(whole, plain)
    torch.testing.assert_close(256 - mirrored[:, 0], model(image.flip(3))[0][:, 0])
    assert small[0, :2].amax(dim=1).tolist() == pytest.approx([256, 128], abs=10)


@pytest.mark.parametrize("teacher", ["v4", "v5"])
def test_distillation_adds_its_loss_or_says_why_not(teacher, detector, short_run, tmp_path):
    arguments = short_run | {"distill_model": str(detector(teacher))}
    student = YOLO(tiny_yaml(tmp_path, teacher))
    if "teacher_feats_idx" not in inspect.getsource(distill_model):
        with pytest.raises(InsulatorError, match="needs a newer Ultralytics"):
            student.train(**arguments)
        return
    student.train(**arguments)
    assert student.trainer.tloss["dis_loss"] > 0
    assert type(student.model).__name__ == "DetectionModel"


def test_tuning_takes_and_searches_our_arguments(detector, short_run, tmp_path):
    space = {"smooth_labels": (0.0, 0.2), "freeze_epochs": (0, 2), "box": (1.0, 9.0)}
    YOLO(detector("v4")).tune(**short_run | {"imgsz": 64}, iterations=1, space=space, soft_nms=True, name="tune")
    tuned = YOLO(next(tmp_path.glob("runs/tune/weights/*.pt"))).model.yaml
    assert (tuned["soft_nms"], tuned["insulator_recipe"]) == (True, {"freeze_epochs": 0, "smooth_labels": 0})


def test_the_summary_counts_flops():
    assert YOLO("yolov5s_anchor.yaml").info()[3] == pytest.approx(16.9, abs=0.3)


def test_resetting_restores_priors_and_fusion_weights(detector, tmp_path):
    model, fresh = YOLO(detector("v5")), YOLO(tiny_yaml(tmp_path)).model.state_dict()
    next(tensor for key, tensor in model.model.state_dict().items() if key.endswith("weights")).fill_(3)
    state = model.reset_weights().model.state_dict()
    constant = [key for key in fresh if key.endswith(("weights", "norm.bias", "predictors.0.bias"))]
    torch.testing.assert_close([state[key] for key in constant], [fresh[key] for key in constant])


def test_formats_that_want_shares_of_the_image_get_them(detector):
    model, image = YOLO(detector("v5")).model, torch.rand(1, 3, 64, 128)
    expected = model(image)[0] / torch.tensor([128, 64, 128, 64, 1, 1])[:, None]
    torch.testing.assert_close(tf_wrapper(model)(image)[0], expected)


@pytest.mark.parametrize("name", REFUSED)
def test_formats_that_need_the_stock_head_are_refused_by_name(name, detector):
    with pytest.raises(InsulatorError, match=f"format={name} cannot hold"):
        YOLO(detector("v4")).export(format=name)
