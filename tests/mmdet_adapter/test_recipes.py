"""The papers' recipes, shortened."""

import re

import pytest
import torch
import yaml
from mmdet_adapter import two_ranks
from mmdet_adapter.harness import NO_VALIDATION, EachStep, load, log_of, narrow_runner
from support import run, unsettle_batch_norms

from insulator_plugins.resources import RECIPES

SHORT = {"train_cfg.max_epochs": 4, "train_dataloader.batch_size": 2, **NO_VALIDATION}
SHORT_FREEZE = {"default_hooks.freeze.epochs": 2, "default_hooks.freeze.batch_size": 4}


def logged(runner, name):
    return [float(value) for value in re.findall(rf"Epoch\(train\).* {name}: (\S+)", log_of(runner))]


def state(module):
    return torch.cat([tensor.flatten().float() for tensor in module.state_dict().values()])


PAPERS_RECIPES = sorted(set(RECIPES.glob("*.yaml")) - {RECIPES / "recipe_lite.yaml"})


@pytest.mark.parametrize("path", PAPERS_RECIPES, ids=lambda path: path.stem)
def test_recipe_says_what_its_ultralytics_twin_does(path):
    name = f"recipes/{path.stem.removeprefix('recipe_')}.py"
    config = load(name, INSULATOR_IMAGE_SIZE="", INSULATOR_MODEL="yolov5s_anchor")
    hooks, optimizer = config.default_hooks, config.optim_wrapper.optimizer
    freeze, schedule = hooks.get("freeze", {}), hooks.get("schedule", {})
    ours = {
        "imgsz": config.train_dataloader.dataset.pipeline[4].size,
        "epochs": config.train_cfg.max_epochs,
        "batch": config.train_dataloader.batch_size,
        "freeze_epochs": freeze.get("epochs"),
        "freeze_batch": freeze.get("batch_size"),
        "close_mosaic": hooks.close_mosaic.last_epochs,
        "optimizer": optimizer.type,
        "lr0": optimizer.lr,
        "momentum": optimizer.get("momentum") or optimizer.betas[0],
        "weight_decay": optimizer.weight_decay,
        "lrf": schedule.get("final_ratio") or config.param_scheduler[0].eta_min_ratio,
        "warmup_epochs": schedule.get("warmup_epochs", 0),
        "warmup_start": schedule.get("warmup_start"),
        "warmup_bias_lr": schedule.get("warmup_bias_lr"),
        "smooth_labels": config.model.bbox_head.get("label_smoothing"),
    }
    twin = yaml.safe_load(path.read_bytes())
    assert ours == {key: twin.get(key) for key in ours}
    assert config.test_dataloader.dataset.pipeline[1].size == twin["imgsz"]
    assert config.model.backbone.type == "YOLOv5Backbone"


def test_mobilenet_recipe_freezes_then_trains_and_resumes_in_either_phase(dataset, tmp_path):
    def train(work_dir, options):
        runner = narrow_runner(dataset, work_dir, {**SHORT, **SHORT_FREEZE, **options}, "recipes/mobilenet.py")
        unsettle_batch_norms(runner.model.backbone)
        steps = EachStep(runner, lambda runner, batch: (len(batch["inputs"]), state(runner.model.backbone)))
        runner.train()
        return runner, *zip(*steps.seen, strict=True)

    runner, batches, backbones = train(tmp_path, {"default_hooks.checkpoint.max_keep_ckpts": -1})
    assert batches == (4,) * 4 + (2,) * 8
    assert [torch.equal(backbone, backbones[0]) for backbone in backbones] == [True] * 4 + [False] * 8
    rates = [0.01] * 2 + [0.00855] * 2 + [0.00505] * 4 + [0.00155] * 4
    assert logged(runner, "lr") == pytest.approx(rates, rel=0.001)
    assert re.findall(r"Epoch \d: backbone .*", log_of(runner)) == [
        "Epoch 1: backbone frozen, batch 4",
        "Epoch 3: backbone training, batch 2",
    ]

    for epoch, done, still_frozen in ((1, 2, 2), (2, 4, 0)):
        options = {"resume": True, "load_from": str(tmp_path / f"epoch_{epoch}.pth")}
        resumed, resumed_batches, later = train(tmp_path / f"from_{epoch}", options)
        assert resumed_batches == batches[done:]
        assert [torch.equal(backbone, backbones[0]) for backbone in later] == [True] * still_frozen + [False] * 8
        assert logged(resumed, "lr") == logged(runner, "lr")[done:]


def test_a_backbone_without_trained_weights_is_not_frozen_even_after_a_resume(dataset, tmp_path):
    for epochs in (1, 2):
        options = {**SHORT, **SHORT_FREEZE, "train_cfg.max_epochs": epochs, "resume": True}
        runner = narrow_runner(dataset, tmp_path, options, "recipes/mobilenet.py")
        steps = EachStep(runner, lambda runner, batch: (len(batch["inputs"]), state(runner.model.backbone)))
        runner.train()
        batches, backbones = zip(*steps.seen, strict=True)
        assert batches == (2,) * 4
        assert not torch.equal(backbones[0], backbones[-1])


def test_yolov5_recipe_gives_weights_and_biases_their_own_rates(dataset, tmp_path):
    options = {**SHORT, "train_dataloader.batch_size": 4, "default_hooks.schedule.warmup_epochs": 1}
    runner = narrow_runner(dataset, tmp_path, options, "recipes/yolov5.py")
    model = runner.train()
    cosine, line = [0.0008828, 0.0006, 0.0003172], [0.0008, 0.0006, 0.0004]
    assert logged(runner, "lr") == pytest.approx([0.0001, 0.00055, *sorted(cosine * 2, reverse=True)], rel=0.001)
    assert logged(runner, "bias_lr") == pytest.approx([0.01, 0.0055, *sorted(line * 2, reverse=True)], rel=0.001)
    for (name, parameter), group in zip(model.named_parameters(), runner.optim_wrapper.param_groups, strict=False):
        assert group["params"][0] is parameter
        assert group["lr"] == pytest.approx((line if name.endswith("bias") else cosine)[-1], rel=0.001)
        assert group["weight_decay"] == (0 if name.endswith(("bias", "norm.weight")) else 0.0005)

    options |= {"resume": True, "load_from": str(tmp_path / "epoch_3.pth")}
    resumed = narrow_runner(dataset, tmp_path / "resumed", options, "recipes/yolov5.py")
    resumed.train()
    assert [logged(resumed, name) for name in ("lr", "bias_lr")] == [
        logged(runner, name)[6:] for name in ("lr", "bias_lr")
    ]


def test_two_ranks_stay_equal_through_the_frozen_phase_and_a_resume(dataset, tmp_path):
    launcher = [
        "-m",
        "torch.distributed.run",
        "--nproc_per_node=2",
        "--rdzv_backend=c10d",
        "--rdzv_endpoint=127.0.0.1:0",
    ]
    run("python", *launcher, "--local_addr=127.0.0.1", two_ranks.__file__, dataset, cwd=tmp_path)
    first, second = (torch.load(tmp_path / f"rank_{rank}.pth", weights_only=True) for rank in (0, 1))
    torch.testing.assert_close(first["weights"], second["weights"], rtol=0, atol=0)
    assert first["photos"] != second["photos"]
    assert first["backbone_moved"] == [False] * 2 + [True] * 2
