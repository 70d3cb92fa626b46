"""The plugin's own arguments to `yolo`.

The host is taught to accept them, but they stay out of its defaults. A key there would enter every stock
checkpoint, which then fails to resume without the plugin.
"""

TRAINING_ARGUMENTS = (
    "freeze_epochs",
    "freeze_batch",
    "smooth_labels",
    "warmup_start",
    "linear_bias_lr",
    "cpu_bf16",
)
ARGUMENTS = ("soft_nms", "imagenet", *TRAINING_ARGUMENTS)
RECIPE_KEY = "insulator_recipe"  # where a run keeps its training arguments, in the model's YAML

# Those that `tune()` can search, with the values that it starts from.
TUNABLE_ARGUMENTS = {"freeze_epochs": 0, "smooth_labels": 0.0, "warmup_start": 0.0}
