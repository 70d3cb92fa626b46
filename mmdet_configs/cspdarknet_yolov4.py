# YOLOv4, the baseline of both papers.
_base_ = "_base_/base.py"

model = dict(
    backbone=dict(type="CSPDarknet53"),
    neck=dict(
        type="YOLOv4Neck",
        separable=False,
        scse_inputs=False,
        scse_upsampling=False,
        spp_depth=3,
        activation="leaky",
    ),
    bbox_head=dict(type="YOLOv4Head"),
)
