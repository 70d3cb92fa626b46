"""Train the ablation's models on a prepared dataset, keep their val detections, and print their scores.

    python -m benchmarks.accuracy.ablation DATASET benchmarks/results/idd --rows yolo11n mnv1_yolov4_scse

Run it again to resume: a row with detections is not trained again, and a stopped run goes on from its last epoch.
"""

import argparse
from pathlib import Path

from ultralytics import YOLO
from ultralytics.utils import YAML

from benchmarks.accuracy import stock_mobilenetv2
from benchmarks.accuracy.ablation_plot import plot_claims
from benchmarks.accuracy.ablation_scores import DESIGNS, ROWS, SUPPRESSIONS, print_tables, read_scores, write_intervals
from benchmarks.accuracy.detections import write_detections
from insulator_plugins.zoo.specs import read_yaml

SMALL_BUDGET = {"imgsz": 384, "epochs": 60, "batch": 8, "nbs": 8}
# Rows not named here start from random weights, or from those that `untrained` gives them.
TRUNK_OPTIONS = {
    "insulator_lite": {"imagenet": True},
    # The stem and the blocks down to stride 4 have the largest maps, and are the slowest to train on a CPU.
    **{row: {"imagenet": True, "freeze": ["0.stages.0", "0.stages.1", "0.stages.2"]} for row in DESIGNS},
}


def untrained(row: str, runs: Path) -> Path:
    """What `yolo train` takes as the row's model. The two rows that have no stock or shipped name are written here."""
    if row == "mnv1_yolov4_separable":
        without_scse = read_yaml("mnv1_yolov4_scse")
        without_scse["head"][0][3][0].update(scse_inputs=False, scse_upsampling=False)
        YAML.save(path := runs / f"{row}.yaml", without_scse)
        return path
    if row == "stock_mobilenetv2":
        YAML.save(path := runs / f"{row}.yaml", stock_mobilenetv2.network())
        model = YOLO(path)
        stock_mobilenetv2.load_imagenet(model.model.model[0])
        model.save(path.with_suffix(".pt"))
        return path.with_suffix(".pt")
    return DESIGNS.get(row, Path(f"{row}.yaml"))


def train_and_detect(row: str, dataset: Path, results: Path, runs: Path, **training: object) -> None:
    place = {"data": str(dataset / "data.yaml"), "project": str(runs), "name": row, "exist_ok": True}
    last = runs / row / "weights/last.pt"
    if not last.exists():
        training |= TRUNK_OPTIONS.get(row, {})
        YOLO(untrained(row, runs)).train(**training, **place, val=False, plots=False, cache="ram")
    elif (stopped := YOLO(last)).ckpt["epoch"] >= 0:  # a finished run's is -1
        stopped.train(resume=True)
    for name, soft_nms in SUPPRESSIONS.items():
        write_detections(results / f"{row}.{name}.csv.gz", last, dataset, soft_nms=soft_nms)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dataset", type=Path, help="a folder made by `insulator prepare`")
    parser.add_argument("results", type=Path, help="where this dataset's detections are kept")
    parser.add_argument("--rows", nargs="*", choices=(*ROWS, *DESIGNS), default=ROWS, help="with none, it only scores")
    parser.add_argument("--runs", type=Path, help="where the checkpoints go; default: runs/ablation/ and RESULTS' name")
    parser.add_argument("--recipe", help="a `cfg=` file to train with, in place of 384 pixels and 60 epochs")
    parser.add_argument("--plot", type=Path, help="where to draw the papers' claims beside what was measured")
    parser.add_argument("--cpu-bf16", action="store_true")
    args = parser.parse_args()
    args.results.mkdir(parents=True, exist_ok=True)
    runs = (args.runs or Path("runs/ablation", args.results.name)).absolute()
    budget = {"cfg": args.recipe} if args.recipe else SMALL_BUDGET
    for row in args.rows:
        if not all((args.results / f"{row}.{name}.csv.gz").exists() for name in SUPPRESSIONS):
            train_and_detect(row, args.dataset.absolute(), args.results, runs, **budget, cpu_bf16=args.cpu_bf16)
    scores = read_scores(args.dataset, args.results)
    print_tables(scores)
    write_intervals(scores, args.results / "scores.csv")
    if args.plot:
        plot_claims(scores, args.plot)
