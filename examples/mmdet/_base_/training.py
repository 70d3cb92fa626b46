# MMDetection's own pipelines and schedule, on the dataset at INSULATOR_DATA.
_base_ = [
    "mmdet::_base_/datasets/coco_detection.py",
    "mmdet::_base_/schedules/schedule_1x.py",
    "mmdet::_base_/default_runtime.py",
]

from insulator_plugins.mmdet import data

custom_imports = dict(imports=["insulator_plugins.mmdet"])

train_dataloader = dict(dataset=data.prepared_dataset("train"))
val_dataloader = dict(dataset=data.prepared_dataset("val"))
val_evaluator = dict(ann_file="{data_root}/{ann_file}".format(**val_dataloader["dataset"]))
test_dataloader = val_dataloader
test_evaluator = val_evaluator

optim_wrapper = dict(optimizer=dict(lr=0.00125))  # RetinaNet's rate for 16 photos, scaled to 2
runner_type = "InsulatorRunner"
default_hooks = dict(weights_only=dict(type="WeightsOnlyHook"), keep_checkpoints=dict(type="KeepCheckpointsHook"))
