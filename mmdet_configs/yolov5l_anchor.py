# YOLOv5l with BottleneckCSP and the anchor head.
_base_ = "_base_/base.py"

model = dict(
    backbone=dict(type="YOLOv5Backbone", width=64, depth=3),
    neck=dict(type="YOLOv5Neck", depth=3),
    bbox_head=dict(type="YOLOv5Head"),
)
