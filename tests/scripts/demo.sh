#!/bin/sh
# demo.sh DEMOS DATA: trains the demo on both contexts, and tries its flags. On OpenCL, only the full
# form trains for more than one epoch.
. tests/scripts/common.sh
mlp=$1/mlp
data=$2

# trains CONTEXT EPOCHS ACCURACY_PATTERN
trains() {
    expect "$mlp" --ctx "$1" --epochs "$2" --data "$data"
    expect_output "^training on ${1%:0}\\(0\\): "
    expect_output "^epoch $2/$2 +loss [0-9.]+ +[0-9]+ images/s"
    echo "$1: $(tail -n 1 "$work/output")"
    expect_output "^test accuracy 0\\.$3[0-9]{2}\$"
}
trains cpu:0 10 '(8[7-9]|9[0-9])'
if is_full; then
    trains gpu:0 10 '(8[7-9]|9[0-9])'
else
    trains gpu:0 1 '8[0-9]'
fi

# Plain files give what gzipped ones do, and the seed decides the result.
result_of() {
    expect "$mlp" --epochs 1 "$@"
    result=$(tail -n 1 "$work/output")
}
for file in "$2"/*.gz; do
    gzip -dc "$file" >"$work/$(basename "$file" .gz)"
done
result_of --data "$2" --seed 5
first=$result
result_of --data "$work" --seed 5
expect test "$result" = "$first"
result_of --data "$work" --seed 6
expect test "$result" != "$first"

expect env TERM=xterm script -qec "$mlp --epochs 1 --data $work" /dev/null </dev/null
expect_output '\[#+\] loss'
expect "$mlp" --help
expect_output '--ctx'
expect_failure "$mlp" --epochs ten
expect_output 'ten'
expect_failure "$mlp" --data "$work/missing"
expect_output 'dataset-fashion-mnist'
expect "$1/tour"
echo "The demos work."
