#!/bin/sh
# api.sh PREFIX DATA [MXNET_FILES]: builds the programs of tests/api against the installed library, and
# runs each on both contexts. The full form does so with both compilers and under both engines. Then
# it loads four files that MXNet itself wrote, if their folder is given.
. tests/scripts/common.sh
use_installation "$1"

compilers=gcc
engines=async
if is_full; then
    compilers='gcc clang'
    engines='async sync'
fi
for compiler in $compilers; do
    for source in tests/api/*.c; do
        build $compiler "$source"
        for context in cpu:0 gpu:0; do
            for engine in $engines; do
                expect env NDARRAY_CONTEXT=$context NDARRAY_ENGINE=$engine "$work/program" \
                    "$2/t10k-images-idx3-ubyte.gz" "$2/t10k-labels-idx1-ubyte.gz" "$work/saved.params"
            done
        done
    done
    echo "The programs of tests/api pass with $compiler, on both contexts."
done

if [ -z "${3:-}" ]; then
    echo "SKIPPED: loading MXNet's own files, since MXNET_FILES names no folder."
    exit 0
fi
build cc tests/programs/file_sum.c
while read -r file expected; do
    expect "$work/program" "$3/$file"
    expect_output "^$expected\$"
done <<'TABLE'
legacy_ndarray.v0 6 arrays, sum 48768
linreg_v1.params 2 arrays, sum 2.99999735
gluon_mlp_v1.params 6 arrays, sum -1158.46984
sockeye_transformer_v2.params 33 arrays, sum 1146.82724
TABLE
echo "MXNet's own files load."
