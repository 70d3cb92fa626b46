#!/usr/bin/env bash
# Install MMDetection beside the torch of the active Python environment. Needs g++ 11 or newer, and nvcc if
# a GPU is present. mmcv has no wheels for current torch, so it is compiled; MAX_JOBS limits the compilers.
set -euo pipefail

# Later openmim and setuptools releases break `mim`, and mmdet 3.3.0 refuses mmcv 2.2.
python -m pip install mmdet==3.3.0 mmengine==0.10.7 openmim==0.3.7 "setuptools>=77,<81" ninja wheel

build=$(mktemp -d)
trap 'rm -rf "$build"' EXIT
cd "$build"
python -m pip download --no-deps --no-binary mmcv --no-build-isolation mmcv==2.1.0
tar xzf mmcv-2.1.0.tar.gz

# Nearly all of mmcv's C++ files spend their time parsing this one header, so it is compiled once.
flags="-std=c++20 -O1 -g0"
echo '#include <torch/types.h>' > torch_types.h
CPATH=$(python -c 'from torch.utils.cpp_extension import include_paths; print(*include_paths(), sep=":")') \
    "${CXX:-c++}" $flags -fPIC -DNDEBUG -x c++-header torch_types.h

# mmcv asks for C++17, and current torch needs C++20.
sed -i -e "s|\['cxx'\] = \['-std=c++17'\]|['cxx'] = '$flags'.split() + ['-include', '$build/torch_types.h']|" \
    -e 's|c++17|c++20|' mmcv-2.1.0/setup.py
python -m pip install --no-build-isolation ./mmcv-2.1.0
