"""Train the ablation's models on a prepared dataset, keep their val detections, and print their scores.

    python benchmarks/ablation.py DATASET benchmarks/results/idd --rows yolo11n mnv1_yolov4_scse

Run it again to resume: a row with detections is not trained again, and a stopped run goes on from its last epoch.
"""

import argparse
from pathlib import Path

import yaml
from ablation_scores import print_scores
from detections import write_detections

from insulator_plugins.catalogue import read_yaml

ROWS = (
    *("yolo11n", "insulator_lite", "mnv1_yolov4_scse", "mnv1_yolov4_separable", "mnv1_yolov4"),
    *("yolov5s_eca_bifpn", "yolov5s_anchor", "yolov5s_eca", "yolov5s_bifpn"),
)
SUPPRESSIONS = {"hard": False, "soft": True}
TRAINING = {"imgsz": 384, "epochs": 60, "batch": 8, "nbs": 8, "val": False, "plots": False, "cache": "ram"}


def model_yaml(row: str, runs: Path) -> str:
    if row != "mnv1_yolov4_separable":
        return f"{row}.yaml"
    without_scse = read_yaml("mnv1_yolov4_scse")
    without_scse["head"][0][3][0].update(scse_inputs=False, scse_upsampling=False)
    runs.mkdir(parents=True, exist_ok=True)
    (runs / f"{row}.yaml").write_text(yaml.safe_dump(without_scse), encoding="utf-8")
    return str(runs / f"{row}.yaml")


def train_and_detect(row: str, dataset: Path, results: Path, runs: Path, cpu_bf16: bool) -> None:
    from ultralytics import YOLO

    place = {"data": str(dataset / "data.yaml"), "project": str(runs), "exist_ok": True}
    last = runs / row / "weights/last.pt"
    if not last.exists():
        imagenet = row == "insulator_lite"  # the papers' models and the yardstick start from scratch
        YOLO(model_yaml(row, runs)).train(**TRAINING, **place, name=row, imagenet=imagenet, cpu_bf16=cpu_bf16)
    elif (stopped := YOLO(last)).ckpt["epoch"] >= 0:  # a finished run's is -1
        stopped.train(resume=True)
    for name, soft_nms in SUPPRESSIONS.items():
        write_detections(results / f"{row}.{name}.csv.gz", last, dataset, soft_nms=soft_nms)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dataset", type=Path, help="a folder made by `insulator prepare`")
    parser.add_argument("results", type=Path, help="where this dataset's detections are kept")
    parser.add_argument("--rows", nargs="*", choices=ROWS, default=ROWS, help="the rows to train; none only scores")
    parser.add_argument("--runs", type=Path, help="where the checkpoints go; default: runs/ablation/ and RESULTS' name")
    parser.add_argument("--cpu-bf16", action="store_true")
    args = parser.parse_args()
    args.results.mkdir(parents=True, exist_ok=True)
    runs = (args.runs or Path("runs/ablation", args.results.name)).absolute()
    for row in args.rows:
        if not all((args.results / f"{row}.{name}.csv.gz").exists() for name in SUPPRESSIONS):
            train_and_detect(row, args.dataset.absolute(), args.results, runs, args.cpu_bf16)
    print_scores(args.dataset, args.results, ROWS)
