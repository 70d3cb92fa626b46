# YOLOv4's dense neck on GhostNet.
_base_ = "_base_/base.py"

model = dict(
    backbone=dict(type="TimmBackbone", name="ghostnet_100.in1k"),
    neck=dict(type="YOLOv4Neck", separable=False, scse_inputs=False, scse_upsampling=False, spp_depth=3),
    bbox_head=dict(type="YOLOv4Head"),
)
