#!/bin/sh
# reference.sh PREFIX GENERATOR: the operators' page is current, and its examples run.
. tests/scripts/common.sh
use_installation "$1"

"$2" >"$work/operators.md"
if ! diff docs/operators.md "$work/operators.md"; then
    echo "FAILED: docs/operators.md is out of date. Run: make reference"
    exit 1
fi

"$2" c >"$work/examples.c"
build cc "$work/examples.c"
expect "$work/program"
echo "The operators' page is current, and its examples run."
