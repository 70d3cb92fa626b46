"""Helpers that several test folders share."""

import os
import subprocess
import sys
from pathlib import Path

import torch

REPOSITORY = Path(__file__).resolve().parents[1]

# Counted from the layer tables, with one class for the MobileNet paper and two for the YOLOv5 paper.
PARAMETERS = {
    "insulator_lite": 1_526_663,  # in neither paper; three classes
    "insulator_base": 22_425_515,  # likewise
    "insulator_nano": 750_590,  # likewise
    "cspdarknet_yolov4": 63_937_686,
    "mnv1_yolov4": 40_527_478,
    "mnv2_yolov4": 38_636_598,
    "mnv3_yolov4": 39_564_518,
    "ghost_yolov4": 39_263_994,
    "mnv1_yolov4_scse": 14_787_515,
    "mnv1_yolov4_scse2": 13_406_776,
    "mnv1_yolov4_scse3": 14_704_633,
    "mnv2_yolov4_scse": 11_629_659,
    "mnv3_yolov4_scse": 12_484_343,
    "ghost_yolov4_scse": 12_183_819,
    "darknet_yolov3": 61_529_119,
    "yolov5s_anchor": 7_257_791,
    "yolov5m_anchor": 21_489_855,
    "yolov5l_anchor": 47_398_719,
    "yolov5x_anchor": 88_440_383,
    "yolov5s_eca": 7_257_806,
    "yolov5s_bifpn": 19_486_718,
    "yolov5s_eca_bifpn": 19_486_738,
}


def run(program, *arguments, cwd, **environment):
    """Run a program of this Python environment, and return what it printed."""
    command = [Path(sys.executable).with_name(program), *map(str, arguments)]
    done = subprocess.run(
        command,
        cwd=cwd,
        env=os.environ | environment,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def unsettle_batch_norms(model):
    """Fresh BatchNorms do almost nothing, which would hide a wrong fold or eps."""
    torch.manual_seed(0)
    for norm in model.modules():
        if isinstance(norm, torch.nn.BatchNorm2d):
            for tensor, low, high in (
                (norm.running_var, 0.5, 1.5),
                (norm.running_mean, -0.2, 0.2),
                (norm.bias, 0, 0.2),
            ):
                tensor.data.uniform_(low, high)
    return model
