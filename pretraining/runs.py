"""The three runs behind the shipped weights, in their order, and two for nano."""

from collections.abc import Mapping
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Run:
    name: str
    model: str  # One of `list_models()`.
    shares: Mapping[str, float]  # Of each source among the photos drawn.
    size: int
    steps: int
    learning_rate: float
    average_over: float  # Steps. The weights that are kept are an exponential average.
    seed: int
    batch: int = 16
    start: str | None = None  # The run whose weights this one goes on from.
    teacher: str | None = None  # A run, or shipped weights.
    backbone_gain: float = 0.0  # Of copying the teacher's backbone, if that has the same levels.
    stored_batches: int | None = None  # Only so many are drawn, in turn, and the teacher runs once on each.
    label_gain: float = 1.0  # Of the loss on labels, beside that on the teacher.
    class_gain: float = 0.5
    zoom: float = 1.0
    mosaic_share: float = 0.65
    plain_ending: float = 0.0  # The last share of the steps, in which mosaics are rare.


_FIRST_SHARES = {"idd": 0.3, "idd_large": 0.12, "cplid": 0.13, "rendered": 0.42, "aerial": 0.03}
_LATER_SHARES = {"idd": 0.27, "idd_large": 0.13, "cplid": 0.12, "rendered": 0.45, "aerial": 0.03}

DINO_MIX = Run(
    "dino_mix",
    "insulator_base",
    _FIRST_SHARES,
    size=512,
    steps=3000,
    learning_rate=0.001,
    average_over=300,
    seed=0,
    mosaic_share=0.8,
    plain_ending=0.12,
)
BASE = Run(
    "base",
    "insulator_base",
    _LATER_SHARES,
    size=640,
    steps=4202,
    learning_rate=0.0007,
    average_over=600,
    seed=1,
    start=DINO_MIX.name,
    zoom=1.1,
)
LITE = Run(
    "lite",
    "insulator_lite",
    _LATER_SHARES,
    size=512,
    steps=26202,
    learning_rate=0.003,
    average_over=3600,
    seed=2,
    teacher=BASE.name,
    label_gain=0.7,
    class_gain=1.5,
)
NANO = replace(
    LITE,
    name="nano",
    model="insulator_nano",
    size=384,
    steps=28000,
    learning_rate=0.002,
    average_over=1000,
    seed=4,
    teacher="insulator_lite.pt",
    backbone_gain=0.5,
    mosaic_share=0.2,
)
NANO_FROM_BASE = replace(NANO, name="nano_from_base", teacher="insulator_base.pt", backbone_gain=0, stored_batches=2000)
SHIPPED_RUNS = (DINO_MIX, BASE, LITE)
RUNS = {run.name: run for run in (*SHIPPED_RUNS, NANO, NANO_FROM_BASE)}
