# YOLOv5s with ECA, a four-level BiFPN and Soft-NMS.
_base_ = "_base_/base.py"

model = dict(
    backbone=dict(type="YOLOv5Backbone", num_levels=4, eca=True),
    neck=dict(type="BiFPN", width=384, repeats=3),
    bbox_head=dict(type="YOLOv5Head"),
    test_cfg=dict(soft_nms=True),
)
