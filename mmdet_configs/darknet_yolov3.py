# YOLOv3's network and anchors, trained with the YOLOv4 loss.
_base_ = "_base_/base.py"

model = dict(
    backbone=dict(type="Darknet53"),
    neck=dict(type="YOLOv3FPN"),
    bbox_head=dict(
        type="YOLOv4Head",
        anchors=[[10, 13, 16, 30, 33, 23], [30, 61, 62, 45, 59, 119], [116, 90, 156, 198, 373, 326]],
    ),
)
