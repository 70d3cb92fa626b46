"""The MMDetection adapter. Importing it, as a config's `custom_imports` does, fills the host's registries."""

from insulator_plugins.mmdet import (  # noqa: F401
    anchors,
    detector,
    ema,
    head,
    level_blocks,
    loading,
    nms,
    optimizer,
    parts,
    recipe,
    transforms,
    work_dir,
)
