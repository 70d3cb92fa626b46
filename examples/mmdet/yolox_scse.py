# YOLOX-s with scSE on each of its backbone's outputs. `load_from` takes a stock YOLOX checkpoint.
_base_ = "_base_/training.py"

from insulator_plugins.mmdet import data
from mmengine.hub import get_config

model = get_config("mmdet::yolox/yolox_s_8xb8-300e_coco.py").to_dict()["model"]
model["neck"] = dict(type="LevelBlocks", block=dict(type="scSE", start_as_identity=True), neck=model["neck"])
model["bbox_head"]["num_classes"] = data.prepared_class_count()
