# The YOLOv5 paper's training of its baselines, section 4.3: 50 epochs frozen, then 300.
# Name the model in INSULATOR_MODEL, and trained weights in load_from.
_base_ = "yolov5.py"

work_dir = "work_dirs/{{$INSULATOR_MODEL:}}_recipe_yolov5_baseline"

train_cfg = dict(max_epochs=350)
default_hooks = dict(freeze=dict(type="FreezeBackboneHook", epochs=50, batch_size=16))
find_unused_parameters = True  # the frozen ones, on several ranks
