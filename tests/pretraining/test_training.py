import copy
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file
from typer.testing import CliRunner

from insulator_plugins.datasets.rendering.dataset import render_dataset
from insulator_plugins.errors import InsulatorError
from insulator_plugins.imaging.photos import open_photo
from insulator_plugins.inference.backends import PROBE, has_bfloat16
from insulator_plugins.zoo import safetensors
from insulator_plugins.zoo.factory import create_model
from insulator_plugins.zoo.weights import WEIGHTS
from pretraining import training
from pretraining.__main__ import app
from pretraining.batches import Batches
from pretraining.distillation import StoredTeacher, Teacher
from pretraining.models import predict, restore, start_from
from pretraining.optimizer import make_optimizer, rate_share
from pretraining.runs import LITE, NANO, NANO_FROM_BASE
from pretraining.sources import read_photos
from pretraining.training import train

TINY = ("--steps", 2, "--batch", 2, "--size", 64, "--random-trunks")


def pretrain(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


@pytest.fixture(scope="module")
def rendered(tmp_path_factory):
    return render_dataset(tmp_path_factory.mktemp("rendered") / "out", 5).folder


@pytest.fixture(scope="module")
def aerial(tmp_path_factory):
    folder = tmp_path_factory.mktemp("aerial")
    Image.new("RGB", (80, 60), "green").save(folder / "field.jpg")
    return folder


def test_the_three_runs_write_weights_of_the_shipped_form(rendered, aerial, tmp_path):
    result = pretrain(tmp_path, "--rendered", rendered, "--aerial", aerial, *TINY)
    assert result.exit_code == 0, result.output
    assert "rendered 3, aerial 1" in result.output  # Neither val nor test.
    assert "taught features" in result.output
    for run in ("base", "lite"):
        files = tmp_path / f"{run}.safetensors", WEIGHTS[f"insulator_{run}.pt"].file
        ours, shipped = (replace(safetensors.read(file), weights={}) for file in files)
        assert ours == shipped
        ours, shipped = ({key: (t.shape, t.dtype) for key, t in load_file(file).items()} for file in files)
        assert ours == shipped

    first, second = (
        load_file(tmp_path / f"{run}.safetensors")["backbone.detail.0.conv.weight"] for run in ("dino_mix", "base")
    )
    assert 0 < (first - second).abs().max() < 0.002  # base went on from dino_mix, by two small steps.
    assert "step" not in pretrain(tmp_path, "--rendered", rendered, *TINY).output.replace(str(tmp_path), "")


def test_batches_without_a_box_are_trained_on(aerial, tmp_path):
    run = replace(LITE, steps=2, batch=2, size=64, teacher=None)
    file = train(run, read_photos({"aerial": aerial}), tmp_path, pretrained=False)
    assert safetensors.read(file).spec.num_classes == 3


def test_a_student_is_drawn_towards_its_teacher_which_stays_as_it_is(rendered):
    torch.manual_seed(0)
    pictures = Batches(replace(LITE, batch=2, size=96, zoom=0.4), read_photos({"rendered": rendered}))[0][0] / 255
    student = create_model("insulator_lite")
    teacher = Teacher(restore(WEIGHTS["insulator_lite.pt"].file), student.neck.levels)
    before = copy.deepcopy(teacher.model.state_dict())
    optimizer, history = make_optimizer(torch.nn.ModuleList([student, teacher]), 0.003), []
    for _ in range(8):
        history.append(teacher.loss(pictures, predict(student, pictures)))
        optimizer.zero_grad()
        sum(history[-1].values()).backward()
        optimizer.step()
    assert all(history[-1][name] < 0.9 * first for name, first in history[0].items()), history
    assert all(torch.equal(before[key], tensor) for key, tensor in teacher.model.state_dict().items())


@pytest.mark.parametrize("run", [NANO, NANO_FROM_BASE], ids=lambda run: run.name)
def test_an_interrupted_run_ends_with_the_same_weights(run, rendered, tmp_path, monkeypatch, capsys):
    run = replace(run, steps=4, batch=2, size=64, average_over=2, stored_batches=run.stored_batches and 2)
    photos, report, out = read_photos({"rendered": rendered}), training._report, tmp_path / "interrupted"
    expected = load_file(train(run, photos, tmp_path))

    def interrupt(run, step, terms):
        if step == 4:
            raise KeyboardInterrupt

    monkeypatch.setattr(training, "_STEPS_PER_SAVE", 2)
    monkeypatch.setattr(training, "_report", interrupt)
    with pytest.raises(KeyboardInterrupt):
        train(run, photos, out)
    monkeypatch.setattr(training, "_report", report)
    with pytest.raises(InsulatorError, match="began with steps 4, not 5"):
        train(replace(run, steps=5), photos, out)
    torch.testing.assert_close(load_file(train(run, photos, out)), expected, rtol=0, atol=0)
    assert "resumes after step 2" in capsys.readouterr().out
    assert not list(out.glob("*.resume"))
    assert len(list(out.glob("taught_by_*/*"))) == (run.stored_batches or 0)


def probe():
    return torch.from_numpy(np.array(open_photo(PROBE))).permute(2, 0, 1)[None] / 255


def test_stored_outputs_teach_what_the_teacher_itself_does(tmp_path):
    torch.manual_seed(0)
    pictures, student, file = probe(), create_model("insulator_nano"), WEIGHTS["insulator_lite.pt"].file
    prediction = predict(student, pictures)
    live = Teacher(restore(file), student.neck.levels).loss(pictures, prediction)
    teacher = StoredTeacher(restore(file), tmp_path)
    teacher.loss(pictures, prediction)
    teacher.model = None
    for name in ("taught scores", "taught boxes"):
        assert teacher.loss(pictures, prediction)[name].item() == pytest.approx(live[name].item(), rel=0.1)
        assert live[name] > 1


@pytest.mark.skipif(not has_bfloat16(), reason="this processor has no bfloat16")
def test_the_layers_run_in_bfloat16_and_the_loss_in_float32():
    model, seen = create_model("insulator_nano"), []
    model.backbone.register_forward_hook(lambda _, __, levels: seen.append(levels[0].dtype))
    cells = predict(model, torch.rand(2, 3, 64, 64)).cells
    assert (seen, cells.boxes.dtype, cells.logits.dtype) == ([torch.bfloat16], torch.float32, torch.float32)


def test_a_run_starts_from_bare_tensors_with_a_stem(shared_data):
    model = start_from(shared_data.parent / "weights/insulator_nano.safetensors", "insulator_nano").eval()
    assert predict(model, probe()).cells.logits[..., 0].sigmoid().max() > 0.5  # It sees the string.


def test_a_start_of_another_model_is_refused():
    for file in (WEIGHTS["insulator_lite.pt"].file, PROBE):
        with pytest.raises(InsulatorError, match="does not hold weights of insulator_nano"):
            start_from(file, "insulator_nano")


def test_the_rate_warms_up_holds_and_falls_and_is_small_for_dinov2():
    assert [rate_share(step, 3000) for step in (100, 200, 900, 3000)] == pytest.approx([0.5, 1, 1, 0.02])
    model = create_model("insulator_base")
    rates = {p: group["lr"] for group in make_optimizer(model, 1.0).param_groups for p in group["params"]}
    layers = model.backbone.patches, model.backbone.blocks[11], model.backbone.detail, model.head
    assert [rates[next(layer.parameters())] for layer in layers] == pytest.approx([0.06 * 0.85**12, 0.06, 1, 1])


def test_bad_input_is_named_before_any_training(rendered, aerial, scenes, tmp_path):
    damaged = shutil.copytree(rendered, tmp_path / "damaged")
    (damaged / "images/train/synthetic_0_00000.jpg").write_bytes(b"")
    for arguments, cause in [
        ([], "at least one labelled dataset"),
        (["--idd", aerial], "no labelled box"),
        (["--idd", scenes.parent], "missing disc"),
        (["--rendered", damaged], "synthetic_0_00000.jpg"),
        (["--rendered", rendered, "--run", "lite"], "Add --run base"),
        (["--rendered", rendered, "--run", "huge"], "no run 'huge'"),
        (["--rendered", rendered, "--start", rendered], "for one run"),
        (["--rendered", rendered, "--size", 100], "multiple of 32"),
    ]:
        result = pretrain(tmp_path / "out", *TINY, *arguments)
        assert (result.exit_code, cause in result.output) == (1, True), result.output
    assert not (tmp_path / "out").exists()
