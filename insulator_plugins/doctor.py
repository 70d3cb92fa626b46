"""What is installed, whether it works, and the command that mends it."""

import os
import platform
import warnings
from collections.abc import Callable, Iterator
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec
from typing import NamedTuple

from insulator_plugins import activation
from insulator_plugins.ultralytics import host

OK, ABSENT, FAULT = "ok", "absent", "FAULT"

_GET_ULTRALYTICS = f'pip install "ultralytics>={host.OLDEST_SUPPORTED}"'
_GET_MMDET = "scripts/install_mmdet_pip.sh  (in a checkout of insulator-plugins; see docs/mmdetection.md)"


class Diagnosis(NamedTuple):
    state: str
    subject: str
    detail: str
    remedy: str = ""


def examine() -> list[Diagnosis]:
    """One host is enough, so a missing one is a fault only when the other is missing too."""
    missing = ABSENT if find_spec("ultralytics") or find_spec("mmdet") else FAULT
    return [
        Diagnosis(OK, "insulator-plugins", f"{version('insulator-plugins')} on Python {platform.python_version()}"),
        _try("torch", _torch, "pip install --force-reinstall torch torchvision"),
        *_examine_ultralytics(missing),
        *_examine_mmdet(missing),
    ]


def _examine_ultralytics(missing: str) -> Iterator[Diagnosis]:
    if not find_spec("ultralytics"):
        yield Diagnosis(missing, "Ultralytics", "not installed", _GET_ULTRALYTICS)
        return
    yield _try("Ultralytics", _ultralytics, _GET_ULTRALYTICS)
    if activation.is_active():
        yield _try("  plugin", _hooks, "pip install --upgrade .  (in an up-to-date checkout of insulator-plugins)")
    elif os.environ.get("INSULATOR_PLUGINS") == "0":
        yield Diagnosis(FAULT, "  plugin", "switched off by INSULATOR_PLUGINS=0", "unset INSULATOR_PLUGINS")
    else:
        reason = "not active: Python did not run insulator_plugins.pth, as after `pip install --target`"
        yield Diagnosis(FAULT, "  plugin", reason, "pip install --force-reinstall --no-deps .  (in a checkout)")


def _examine_mmdet(missing: str) -> Iterator[Diagnosis]:
    if not find_spec("mmdet"):
        yield Diagnosis(missing, "MMDetection", "not installed", _GET_MMDET)
        return
    checks = [
        ("MMDetection", _mmdet, _GET_MMDET),
        ("  mmcv ops", _mmcv_ops, f"pip uninstall -y mmcv mmcv-lite && {_GET_MMDET}"),
        ("  plugin", _registration, _GET_MMDET),
    ]
    for check in checks:
        yield (diagnosis := _try(*check))
        if diagnosis.state == FAULT:
            break  # the later ones would fail for the same reason
    yield _try("  mim", _mim, 'pip install openmim==0.3.7 "setuptools>=77,<81"')


def _try(subject: str, check: Callable[[], str], remedy: str) -> Diagnosis:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the hosts' deprecations, which a user cannot mend
            return Diagnosis(OK, subject, check())
    except Exception as error:  # a broken install can raise anything; mmdet asserts on mmcv's version
        return Diagnosis(FAULT, subject, f"{type(error).__name__}: {' '.join(str(error).split())}", remedy)


def _torch() -> str:
    import torch
    import torchvision

    return f"{torch.__version__} with torchvision {torchvision.__version__}, {torch.cuda.device_count()} GPUs"


def _ultralytics() -> str:
    import ultralytics

    host.require_supported()
    return ultralytics.__version__


def _hooks() -> str:
    import_module("ultralytics")
    host.require_supported()
    if lost := host.lost_hooks():
        raise LookupError("these hooks are lost: " + "; ".join(f"{hook} ({cause})" for hook, cause in lost.items()))
    return "active"


def _mmdet() -> str:
    import mmdet

    return f"{mmdet.__version__} with mmengine {import_module('mmengine').__version__}"


def _mmcv_ops() -> str:
    import mmcv.ops
    import torch

    device = "cuda" if torch.cuda.is_available() else "cpu"  # a build for the CPU loads on any machine
    mmcv.ops.nms(torch.tensor([[0.0, 0, 1, 1]], device=device), torch.ones(1, device=device), 0.5)
    return f"mmcv {mmcv.__version__} runs NMS on {device}"


def _registration() -> str:
    import_module("insulator_plugins.mmdet")
    return "active in configs whose custom_imports name insulator_plugins.mmdet"


def _mim() -> str:
    import_module("mim.cli")
    return version("openmim")
