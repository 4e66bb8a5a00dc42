#!/bin/sh
# reference.sh PREFIX GENERATOR: the operators' page is current, and its examples agree in both languages.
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
mv "$work/output" "$work/from_c"

"$2" python >"$work/examples.py"
expect "$1/bin/ndrepl" "$work/examples.py"
diff "$work/from_c" "$work/output"
echo "The operators' page is current, and its examples give the same in C and in ndrepl."
