"""Time the models and their stock peers, a training step, and Soft-NMS. Run nothing else beside it.

    taskset -c 0 python -m benchmarks.speed.models DATASET WEIGHTS

Figures are medians, with the quartiles in brackets. A ratio is taken within each round; above 1, ours is faster.
"""

import argparse
import os
import tempfile
from pathlib import Path

import torch

from benchmarks.speed import frames, plot, soft_nms, training


def other_ratios(dataset: Path, weights: Path, device: str) -> dict[str, str]:
    ratios = frames.soft_nms_share(weights, dataset, device)
    for name in training.MODELS:
        ratios |= training.training_ratios(name, device)
    for count in soft_nms.ROUNDS:
        ratios |= soft_nms.soft_nms_ratios(count, device)
    for count in (30_000, 300_000):
        ratios |= soft_nms.soft_nms_memory(count)
    return ratios


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dataset", type=Path, help="a folder made by `insulator prepare`")
    parser.add_argument("weights", type=Path, help="a checkpoint trained on it, to give Soft-NMS real work")
    parser.add_argument("--device", default="cpu", help="as torch names it, such as cuda:0; OpenVINO stays on the CPU")
    parser.add_argument("--plot", type=Path, nargs=2, metavar=("RESULTS", "PICTURE"), help="RESULTS is ablation.py's")
    args = parser.parse_args()

    rows, ratios, times = [], {}, {}
    for size in frames.SIZES:
        with tempfile.TemporaryDirectory() as scratch:
            times[size], memory = frames.time_frames(args.dataset.absolute(), Path(scratch), size, args.device)
        rows += frames.frame_rows(size, times[size], memory)
        ratios |= frames.frame_ratios(size, times[size])
    ratios |= other_ratios(args.dataset, args.weights, args.device)

    print(f"\n{args.device}; {torch.get_num_threads()} torch threads on {len(os.sched_getaffinity(0))} cores\n")
    print("| model | px | PyTorch, ms | OpenVINO INT8, ms | peak MB |", "|---|--:|--:|--:|--:|", *rows, sep="\n")
    print("\n| measure | result |", "|---|--:|", *(f"| {name} | {value} |" for name, value in ratios.items()), sep="\n")
    if args.plot:
        plot.plot(times[min(times)], min(times), args.dataset, *args.plot)
