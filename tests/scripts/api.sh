#!/bin/sh
# api.sh PREFIX REFERENCE DATA: builds the acceptance programs against the installed library, and
# runs each in every setting. Then loads the files that MXNet itself wrote.
. tests/scripts/common.sh
use_installation "$1"

for compiler in gcc clang; do
    for name in arrays gradients errors state train layers; do
        build $compiler "$2/api/$name.c"
        for context in cpu:0 gpu:0; do
            for engine in async sync; do
                expect env NDARRAY_CONTEXT=$context NDARRAY_ENGINE=$engine "$work/program" \
                    "$3/t10k-images-idx3-ubyte.gz" "$3/t10k-labels-idx1-ubyte.gz" "$work/saved.params"
            done
        done
        echo "$name.c passes with $compiler, on both contexts, under both engines"
    done
done

build cc tests/programs/file_sum.c
while read -r file expected; do
    expect "$work/program" "$2/params/$file"
    expect_output "^$expected\$"
done <<'TABLE'
legacy_ndarray.v0 6 arrays, sum 48768
linreg_v1.params 2 arrays, sum 2.99999735
gluon_mlp_v1.params 6 arrays, sum -1158.46984
sockeye_transformer_v2.params 33 arrays, sum 1146.82724
TABLE
echo "MXNet's own files load."
