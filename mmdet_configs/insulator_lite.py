# Our own small model.
_base_ = "_base_/base.py"

model = dict(
    backbone=dict(type="TimmBackbone", name="mobilenetv4_conv_small.e2400_r224_in1k"),
    neck=dict(type="BiFPN", width=96, repeats=2, activation="relu"),
    bbox_head=dict(type="TaskAlignedHead"),
    test_cfg=dict(soft_nms=True),
)
