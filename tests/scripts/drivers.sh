#!/bin/sh
# drivers.sh BUILD DRIVER: runs the conformance suite, and the tests of the back end, on one OpenCL
# driver alone; PoCL, which `make test` uses, gets other tests too. Its last line says "passed" or "SKIPPED".
. tests/scripts/common.sh
build=$1
driver=$2
fetched=$(realpath -m "$build/drivers")
unset OCL_ICD_FILENAMES
export NDARRAY_TEST_STAGE=opencl

# use WHAT_NDINFO_SAYS LIBRARY...: takes the first that exists. If it then gives no device, or another
# driver's, that is a failure.
use() {
    words=$1
    shift
    for library in "$@"; do
        if [ -e "$library" ]; then
            export OCL_ICD_VENDORS="$library"
            expect "$build/ndinfo" --ctx gpu:0
            expect_output "$words"
            return
        fi
    done
    echo "$driver: SKIPPED, since it is not installed (make check-full-deps drivers)"
    exit 0
}

# run_tests [FOLDER_OR_FILE...]
run_tests() {
    expect "$build/tests/run" "$@"
    tally=$(tail -n 1 "$work/output")
}

run_oclgrind() {
    export OCLGRIND_DATA_RACES=1 OCLGRIND_CHECK_API=1 OCLGRIND_NUM_THREADS=1
    # Its optimiser makes instructions that its interpreter does not know.
    export OCLGRIND_BUILD_OPTIONS='-cl-opt-disable -w'

    # A planted race and a stray write prove that reports would be seen.
    expect cc tests/programs/planted_faults.c -lOpenCL -o "$work/planted"
    expect "$work/planted"
    expect_output 'data race'
    expect_output 'Invalid write'

    # Oclgrind reports on standard error, and leaves the status alone.
    expect sh -c '"$@" 2>"$0"' "$work/reports" "$build/tests/run" tests/conformance \
        tests/opencl/instructions.c tests/opencl/kernels.c tests/opencl/tiles.c
    tally=$(tail -n 1 "$work/output")
    if [ -s "$work/reports" ]; then
        cat "$work/reports"
        echo "FAILED: Oclgrind reported the above"
        exit 1
    fi
}

case $driver in
pocl)
    use 'Portable Computing Language' /usr/lib/*/libpocl.so.2
    if is_full; then
        run_tests
        expect "$build/ndinfo" --check
    else
        # Of what `make test` leaves out, these are nearest to the back end.
        export NDARRAY_TEST_FULL=1
        run_tests tests/base tests/cpu tests/io tests/ndarray tests/train/bad_gradients.c \
            $(printf 'tests/opencl/%s.c ' accuracy doubts kernels products)
    fi
    ;;
pocl-64)
    export POCL_MAX_WORK_GROUP_SIZE=64
    use 'at most 64 work-items' /usr/lib/*/libpocl.so.2
    run_tests tests/conformance tests/opencl
    ;;
oclgrind)
    use Oclgrind "${OCLGRIND_ICD:-/usr/lib/oclgrind/liboclgrind-rt-icd.so}"
    run_oclgrind
    ;;
rusticl)
    export RUSTICL_ENABLE=llvmpipe
    use 'llvmpipe.*rusticl' "$fetched"/rusticl/usr/lib/*/libRusticlOpenCL.so.1 /usr/lib/*/libRusticlOpenCL.so.1
    run_tests tests/conformance tests/opencl
    expect "$build/ndinfo" --check --quick
    ;;
intel)
    use 'Intel.R. OpenCL' "$fetched/intel/lib/libintelocl.so" /opt/intel/oneapi/compiler/latest/lib/libintelocl.so
    # It compiles CLBlast anew in each process, so the tests of products' parameters are left to the others.
    run_tests tests/conformance tests/ops/attention.c $(printf 'tests/opencl/%s.c ' counters doubts instructions kernels memory sharing \
        tiles transfers user_kernels)
    expect "$build/ndinfo" --check --quick
    ;;
*)
    echo "There is no driver called '$driver'." >&2
    exit 2
    ;;
esac
echo "$driver: $tally"
