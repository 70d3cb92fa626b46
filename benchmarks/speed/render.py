"""Speed of `insulator render`, on one thread and on all.

python -m benchmarks.speed.render [PHOTOS]

PHOTOS is a folder of backgrounds. Compiling, which only a machine's first run pays, is timed apart.
"""

import os
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

SCENES = 200


def main() -> None:
    backgrounds = list(map(Path, sys.argv[1:]))
    with TemporaryDirectory() as scratch:
        os.environ["NUMBA_CACHE_DIR"] = scratch  # Empty, and read when Numba is imported.
        import cv2

        from insulator_plugins.datasets.rendering.dataset import MIN_COUNT, render_dataset

        began = time.perf_counter()
        render_dataset(Path(scratch, "first"), MIN_COUNT, threads=1)
        print(f"Compiling, with {MIN_COUNT} scenes: {time.perf_counter() - began:.1f} s\n")
        print("| threads | scenes | wall s | CPU s | scenes a second |\n|---|---|---|---|---|")
        for name, threads in (("1", 1), (f"all {os.cpu_count()}", None)):
            cv2.setNumThreads(threads or -1)  # OpenCV has a pool of its own.
            wall, cpu = time.perf_counter(), time.process_time()
            render_dataset(Path(scratch, name), SCENES, backgrounds=backgrounds, threads=threads)
            wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
            print(f"| {name} | {SCENES} | {wall:.1f} | {cpu:.1f} | {SCENES / wall:.1f} |")


if __name__ == "__main__":
    main()
