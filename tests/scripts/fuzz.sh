#!/bin/sh
# Runs one libFuzzer target: fuzz.sh BUILD TARGET [libFuzzer's flags]
# What it learns stays in BUILD/corpus/TARGET, or in CORPUS, which is temporary unless it is an absolute
# path. An input that fails goes to BUILD/findings.
tests=$(realpath "$(dirname "$0")/..")
if [ -w /dev/shm ]; then
    export TMPDIR=/dev/shm # each save syncs its file
fi
. "$tests/scripts/common.sh"
build=$(realpath "$1")
target=$2
shift 2
corpus=${CORPUS:-$build/corpus/$target}
cd "$work"
mkdir -p "$corpus" "$build/findings" seeds no-drivers

program=library
leaks=1
if [ "$target" = shell ]; then
    program=shell
    leaks=0 # its values are counted, so a script's cycles stay
    for script in "$tests"/repl/tutorials/*.py; do
        split -l 12 "$script" "$work/seeds/$(basename "$script")."
    done
elif [ "$target" = calls ]; then
    set -- -len_control=0 -max_len=400 "$@" # the seeds are single calls, and sequences are wanted
fi

# Allocations above the first limit fail, as on a small machine. Passing the second is a finding.
export ASAN_OPTIONS=allocator_may_return_null=1:max_allocation_size_mb=32:quarantine_size_mb=32:detect_leaks=$leaks
export OCL_ICD_VENDORS="$work/no-drivers" NDARRAY_CACHE_DIR="$work/cache" NDARRAY_NUM_THREADS=1
if ! "$build/tests/fuzz/$program" --target="$target" --sow=seeds -rss_limit_mb=2048 -timeout=30 \
    -max_len=2048 -close_fd_mask=3 -print_final_stats=1 -print_funcs=0 -detect_leaks=$leaks \
    -artifact_prefix="$build/findings/$target-" "$@" "$corpus" seeds >output 2>&1; then
    grep -v -e '^#[0-9]' -e 'failed to allocate' output | tail -n 80
    cat finding.txt 2>/dev/null || true
    echo "FAILED: the fuzzer $target"
    exit 1
fi
echo "fuzz $target: $(grep DONE output | tr -d '#'), nothing found"
