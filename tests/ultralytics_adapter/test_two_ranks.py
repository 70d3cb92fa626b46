"""Ultralytics starts several ranks on GPUs only. Run as a script, this file is one rank with that part replaced."""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import torch
import yaml


def test_two_ranks_keep_equal_weights_through_freezing_and_resume(short_run, user_file, tmp_path):
    from support import run
    from yolo_support import tiny_yaml, with_statistics

    model = tiny_yaml(tmp_path, anchors="auto")
    description = yaml.safe_load(model.read_bytes())
    description["head"].insert(1, [-1, 1, "my_code.Levels", []])  # each rank must find it in the working folder
    model.write_text(yaml.safe_dump(description), encoding="utf-8")
    arguments = short_run | {
        "model": str(model),
        "pretrained": str(with_statistics(model)),
        "epochs": 3,
        "box_loss": "wiou",
        "freeze_epochs": 2,
        "freeze_batch": 8,
        "exist_ok": True,
    }

    def rank(number):
        place = {"RANK": str(number), "LOCAL_RANK": str(number), "WORLD_SIZE": "2"}
        run("python", __file__, json.dumps(arguments), cwd=tmp_path, **place)
        return torch.load(tmp_path / f"rank{number}.pt")

    with ThreadPoolExecutor() as pool:
        first, second = pool.map(rank, range(2))

    assert len(first) == 3
    torch.testing.assert_close(first, second, rtol=0, atol=0)
    stem = [epoch["model.0.stages.0.1.conv.weight"].half() for epoch in first]
    assert torch.equal(stem[0], stem[1])
    assert not torch.equal(stem[1], stem[2])


def be_one_rank(arguments):
    from ultralytics.models.yolo.detect import DetectionTrainer

    rank, history = int(os.environ["RANK"]), []
    torch.distributed.init_process_group("gloo", Path("store").absolute().as_uri(), rank=rank, world_size=2)

    class OnCpu(torch.nn.parallel.DistributedDataParallel):
        def __init__(self, module, device_ids, **options):
            super().__init__(module, **options)

    class GlooTrainer(DetectionTrainer):
        def _setup_ddp(self):
            pass

        def validate(self):  # it averages across ranks, which gloo cannot
            return {}, 0.0

        def final_eval(self):
            pass

    def note(trainer):
        model = trainer.model.module
        weights = {name: parameter.detach().clone() for name, parameter in model.named_parameters()}
        history.append(weights | {"anchors": model.model[-1].head.anchor_sizes.clone()})
        trainer.stop = trainer.epoch == 0

    torch.nn.parallel.DistributedDataParallel = OnCpu
    last = str(Path(arguments["project"]) / "train/weights/last.pt")
    for overrides in (arguments, {"model": last, "resume": last}):
        trainer = GlooTrainer(overrides=overrides)
        trainer.world_size = 2
        trainer.add_callback("on_train_epoch_end", note)
        trainer._do_train()
        torch.distributed.barrier()
    torch.save(history, f"rank{rank}.pt")


if __name__ == "__main__":
    be_one_rank(json.loads(sys.argv[1]))
