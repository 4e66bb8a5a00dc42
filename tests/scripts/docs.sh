#!/bin/sh
# docs.sh PREFIX PAGE...: compiles and runs each ```c block. One without a main is a function body.
. tests/scripts/common.sh
use_installation "$1"
shift

awk -v folder="$work" '
    /^```c$/ { file = sprintf("%s/%d.block", folder, ++count); printf "#line %d \"%s\"\n", FNR + 1, FILENAME > file; next }
    /^```/ { file = "" }
    file != "" { print > file }' "$@"

count=0
for block in "$work"/*.block; do
    if grep -q 'int main' "$block"; then
        cp "$block" "$work/example.c"
    else
        printf '#include <math.h>\n#include <ndarray.h>\nint main(void) {\n%s\n%s\n}\n' \
            'ND_SCOPE; nd_set_error_handler(nd_exit_on_error, NULL);' "$(cat "$block")" >"$work/example.c"
    fi
    libraries=$(grep -q CL/cl.h "$block" && echo -lOpenCL || true)
    libraries="$libraries $(grep -q ndarray_data.h "$block" && pkg-config --libs ndarray-data || true)"
    build cc "$work/example.c" "$libraries"
    expect env -C "$work" ./program
    count=$((count + 1))
done
echo "$count examples compile and run."
