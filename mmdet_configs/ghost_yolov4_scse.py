# GhostNet-YOLOv4 with a depthwise-separable neck and five scSE blocks.
_base_ = "_base_/base.py"

model = dict(
    backbone=dict(type="TimmBackbone", name="ghostnet_100.in1k"),
    neck=dict(type="YOLOv4Neck", separable=True, scse_inputs=True, scse_upsampling=True, spp_depth=5),
    bbox_head=dict(type="YOLOv4Head"),
)
