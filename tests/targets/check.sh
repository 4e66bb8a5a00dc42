#!/bin/sh
# check.sh SOURCES_PROGRAM TARGET [sample]: compiles each kind of kernel for a GPU that need not be
# here. It fails if one does not compile, or if a product, a convolution or attention spills.
. tests/scripts/common.sh
target=$2

if ! tests/targets/compile.sh "$target"; then
    echo "$target: SKIPPED, since its compiler is not installed (make check-deps compilers)"
    exit 0
fi

# The device's MatrixUnit, and whether it has few registers.
case $target in
sm_75) device='1 0' ;;
sm_*) device='2 0' ;;
gfx11*) device='3 0' ;;
gfx12*) device='4 0' ;;
gfx908) device='5 0' ;;
gfx9*) device='6 0' ;;
gfx*) device='0 0' ;;
dg2) device='7 1' ;;
pvc) device='8 1' ;;
*) device='0 1' ;;
esac
mkdir "$work/sources"
expect "$1" "$work/sources" $device ${3:-}

printf '%-60s %9s %9s %9s\n' "$target" registers local spills >"$work/table"
for source in "$work"/sources/*.cl; do
    tests/targets/compile.sh "$target" "$source" >>"$work/table" || { cat "$work/table"; exit 1; }
done
cat "$work/table"
awk -v target="$target" 'NR > 1 && $1 !~ /^other/ { heavy++; spilled += $4 > 0 }
    END {
        printf "%s: %d kernels compile, and %d of the %d for products, convolutions and attention spill\n",
            target, NR - 1, spilled, heavy
        exit spilled > 0 || heavy == 0
    }' "$work/table"
