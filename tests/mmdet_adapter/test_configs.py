import shlex

import pytest
import torch
import yaml
from mmdet.registry import MODELS
from mmdet.testing import demo_mm_inputs
from mmdet_adapter.harness import load
from mmengine.optim import build_optim_wrapper
from typer.testing import CliRunner

from insulator_plugins.cli import app
from insulator_plugins.errors import InsulatorError
from insulator_plugins.mmdet.checkpoints import read_spec
from insulator_plugins.resources import MMDET_CONFIGS
from insulator_plugins.zoo import specs


def test_each_yaml_has_a_config_and_no_more():
    assert sorted(path.stem for path in MMDET_CONFIGS.glob("*.py")) == specs.list_models()


@pytest.mark.parametrize("name", specs.list_models())
def test_config_is_its_yamls_model_and_takes_a_step_and_reloads(name):
    spec = specs.read_spec(name)
    config = load(f"{name}.py", options={"model.bbox_head.num_classes": spec.num_classes})
    assert read_spec(config.to_dict()["model"]) == spec

    model = MODELS.build(config.model)
    first = next(model.parameters())
    before = first.detach().clone()
    batch = demo_mm_inputs(2, [[3, 64, 64]] * 2, num_items=[2, 1], num_classes=spec.num_classes + 1)
    for sample in batch["data_samples"]:
        sample.gt_instances.labels -= 1  # the host's samples count from 1
    losses = model.train_step(batch, build_optim_wrapper(model, {"optimizer": {"type": "SGD", "lr": 0.001}}))
    assert losses["loss"].isfinite()
    assert not torch.equal(first, before)

    reloaded = MODELS.build(config.model)
    reloaded.load_state_dict(model.state_dict())
    with torch.no_grad():
        images = torch.rand(1, 3, 64, 64)
        torch.testing.assert_close(reloaded.eval()(images), model.eval()(images), rtol=0, atol=0)


def test_classes_come_from_the_dataset(dataset):
    names = yaml.safe_load((dataset / "data.yaml").read_bytes())["names"]
    config = load("mnv1_yolov4_scse.py", dataset)
    assert config.model.bbox_head.num_classes == len(names)
    for loader in (config.train_dataloader, config.val_dataloader, config.test_dataloader):
        assert list(loader.dataset.metainfo.classes) == names


def test_testing_takes_the_test_split_if_there_is_one(dataset, tmp_path):
    assert load("yolov5s_eca.py", dataset).test_dataloader.dataset.ann_file == "annotations/val.json"
    (tmp_path / "annotations").symlink_to(dataset / "annotations")
    (tmp_path / "data.yaml").write_text("{train: a, val: b, test: c, names: [x]}", encoding="utf-8")
    config = load("yolov5s_eca.py", tmp_path)
    assert config.test_dataloader.dataset.ann_file == "annotations/test.json"
    assert config.val_dataloader.dataset.ann_file == "annotations/val.json"


def test_no_dataset_says_what_to_do():
    with pytest.raises(InsulatorError, match=r"INSULATOR_DATA is not set.*insulator prepare"):
        MODELS.build(load("yolov5s_eca.py").model)


def test_a_folder_that_was_not_prepared_says_what_to_do(scenes):
    for folder in (scenes.parent, scenes.parent / "nowhere"):
        with pytest.raises(InsulatorError, match=r"there is no .*insulator prepare"):
            load("yolov5s_eca.py", folder)


def test_a_wrong_image_size_is_refused():
    with pytest.raises(InsulatorError, match="one side in pixels"):
        load("yolov5s_eca.py", INSULATOR_IMAGE_SIZE="640x480")


def test_written_configs_load_and_edits_are_kept(dataset, tmp_path):
    command = ["configs", str(tmp_path)]
    assert CliRunner().invoke(app, command).exit_code == 0
    assert CliRunner().invoke(app, command).exit_code == 0
    assert load(tmp_path / "recipes/mobilenet.py", dataset).to_dict() == load("recipes/mobilenet.py", dataset).to_dict()

    (tmp_path / "yolov5s_eca.py").write_text("# mine", encoding="utf-8")
    result = CliRunner().invoke(app, command)
    assert result.exit_code == 1
    assert "yolov5s_eca.py differs" in result.output
    assert (tmp_path / "yolov5s_eca.py").read_text(encoding="utf-8") == "# mine"


def test_the_command_that_prepare_prints_names_a_config_that_loads(scenes, tmp_path):
    output = CliRunner().invoke(app, ["prepare", str(scenes.parent), str(tmp_path / "my data")]).output
    variable, *command, config = shlex.split(output.splitlines()[-1])
    assert command == ["mim", "train", "mmdet"]
    assert load(config, variable.removeprefix("INSULATOR_DATA=")).model.bbox_head.num_classes == 2
