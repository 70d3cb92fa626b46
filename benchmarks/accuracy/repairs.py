"""How often views are joined wrongly, or not at all, on simulated flights past two defects a metre apart.

python -m benchmarks.accuracy.repairs
"""

import numpy as np

from insulator_plugins.report.poses import sight
from insulator_plugins.report.triangulation import join
from tests.report.simulated import HEIGHT, WIDTH, neighbours, orbit

FLIGHTS = 200
FOUND = {  # Whether the model finds a defect in one of the eight views.
    "both, in every photo": lambda name, view, rng: True,
    "each in 70% of the photos": lambda name, view, rng: rng.random() < 0.7,
    "never both in one photo": lambda name, view, rng: name == "ab"[view // 4],
}


def fly(seed: int, is_found, gps: float) -> tuple[bool, bool, int]:
    """Whether a repair mixes the two, whether one is thus hidden, and the number of repairs."""
    rng = np.random.default_rng(seed)
    seen = [
        (name, sight(str(view), camera, WIDTH, HEIGHT, box))
        for view, (camera, boxes) in enumerate(orbit(neighbours(rng), rng, gps=gps, compass=min(4 * gps, 1)))
        for name, box in boxes.items()
        if is_found(name, view, rng)
    ]
    groups = join(tuple(one for _, one in seen))
    repairs = len(seen) - sum(len(group) - 1 for group in groups)
    return any(len({seen[index][0] for index in group}) > 1 for group in groups), repairs < len(dict(seen)), repairs


if __name__ == "__main__":
    print("| the model finds | GPS error, m | a repair mixes them | only one repair | repairs |\n|---|--:|--:|--:|--:|")
    for case, is_found in FOUND.items():
        for gps in (0.05, 0.15, 0.3, 0.5):
            mixed, hidden, repairs = np.mean([fly(seed, is_found, gps) for seed in range(1000, 1000 + FLIGHTS)], axis=0)
            print(f"| {case} | {gps} | {mixed:.1%} | {hidden:.1%} | {repairs:.1f} |")
