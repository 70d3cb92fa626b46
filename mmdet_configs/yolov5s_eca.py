# YOLOv5s with ECA and Soft-NMS.
_base_ = "_base_/base.py"

model = dict(
    backbone=dict(type="YOLOv5Backbone", eca=True),
    neck=dict(type="YOLOv5Neck"),
    bbox_head=dict(type="YOLOv5Head"),
    test_cfg=dict(soft_nms=True),
)
