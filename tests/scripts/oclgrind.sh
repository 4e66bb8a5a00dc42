#!/bin/sh
# oclgrind.sh ICD RUNNER: Oclgrind reports on standard error and leaves the status alone, so any
# output but the runner's last line is a failure.
. tests/scripts/common.sh
export OCL_ICD_VENDORS="$1" OCLGRIND_DATA_RACES=1 OCLGRIND_CHECK_API=1 OCLGRIND_NUM_THREADS=1
# Its optimiser makes instructions that its interpreter does not know.
export OCLGRIND_BUILD_OPTIONS='-cl-opt-disable -w'

# A planted race and a stray write prove that reports would be seen.
expect cc tests/programs/planted_faults.c -lOpenCL -o "$work/planted"
expect "$work/planted"
expect_output 'data race'
expect_output 'Invalid write'

expect env CK_RUN_SUITE=conformance NDARRAY_TEST_ALL_DTYPES=1 "$2"
cat "$work/output"
test "$(wc -l <"$work/output")" -eq 1
