# Our Soft-NMS in a stock RetinaNet. `min_score` applies to the decayed scores.
_base_ = ["mmdet::_base_/models/retinanet_r50_fpn.py", "_base_/training.py"]

from insulator_plugins.mmdet import data

model = dict(
    bbox_head=dict(num_classes=data.prepared_class_count()),
    test_cfg=dict(nms=dict(type="insulator_soft_nms", iou_threshold=0.3, duplicate_iou=0.7, min_score=0.05)),
)
