#!/usr/bin/env bash
# Make a conda-forge environment at PREFIX with MMDetection and this checkout. Needs micromamba, and no
# compiler. Further arguments go to pip:
#
#     scripts/install_mmdet_conda.sh .venv-mmdet ultralytics pytest
set -euo pipefail

prefix=$(realpath -m "${1:?usage: $0 PREFIX [PIP ARGUMENTS]}")
project=$(dirname "$(dirname "$(realpath "$0")")")

if [ ! -d "$prefix/conda-meta" ]; then
    # mmdet 3.3.0 refuses mmcv 2.2, and `mim` needs the pkg_resources that later setuptools drops.
    micromamba create --yes --prefix "$prefix" --override-channels --channel conda-forge \
        python=3.10 mmdet=3.3.0 'mmcv=2.1.0=cpu*' torchvision openmim 'setuptools<81' pip
fi

# mmcv is compiled against this torch, and this torch against NumPy 1: pip must leave them alone.
"$prefix/bin/python" -m pip install --editable "$project" "torch==2.1.*" "numpy<2" "${@:2}"
