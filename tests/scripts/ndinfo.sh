#!/bin/sh
# ndinfo.sh NDINFO: its listing, its flags, and that it notices wrong products. It needs PoCL.
. tests/scripts/common.sh
ndinfo=$1
kernels=${NDARRAY_CACHE_DIR:-$work}/kernels
export OCL_ICD_VENDORS=libpocl.so.2 NDARRAY_CACHE_DIR="$work/cache"
# Tunings go to a folder of this test's own, but the kernels need not be built again.
mkdir -p "$kernels" "$work/cache" "$work/no-drivers"
ln -s "$kernels" "$work/cache/kernels"

expect env POCL_DEVICES='pthread pthread' "$ndinfo"
for words in '^gpu\(0\): ' '^gpu\(1\): ' 'vendor  +[A-Za-z]' 'type  +CPU' 'driver  +[0-9]' \
    'memory  +[1-9][0-9]* MiB' 'at most [1-9][0-9]* work-items' 'parameters for PoCL' 'routes  +rows, tiles, clblast'; do
    expect_output "$words"
done
expect_failure env OCL_ICD_VENDORS="$work/no-drivers" "$ndinfo"
expect_output '^ndinfo: gpu\(0\) needs an OpenCL driver'
expect_failure "$ndinfo" --check --ctx gpu:9
expect_output 'there is no gpu\(9\)'
for flags in '--ctx cpu' '--tune --seconds 0' '--check --tune' '--quick' '--nonsense' 'word'; do
    expect_failure "$ndinfo" $flags
    expect_output '^usage: '
done
expect_failure env NDARRAY_CACHE_DIR=/dev/null/cache "$ndinfo" --tune
expect_output 'cannot write to the cache folder'

expect cc -shared -fPIC -D_GNU_SOURCE tests/programs/faulty_clblast.c -o "$work/faulty.so"
faulty="env LD_PRELOAD=$work/faulty.so"
expect_failure $faulty ALWAYS_WRONG=1 "$ndinfo" --check --quick
expect_output 'clblast float32 .*33x47x29 +FAILED: [0-9]+ elements are wrong'
expect_output 'tiles float32 .*33x47x29 +ok'
expect_output 'sort +ok'
expect_failure $faulty ALWAYS_WRONG=1 "$ndinfo" --routes --quick
expect_output 'tiles +float32 .* [0-9.]+ GFLOP/s'
expect_output 'clblast +float32 .*FAILED'
echo "ndinfo lists devices and routes, and notices wrong products."

# What follows makes CLBlast compile again for each path, dtype and set of parameters.
is_full || exit 0
expect_failure $faulty THRESHOLD=100 "$ndinfo" --check --quick
for dtype in float32 float64; do
    for path in 'single direct' 'single indirect' 'batched direct' 'batched indirect'; do
        expect_output "reached $dtype $path"
    done
done
export NDARRAY_PRODUCTS=clblast
expect_failure $faulty ALWAYS_WRONG=1 "$ndinfo" --tune --seconds 2500
expect_output 'Nothing was stored'

expect $faulty "$ndinfo" --tune --seconds 3500
expect_output 'set 1 +rejected: it gave a wrong product'
expect_output 'Stored set 2'
unset NDARRAY_PRODUCTS
expect "$ndinfo"
expect_output 'routes +rows, clblast, tiles'
expect_output 'tuned by ndinfo'
expect env NDARRAY_GEMM_TUNING=0 "$ndinfo"
expect_output "CLBlast's own"
# With CLBlast in use and wrong, our own tiles are the fastest.
expect $faulty ALWAYS_WRONG=1 "$ndinfo" --tune --seconds 2500
expect_output "Stored the route 'tiles'"
expect "$ndinfo"
expect_output 'routes +rows, tiles, clblast, simple .as tuned'
expect "$ndinfo" --forget
expect "$ndinfo"
expect_output 'parameters for PoCL'
echo "ndinfo --check reaches every path of CLBlast, and --tune stores only sound sets and routes."
