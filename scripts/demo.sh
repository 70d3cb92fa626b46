#!/usr/bin/env bash
# Install into .venv, train on synthetic scenes, and draw what the model finds in scenes that it has not seen.
. "$(dirname "$0")/setup.sh" ultralytics

.venv/bin/yolo train model=mnv1_yolov4_scse.yaml data=insulator_demo.yaml \
    imgsz=96 epochs=25 batch=8 nbs=8 project="$PWD/runs" name=demo exist_ok=True

echo "Detections in synthetic scenes: $PWD/runs/demo/val_batch0_pred.jpg"
