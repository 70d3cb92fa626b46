# Data, schedule and hooks of all the models. The classes come from the folder at INSULATOR_DATA.
_base_ = "mmdet::_base_/default_runtime.py"

from insulator_plugins.mmdet import data

custom_imports = dict(imports=["insulator_plugins.mmdet"])
runner_type = "InsulatorRunner"

model = dict(
    type="InsulatorDetector",
    data_preprocessor=dict(
        type="DetDataPreprocessor", mean=[0, 0, 0], std=[255, 255, 255], bgr_to_rgb=True, pad_value=114 / 255
    ),
    bbox_head=dict(num_classes=data.prepared_class_count()),
    # Without an `iou_threshold`, NMS takes the head's: 0.5 for YOLOv4Head, and 0.7 for the others.
    test_cfg=dict(score_thr=0.001, nms=dict(type="nms"), soft_nms=False, max_per_img=300),
)

train_dataloader = dict(
    batch_size=8,
    num_workers=2,
    persistent_workers=True,
    sampler=dict(type="DefaultSampler", shuffle=True),
    dataset=dict(data.prepared_dataset("train"), pipeline=data.mosaic_pipeline(data.image_size(640))),
)
val_dataloader = dict(
    batch_size=4,
    num_workers=2,
    sampler=dict(type="DefaultSampler", shuffle=False),
    dataset=dict(data.prepared_dataset("val"), pipeline=data.letterbox_pipeline(data.image_size(640)), test_mode=True),
)
test_dataloader = dict(val_dataloader, dataset=dict(val_dataloader["dataset"], **data.prepared_dataset("test")))
val_evaluator = dict(type="CocoMetric", metric="bbox", classwise=True)
test_evaluator = val_evaluator

train_cfg = dict(type="EpochBasedTrainLoop", max_epochs=100, val_interval=5)
val_cfg = dict(type="ValLoop")
test_cfg = dict(type="TestLoop")

optim_wrapper = dict(
    type="OptimWrapper",
    optimizer=dict(type="AdamW", lr=0.0014, weight_decay=0.0005),
    paramwise_cfg=dict(norm_decay_mult=0, bias_decay_mult=0),
    clip_grad=dict(max_norm=10),
)
param_scheduler = [
    dict(type="LinearLR", start_factor=0.01, by_epoch=False, end=100),
    dict(type="CosineAnnealingLR", eta_min_ratio=0.01),  # without an `end`, it follows max_epochs
]

# Not `custom_hooks`: that is a list, which a config that inherits this one would replace.
default_hooks = dict(
    logger=dict(interval=10),
    checkpoint=dict(max_keep_ckpts=3, save_best="coco/bbox_mAP_50"),
    ema=dict(type="EMAHook", ema_type="DriftFreeEMA", momentum=0.0001, update_buffers=True),
    close_mosaic=dict(type="CloseMosaicHook", last_epochs=10),
    anchors=dict(type="AnchorHook"),
    learning_rates=dict(type="LearningRatesHook"),
    class_count=dict(type="NumClassCheckHook"),
    weights_only=dict(type="WeightsOnlyHook"),
    skip_pretrained=dict(type="SkipPretrainedHook"),
    keep_checkpoints=dict(type="KeepCheckpointsHook"),
    checkpoint_fits=dict(type="CheckpointFitsHook"),
)
