#!/bin/sh
# parallel.sh PREFIX BUILD DATA: several devices, and several ranks under Open MPI.
. tests/scripts/common.sh
demo=$2/demos/data_parallel
build=$2
data=$3
use_installation "$1"
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1

# A hang would be status 124, which must not pass for a failure that was expected.
ranks() {
    status=0
    timeout 600 mpirun --oversubscribe --mca btl self,vader -np "$@" </dev/null || status=$?
    [ $status != 124 ] || { echo "FAILED: it hung"; exit 1; }
    return $status
}

# 20 steps on batches of 50, which neither 3 ranks nor 4 parts divide.
steps="--data $data --steps 20 --batch 50"
expect "$demo" $steps
sed -n 's/^step.* loss //p' "$work/output" >"$work/alone"
same_losses() {
    what=$1
    shift
    expect "$@" $steps
    sed -n 's/^step.* loss //p' "$work/output" | paste - "$work/alone" | awk -v what="$what" '
        { gap = $1 - $2; gap = gap < 0 ? -gap : gap; worst = gap > worst ? gap : worst; good += NF == 2 && gap < 1e-4 }
        END { printf "%s: %d of 20 losses agree, within %.1e\n", what, good, worst; exit good != 20 || NR != 20 }'
}
same_losses 'two OpenCL devices' env POCL_DEVICES='pthread pthread' "$demo" --ctx gpu:0,gpu:1
same_losses 'cpu(0) with gpu(0)' "$demo" --ctx cpu:0,gpu:0
same_losses '2 ranks' ranks 2 "$demo"
same_losses '3 ranks' ranks 3 "$demo"
same_losses '2 ranks of two devices' ranks 2 "$demo" --ctx cpu:0,gpu:0

expect cc $strict tests/programs/mpi_ranks.c $(pkg-config --cflags --libs ndarray-mpi) -o "$work/ranks"
expect test "$(ldd "$1/lib/libndarray.so" | grep -c mpi)" = 0
expect ranks 3 "$work/ranks" threaded
expect ranks 2 "$work/ranks" single-threaded
# Ranks on unlike devices must keep the same bits. The full form gives the third another driver.
third='env NDARRAY_CONTEXT=cpu:0 NDARRAY_VECTOR_BITS=128'
if is_full; then
    rusticl=$(realpath "$build"/drivers/rusticl/usr/lib/*/libRusticlOpenCL.so.1)
    third="env NDARRAY_CONTEXT=gpu:0 RUSTICL_ENABLE=llvmpipe OCL_ICD_VENDORS=$rusticl"
fi
expect ranks 1 "$work/ranks" drift : -np 1 env NDARRAY_CONTEXT=gpu:0 "$work/ranks" drift : \
    -np 1 $third "$work/ranks" drift
echo "Ranks on three unlike devices keep the same bits."
expect_failure ranks 2 "$work/ranks" shapes
expect_output 'rank 0 sums float32 \(2,\), but rank 1 sums float32 \(3,\)'
expect_failure ranks 2 "$work/ranks" leaves
expect_output 'rank 1 has left'
expect_failure ranks 2 "$work/ranks" fails
expect_output 'non-zero'

# Rank 1 is killed once the first epoch is saved. The test set serves for training, to be quick.
for file in "$data"/t10k-*; do
    ln -s "$file" "$work/$(basename "$file")"
    ln -s "$file" "$work/$(basename "$file" | sed s/t10k/train/)"
done
run="$demo --data $work --epochs 6 --checkpoint"
expect ranks 2 $run "$work/straight"
ranks 2 sh -c "echo \$\$ >$work/pid\$OMPI_COMM_WORLD_RANK; exec $run $work/killed" >"$work/log" 2>&1 &
until grep -q 'epoch 2/' "$work/log"; do
    kill -0 $!
    sleep 0.05
done
kill -KILL "$(cat "$work/pid1")"
expect_failure wait $!
expect grep -q 'signal 9' "$work/log"
expect ranks 2 $run "$work/killed"
expect_output '^resuming from .* after step [1-9]'
expect cmp "$work/straight" "$work/killed"
echo "A job whose rank is killed fails, and resumes to the same bits."
