#!/bin/sh
# ndmodel.sh NDMODEL MODELS: checks the tool's listings, its files and its answers to mistakes, on
# the folder that tests/python/graphs/write_mxnet.py has filled.
. tests/scripts/common.sh
ndmodel=$1
face=$2/face

expect "$ndmodel" info "$face-symbol.json"
expect_output '^  Convolution +1$'
expect_output 'conv0_weight +float32 \(6, 3, 3, 3\)$'
expect "$ndmodel" convert "$face-symbol.json" "$work/face.onnx" --shape 1,3,15,15 --params "$face-0000.params"
expect "$ndmodel" info "$work/face.onnx"
expect_output '^  data +float32 \(\?, 3, 15, 15\)$'
expect "$ndmodel" info "$work/face.onnx" --graphviz
expect_output '^digraph model'
expect "$ndmodel" convert "$2/words-symbol.json" "$work/words.onnx" --shape 2,5:int32 --batch-axis none
expect "$ndmodel" info "$work/words.onnx"
expect_output '^  data +int32 \(2, 5\)$'

expect "$(dirname "$ndmodel")/ndrepl" -c "x = nd.ones((2, 3, 15, 15), dtype='float64'); nd.save('$work/x.npz', {'other': x, 'data': x})"
expect "$ndmodel" run "$work/face.onnx" "$work/x.npz" --repeat 3 --output "$work/y.npz"
expect_output '^The median of 3 more took [0-9.]+ ms'
expect_failure "$ndmodel" run "$work/face.onnx" "$work/y.npz"
expect_failure "$ndmodel" run "$work/face.onnx" "$face-io.npz"
expect_output "'data'"
expect_failure "$ndmodel" run "$work/face.onnx" "$work/x.npz" --ctx gpu:99
expect_output 'gpu.99'
expect_failure "$ndmodel" convert "$face-symbol.json" "$work/none.onnx"
expect_output 'give one --shape'
expect_failure "$ndmodel" convert "$face-symbol.json" "$work/none.onnx" --shape 1x3x15x15
expect_output 'with commas'
expect_failure "$ndmodel" convert "$face-symbol.json" "$work/none.onnx" --shape 1,4,15,15
expect_output "in the model's Convolution node"
expect test ! -e "$work/none.onnx"
expect_failure "$ndmodel" info "$work/face.onnx" --repeat 2
expect_output 'do not suit info'
echo "ndmodel passes."
