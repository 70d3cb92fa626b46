# ECA and scSE as plugins of a stock ResNet, which downloads its ImageNet weights as usual.
_base_ = ["mmdet::_base_/models/retinanet_r50_fpn.py", "_base_/training.py"]

from insulator_plugins.mmdet import data

model = dict(
    backbone=dict(
        plugins=[
            dict(cfg=dict(type="ECA"), stages=(False, True, True, True), position="after_conv3"),
            dict(cfg=dict(type="scSE"), stages=(False, False, True, True), position="after_conv2"),
        ]
    ),
    bbox_head=dict(num_classes=data.prepared_class_count()),
)
