# A stock detector with our backbone and neck.
_base_ = ["mmdet::_base_/models/retinanet_r50_fpn.py", "_base_/training.py"]

from insulator_plugins.mmdet import data

model = dict(
    data_preprocessor=dict(mean=[0, 0, 0], std=[255, 255, 255]),  # our backbones take RGB in [0, 1]
    backbone=dict(_delete_=True, type="MobileNetV1"),
    neck=dict(_delete_=True, type="BiFPN", in_channels=[256, 512, 1024], width=96, extra_levels=2),
    bbox_head=dict(num_classes=data.prepared_class_count(), in_channels=96, feat_channels=96),
)
