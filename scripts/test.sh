#!/usr/bin/env bash
# Run every test against the real hosts, in two environments side by side:
#   .venv        the newest Ultralytics and torch
#   .venv-mmdet  MMDetection, with the oldest supported Python, torch and Ultralytics (needs micromamba)
. "$(dirname "$0")/setup.sh" ultralytics,export,render,review,dev

oldest=$(.venv/bin/python -c 'from insulator_plugins.ultralytics.host import OLDEST_SUPPORTED as v; print(v)')
scripts/install_mmdet_conda.sh .venv-mmdet --quiet "ultralytics==$oldest" pytest hypothesis lap onnx onnxruntime onnxslim

needs_mmdet=(tests/mmdet_adapter tests/test_doctor.py)
.venv-mmdet/bin/python -m pytest -p no:cacheprovider --basetemp .venv-mmdet/scratch \
    "${needs_mmdet[@]}" tests/detection tests/nn tests/ultralytics_adapter -k "not every_model_takes_a_step" \
    >.venv-mmdet/tests.log 2>&1 &
oldest_run=$!

status=0
.venv/bin/python -m pytest "${needs_mmdet[@]/#/--ignore=}" || status=$?
wait $oldest_run || status=$?
cat .venv-mmdet/tests.log
exit $status
