#!/bin/sh
# aarch64.sh BUILD ROOT [TEST...]: runs the CPU's tests of a build for aarch64 under qemu-user.
. tests/scripts/common.sh
build=$(realpath "$1")
export QEMU_LD_PREFIX="$2"
shift 2

# The tests start the ndrepl that lies above them, and the kernel cannot run that one by itself.
mkdir "$work/tests"
cp "$build/tests/run" "$work/tests"
printf '#!/bin/sh\nexec qemu-aarch64 "%s" "$@"\n' "$build/ndrepl" >"$work/ndrepl"
chmod +x "$work/ndrepl"

# Armv8.0, which is what the compiler builds for. Later models' pointer authentication is slow to emulate.
QEMU_CPU=cortex-a72 NDARRAY_TEST_STAGE=cpu qemu-aarch64 "$work/tests/run" "$@"
