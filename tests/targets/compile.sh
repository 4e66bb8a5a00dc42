#!/bin/sh
# compile.sh TARGET SOURCE: compiles one kernel for a GPU, and prints its name, registers, bytes of
# local memory and bytes of spills. With no SOURCE, it only says whether the compiler is there.
. tests/scripts/common.sh
target=$1
source=${2:-}
clang=${GPU_CLANG:-clang-19}
libclc=${LIBCLC:-}

has() {
    command -v "$1" >/dev/null
}

# with_clang LIBRARY FLAG...
with_clang() {
    library=$1
    shift
    expect "$clang" -cl-std=CL1.2 -D__OPENCL_VERSION__=120 -O3 -w -S "$source" -Xclang -mlink-builtin-bitcode -Xclang "$libclc/$library.bc" \
        "$@" -o "$work/assembly"
}

# The greatest number that follows a pattern in a file, or 0.
greatest() {
    { echo 0; grep -oE -e "$1" "$2" | grep -oE '[0-9]+' || true; } | sort -n | tail -n 1
}

for_amd() {
    with_clang amdgcn--amdhsa -target amdgcn-amd-amdhsa -mcpu="$target" -nogpulib
    registers=$(greatest '; (Total)?NumVgprs: [0-9]+' "$work/assembly")
    local_bytes=$(greatest '; LDSByteSize: [0-9]+' "$work/assembly")
    spills=$(greatest '; ScratchSize: [0-9]+' "$work/assembly")
}

for_nvidia() {
    with_clang nvptx64--nvidiacl -target nvptx64-unknown-nvidiacl -march="$target" -Xclang -target-feature -Xclang +ptx80
    expect ptxas -v -arch="$target" "$work/assembly" -o "$work/binary"
    registers=$(greatest 'Used [0-9]+ registers' "$work/output")
    local_bytes=$(greatest '[0-9]+ bytes smem' "$work/output")
    spills=$(greatest '[0-9]+ bytes (spill stores|stack frame)' "$work/output")
}

# It may report an invalid instruction and still succeed. It forgets to define the extension's macro.
for_intel() {
    expect env IGC_ShaderDumpEnable=1 IGC_DumpToCustomDir="$work/dump" ocloc compile -file "$source" -device "$target" \
        -out_dir "$work" -options '-cl-std=CL1.2 -w -Dcl_intel_subgroup_matrix_multiply_accumulate'
    if grep -qi 'invalid' "$work/output"; then
        cat "$work/output"
        exit 1
    fi
    assembly=$(ls "$work"/dump/*.asm | tail -n 1)
    registers=$(greatest 'numGRF=[0-9]+' "$assembly")
    local_bytes=$(greatest 'TotalInlineLocalMemorySize = [0-9]+' "${assembly%.asm}.cos")
    spills=$(greatest 'spill size [0-9]+' "$assembly")
}

case $target in
gfx*) vendor=amd && has "$clang" && [ -d "$libclc" ] ;;
sm_*) vendor=nvidia && has "$clang" && [ -d "$libclc" ] && has ptxas ;;
*) vendor=intel && has ocloc ;;
esac || exit 3
[ -n "$source" ] || exit 0

"for_$vendor"
[ "$registers" -gt 1 ] || { echo "FAILED: the compiler gave no count of registers for $source"; exit 1; }
printf '%-60s %9s %9s %9s\n' "$(basename "$source" .cl)" "$registers" "$local_bytes" "$spills"
