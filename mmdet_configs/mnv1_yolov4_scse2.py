# mnv1_yolov4_scse with scSE after the two upsamplings only.
_base_ = "_base_/base.py"

model = dict(
    backbone=dict(type="MobileNetV1"),
    neck=dict(type="YOLOv4Neck", separable=True, scse_inputs=False, scse_upsampling=True, spp_depth=5),
    bbox_head=dict(type="YOLOv4Head"),
)
