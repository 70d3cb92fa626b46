# YOLOv5m with BottleneckCSP and the anchor head.
_base_ = "_base_/base.py"

model = dict(
    backbone=dict(type="YOLOv5Backbone", width=48, depth=2),
    neck=dict(type="YOLOv5Neck", depth=2),
    bbox_head=dict(type="YOLOv5Head"),
)
