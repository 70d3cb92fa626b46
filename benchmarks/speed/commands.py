"""Whole commands as users type them, from the shell's prompt to its return, beside stock models.

    python -m benchmarks.speed.commands DATASET [--mim BIN]

BIN is the `bin` folder of an environment with MMDetection. Run nothing beside it.
"""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.speed.peers import OURS, PEERS, checkpoint
from insulator_plugins.comparison.evaluate import take_turns
from insulator_plugins.resources import MMDET_CONFIGS

YOLO_COMMANDS = {  # each with its number of rounds
    "`yolo predict`, one photo": ("predict source={photo} save=False", 3),
    "`yolo predict`, all val photos": ("predict source={photos} save=False", 1),
    "`yolo val`": ("val data={data} plots=False", 1),
    "`yolo train`, an epoch on a third of the photos": (
        "train data={data} epochs=1 fraction=0.33 batch=8 nbs=8 plots=False val=False",
        1,
    ),
    "`yolo export format=onnx`": ("export format=onnx", 1),
}
STARTS = ("python -c pass", "insulator --help", "insulator models", "insulator doctor", "yolo version")

# Our data and schedule, with the host's smallest detector. Its head needs the host's own resizing.
RTMDET = """
_base_ = {base!r}
from mmengine.hub import get_config
from insulator_plugins.mmdet import data

model = dict(get_config("mmdet::rtmdet/rtmdet_tiny_8xb32-300e_coco.py").to_dict()["model"], _delete_=True)
model["backbone"]["init_cfg"] = None
model["bbox_head"]["num_classes"] = data.prepared_class_count()
optim_wrapper = dict(paramwise_cfg=dict(bypass_duplicate=True))  # its levels share convolutions
steps = data.letterbox_pipeline(640)
steps[1:2] = [dict(type="Resize", scale=(640, 640), keep_ratio=True), dict(type="Pad", size=(640, 640))]
steps[-1]["meta_keys"] = ("img_id", "img_path", "ori_shape", "img_shape", "scale_factor", "instances")
test_dataloader = val_dataloader = dict(dataset=dict(pipeline=steps))
"""
MIM_COMMANDS = {
    "`mim train`, an epoch on 64 photos": "train mmdet {config} --work-dir {name} --cfg-options train_cfg.max_epochs=1 "
    "train_dataloader.dataset.indices=64 val_cfg=None val_dataloader=None val_evaluator=None",
    "`mim test`": "test mmdet {config} --checkpoint {name}/epoch_1.pth",
}


def run(command: str, folder: Path, programs: Path = Path(sys.executable).parent, **variables: str) -> None:
    program, *words = shlex.split(command)
    environment = os.environ | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}", **variables}
    subprocess.run([programs / program, *words], cwd=folder, env=environment, check=True, capture_output=True)


def row(title: str, times: dict[str, np.ndarray]) -> str:
    ours, *peers = (np.median(values) / 1000 for values in times.values())
    return f"| {title} | {' | '.join(f'{seconds:.1f}' for seconds in (ours, *peers))} | {min(peers) / ours:.2f} |"


def time_yolo(dataset: Path, scratch: Path) -> None:
    photos = dataset / "images/val"
    paths = {"photo": min(photos.iterdir()), "photos": photos, "data": dataset / "data.yaml"}
    models = {OURS: f"{OURS}.pt", **{name: checkpoint(name, dataset, scratch / name) for name in PEERS}}
    print(f"| seconds | {' | '.join(models)} | against the faster |", "|---|--:|--:|--:|--:|", sep="\n")
    for title, (words, rounds) in YOLO_COMMANDS.items():
        words = words.format(**{key: shlex.quote(str(path)) for key, path in paths.items()})
        commands = {name: f"yolo {words} model={model} project={scratch}" for name, model in models.items()}
        candidates = {name: partial(run, command, scratch) for name, command in commands.items()}
        print(row(title, take_turns(candidates, rounds, warmups=0)), flush=True)


def time_mim(dataset: Path, scratch: Path, programs: Path) -> None:
    (scratch / "rtmdet.py").write_text(RTMDET.format(base=str(MMDET_CONFIGS / "_base_/base.py")), encoding="utf-8")
    configs = {OURS: MMDET_CONFIGS / f"{OURS}.py", "rtmdet_tiny": scratch / "rtmdet.py"}
    variables = {"INSULATOR_DATA": str(dataset)}
    print(f"\n| seconds | {' | '.join(configs)} | against it |", "|---|--:|--:|--:|", sep="\n")
    for title, words in MIM_COMMANDS.items():
        commands = {name: "mim " + words.format(config=config, name=name) for name, config in configs.items()}
        candidates = {name: partial(run, line, scratch, programs, **variables) for name, line in commands.items()}
        print(row(title, take_turns(candidates, 1, warmups=0)), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dataset", type=Path, help="a folder made by `insulator prepare` from IDD")
    parser.add_argument("--mim", type=Path, metavar="BIN")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        time_yolo(args.dataset.absolute(), Path(folder))
        if args.mim:
            time_mim(args.dataset.absolute(), Path(folder), args.mim.absolute())
        starts = take_turns({command: partial(run, command, Path(folder)) for command in STARTS}, 3, warmups=0)
    print("\n| command | seconds |", "|---|--:|", sep="\n")
    print(*(f"| `{command}` | {np.median(values) / 1000:.2f} |" for command, values in starts.items()), sep="\n")
