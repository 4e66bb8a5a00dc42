# parts.sh PART CONTEXT: one part of the report, in the bundle's own folder.
set -eu
context=$2
suite=bench/suite/run

is_gpu() {
    ./ndinfo --ctx "$context" | grep -q '(OpenCL GPU'
}

# milliseconds NAME SIZE CALLS [COMMAND]: the best of three turns, after one that compiles.
milliseconds() {
    answers=$({ [ -z "${4:-}" ] || echo "$4"; printf 'time %s\n' 1 "$3" "$3" "$3"; } | $suite "$1" "$2")
    echo "$answers" | tail -n 3 | sort -g | awk -v calls="$3" 'NR == 1 { printf "%.3f", 1000 * $1 / calls }'
}

time_alone() {
    printf 'No PyTorch for this device was found.\n\n| Workload | Our ms |\n|---|---|\n'
    for workload in $1; do
        set -- $(echo "$workload" | tr : ' ')
        for command in '' ${3:-}; do
            figure=$(milliseconds "$1" "$2" "$calls" "$command")
            echo "| $1 at $2${command:+, $command} | $figure |"
        done
    done
}

# A driver for the CPU gets smaller sizes, and no GPT-2.
networks() {
    export NDARRAY_CONTEXT="$context"
    calls=1
    workloads='gemm:1024 gemm_bfloat16:1024 mlp:256 lenet:256 decode:128 resnet:4:autocast'
    if is_gpu; then
        calls=5
        workloads='gemm:4096 gemm_bfloat16:4096 mlp:256 lenet:256 decode:128 resnet:128:autocast gpt2:4:autocast'
        if "${PYTHON:-python3}" bench/card.py $suite >/dev/null 2>&1; then
            exec "${PYTHON:-python3}" bench/card.py $suite $workloads
        fi
    fi
    time_alone "$workloads"
}

# The counts of threads double, up to all the cores.
cores() {
    export NDARRAY_CONTEXT=cpu:0
    printf '| Threads | gemm at 2048, ms | transformer at 32 | resnet at 8 | decode at 128 |\n|---|---|---|---|---|\n'
    for threads in $(awk -v all="$(nproc)" 'BEGIN { for (n = 1; n < all; n *= 2) print n; print all }'); do
        export NDARRAY_NUM_THREADS="$threads"
        row="| $threads |"
        for workload in 'gemm 2048 1' 'transformer 32 3' 'resnet 8 1' 'decode 128 3'; do
            row="$row $(milliseconds $workload) |"
        done
        echo "$row"
    done
}

quick=$(is_gpu || echo --quick)
case $1 in
device)
    grep -m 1 'model name' /proc/cpuinfo || true
    ./ndinfo --ctx "$context"
    ;;
check) ./ndinfo --check $quick --ctx "$context" ;;
tests)
    NDARRAY_TEST_STAGE=opencl POCL_WORK_GROUP_SPECIALIZATION=0 tests/run tests/conformance \
        $(printf 'tests/opencl/%s.c ' counters doubts instructions kernels tiles transfers)
    ;;
routes) ./ndinfo --routes --ctx "$context" ;;
*) "$1" ;;
esac
