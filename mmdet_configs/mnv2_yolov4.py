# YOLOv4's dense neck on MobileNetV2.
_base_ = "_base_/base.py"

model = dict(
    backbone=dict(type="TimmBackbone", name="mobilenetv2_100.ra_in1k"),
    neck=dict(type="YOLOv4Neck", separable=False, scse_inputs=False, scse_upsampling=False, spp_depth=3),
    bbox_head=dict(type="YOLOv4Head"),
)
