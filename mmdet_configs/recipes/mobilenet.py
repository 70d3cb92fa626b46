# The MobileNet paper's training, section 4.3, for the model that INSULATOR_MODEL names.
# It starts from the trunk's ImageNet weights, or from load_from.
_base_ = "../{{$INSULATOR_MODEL:mnv1_yolov4_scse}}.py"

from insulator_plugins.mmdet import data

work_dir = "work_dirs/{{$INSULATOR_MODEL:mnv1_yolov4_scse}}_recipe_mobilenet"

train_dataloader = dict(batch_size=16, dataset=dict(pipeline=data.mosaic_pipeline(data.image_size(416))))
val_dataloader = dict(dataset=dict(pipeline=data.letterbox_pipeline(data.image_size(416))))
test_dataloader = val_dataloader

train_cfg = dict(max_epochs=250)
param_scheduler = [dict(type="CosineAnnealingLR", eta_min_ratio=0.01)]  # from 0.01 to 0.0001
default_hooks = dict(
    freeze=dict(type="FreezeBackboneHook", epochs=50, batch_size=32),
    close_mosaic=dict(last_epochs=0),
)
find_unused_parameters = True  # the frozen ones, on several ranks

# The paper names no optimizer, and no amount of smoothing.
optim_wrapper = dict(optimizer=dict(type="SGD", lr=0.01, momentum=0.937, nesterov=True))
model = dict(bbox_head=dict(label_smoothing=0.005))
