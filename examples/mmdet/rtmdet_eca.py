# RTMDet-tiny with ECA on each of its backbone's outputs. `load_from` takes a stock RTMDet checkpoint.
_base_ = "_base_/training.py"

from insulator_plugins.mmdet import data
from mmengine.hub import get_config

model = get_config("mmdet::rtmdet/rtmdet_tiny_8xb32-300e_coco.py").to_dict()["model"]
model["neck"] = dict(type="LevelBlocks", block=dict(type="ECA", start_as_identity=True), neck=model["neck"])
model["bbox_head"]["num_classes"] = data.prepared_class_count()
model["data_preprocessor"]["pad_size_divisor"] = 32
