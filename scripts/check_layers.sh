#!/bin/sh
# Each folder of src/ includes only itself and folders of an earlier line. Programs include none.
set -eu

layers='base
engine
device
cpu opencl
ndarray
autograd
dispatch world
ops
transforms
io train'

status=0
refuse() {
    if grep -rnE "#include \"($2)/" "$1"; then
        echo "$1 must not include that" >&2
        status=1
    fi
}

for path in src/*/; do
    folder=$(basename "$path")
    if ! echo "$layers" | grep -qw "$folder"; then
        echo "$path is not in the list of layers" >&2
        exit 1
    fi
    barred=$(echo "$layers" | sed -n "/\\b$folder\\b/,\$p" | tr ' ' '\n' | grep -vx "$folder" | paste -sd'|')
    refuse "$path" "$barred"
done
for path in demos bench include mpi; do
    refuse "$path" "$(echo "$layers" | tr ' ' '\n' | paste -sd'|')"
done
exit $status
