# insulator_lite, cut down for speed. No trained weights ship for it.
_base_ = "_base_/base.py"

model = dict(
    backbone=dict(type="NanoBackbone"),
    neck=dict(type="BiFPN", width=64, repeats=1, activation="relu"),
    bbox_head=dict(type="TaskAlignedHead", width=32, depth=1),
    test_cfg=dict(soft_nms=True),
)
