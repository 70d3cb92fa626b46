# mnv1_yolov4_scse with scSE on the three backbone outputs only.
_base_ = "_base_/base.py"

model = dict(
    backbone=dict(type="MobileNetV1"),
    neck=dict(type="YOLOv4Neck", separable=True, scse_inputs=True, scse_upsampling=False, spp_depth=5),
    bbox_head=dict(type="YOLOv4Head"),
)
