"""One rank of a run that stops in its frozen phase and resumes, through the host's own distributed code.

mmengine's launchers choose a GPU, so this opens the gloo group itself and gives DDP no device.
"""

import sys
from pathlib import Path

import torch


def main(dataset):
    sys.path.insert(0, str(Path(__file__).parents[1]))
    from mmdet_adapter.harness import EachStep, narrow_runner
    from support import unsettle_batch_norms

    torch.distributed.init_process_group("gloo")
    options = {
        "launcher": "pytorch",
        "model_wrapper_cfg": {"device_ids": None, "broadcast_buffers": False, "find_unused_parameters": True},
        "model.bbox_head.anchors": "auto",
        "default_hooks.freeze.epochs": 2,
        "default_hooks.freeze.batch_size": 4,
        "train_dataloader.batch_size": 2,
        "resume": True,
    }

    def probe(runner, batch):
        stem = next(runner.model.module.backbone.parameters()).detach().clone()
        return stem, [sample.img_id for sample in batch["data_samples"]]

    seen = []
    for epochs in (1, 3):
        runner = narrow_runner(
            dataset, "run", {**options, "train_cfg.max_epochs": epochs}, "recipes/yolov5_baseline.py"
        )
        unsettle_batch_norms(runner.model.module.backbone)  # or it would not be frozen
        steps = EachStep(runner, probe)
        model = runner.train().module
        seen += steps.seen
        torch.distributed.barrier()
    report = {
        "weights": [*(x.detach() for x in model.parameters()), model.bbox_head.head.anchor_sizes],
        "photos": [photos for _, photos in seen],
        "backbone_moved": [not torch.equal(stem, seen[0][0]) for stem, _ in seen],
    }
    torch.save(report, f"rank_{runner.rank}.pth")
    torch.distributed.destroy_process_group()


if __name__ == "__main__":
    main(sys.argv[1])
