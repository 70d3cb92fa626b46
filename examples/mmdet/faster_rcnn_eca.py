# Faster R-CNN with ECA between its ResNet and its FPN. `load_from` takes a stock Faster R-CNN checkpoint.
_base_ = ["mmdet::_base_/models/faster-rcnn_r50_fpn.py", "_base_/training.py"]

from insulator_plugins.mmdet import data

model = dict(
    neck=dict(
        _delete_=True,
        type="LevelBlocks",
        block=dict(type="ECA", start_as_identity=True),
        neck=dict(type="FPN", in_channels=[256, 512, 1024, 2048], out_channels=256, num_outs=5),
    ),
    roi_head=dict(bbox_head=dict(num_classes=data.prepared_class_count())),
)
