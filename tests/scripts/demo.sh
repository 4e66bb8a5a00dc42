#!/bin/sh
# demo.sh DEMOS DATA: trains the demo on both contexts, and tries its flags.
. tests/scripts/common.sh
mlp=$1/mlp

for context in cpu:0 gpu:0; do
    expect "$mlp" --ctx $context --data "$2"
    expect_output "^training on ${context%:0}\\(0\\): "
    expect_output '^epoch 10/10 +loss [0-9.]+ +[0-9]+ images/s'
    result=$(tail -n 1 "$work/output")
    echo "$context: $result"
    expect_output '^test accuracy 0\.(8[7-9]|9[0-9])[0-9]{2}$'
done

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
