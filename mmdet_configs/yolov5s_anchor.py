# YOLOv5s with BottleneckCSP and the anchor head.
_base_ = "_base_/base.py"

model = dict(
    backbone=dict(type="YOLOv5Backbone", width=32, depth=1),
    neck=dict(type="YOLOv5Neck", depth=1),
    bbox_head=dict(type="YOLOv5Head"),
)
