# YOLOv5x with BottleneckCSP and the anchor head.
_base_ = "_base_/base.py"

model = dict(
    backbone=dict(type="YOLOv5Backbone", width=80, depth=4),
    neck=dict(type="YOLOv5Neck", depth=4),
    bbox_head=dict(type="YOLOv5Head"),
)
