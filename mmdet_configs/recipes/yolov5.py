# The YOLOv5 paper's training of its improved models, section 4.3, for the one that INSULATOR_MODEL names.
_base_ = "../{{$INSULATOR_MODEL:yolov5s_eca_bifpn}}.py"

work_dir = "work_dirs/{{$INSULATOR_MODEL:yolov5s_eca_bifpn}}_recipe_yolov5"

train_cfg = dict(max_epochs=300)
param_scheduler = None
default_hooks = dict(
    schedule=dict(type="YOLOv5ScheduleHook", warmup_epochs=5, warmup_start=0.1, warmup_bias_lr=0.01, final_ratio=0.2),
    close_mosaic=dict(last_epochs=0),
)

# The paper names no optimizer, and none of the rates.
optim_wrapper = dict(
    optimizer=dict(type="AdamW", lr=0.001, betas=(0.937, 0.999)),
    paramwise_cfg=dict(custom_keys=dict(bias=dict(decay_mult=0, is_bias=True))),
)
