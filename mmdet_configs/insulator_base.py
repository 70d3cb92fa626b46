# Our own accurate model.
_base_ = "_base_/base.py"

model = dict(
    backbone=dict(type="DinoBackbone"),
    neck=dict(type="BiFPN", width=128, repeats=2, activation="relu"),
    bbox_head=dict(type="DistributionHead"),
    test_cfg=dict(soft_nms=True),
)
