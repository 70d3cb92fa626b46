#!/usr/bin/env bash
# Install into .venv, train on synthetic scenes, and draw what the model finds in scenes that it was not trained on.
. "$(dirname "$0")/setup.sh" ultralytics
export YOLO_OFFLINE=true # the demo needs no download, and sends no telemetry

.venv/bin/yolo train model=yolov5s_eca.yaml data=insulator_demo.yaml imgsz=128 epochs=25 batch=8 nbs=8 \
    mosaic=0 scale=0.2 val=False plots=False project="$PWD/runs" name=demo exist_ok=True

datasets=$(.venv/bin/python -c 'from ultralytics.utils import DATASETS_DIR; print(DATASETS_DIR)')
.venv/bin/yolo predict model=runs/demo/weights/last.pt source="$datasets/insulator_demo/images/val" \
    conf=0.5 line_width=1 project="$PWD/runs" name=demo/detections exist_ok=True

echo "Pictures of detections in synthetic scenes: $PWD/runs/demo/detections"
