#!/bin/bash
# Usage: generate.sh VENV PACKAGE DEFINITIONS PREFIX
# Builds the interface package PACKAGE from a folder of definitions, against the ROS wheels in VENV.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
venv=$(realpath "$1") package=$2 definitions=$3 prefix=$(realpath -m "$4")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

echo "Generating $package from $definitions"
cp -rL "$here/CMakeLists.txt" "$definitions"/* "$work"
sed "s/@PACKAGE@/$package/" "$here/package.xml.in" > "$work/package.xml"
export PATH=$venv/bin:$PATH AMENT_PREFIX_PATH=$venv CMAKE_PREFIX_PATH=$venv
unset MAKEFLAGS
{
  cmake -S "$work" -B "$work/build" -DPACKAGE="$package" -DBUILD_TESTING=OFF \
    -DCMAKE_INSTALL_PREFIX="$prefix" -DPython3_EXECUTABLE="$venv/bin/python" &&
    cmake --build "$work/build" --target install --parallel "$(nproc)"
} > "$work/log" 2>&1 || { cat "$work/log"; exit 1; }
