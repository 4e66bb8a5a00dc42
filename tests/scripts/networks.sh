#!/bin/sh
# networks.sh DEMOS DATA: trains the larger demos, and stops and resumes each demo.
. tests/scripts/common.sh
demos=$1
text=/usr/share/games/fortunes/computers

last_number() {
    sed -n "s/^$1 //p" "$work/output" | tail -n 1
}

expect_less() {
    echo "$1: $2 < $3"
    awk "BEGIN { exit !($2 < $3) }"
}

epochs=1
accuracy=0.75
if is_full; then
    epochs=10
    accuracy=0.88
fi
expect "$demos/lenet" --ctx cpu:0 --epochs $epochs --data "$2" --plots "$work"
expect_less "LeNet's accuracy" $accuracy "$(last_number 'test accuracy')"
expect python3 -c "import xml.dom.minidom as xml; xml.parse('$work/lenet_loss.svg')"
expect grep -q PNG "$work/lenet_classes.png"
for model in char_lstm transformer; do
    expect "$demos/$model" --ctx cpu:0 --epochs 1
    expect_less "$model against bigrams" "$(last_number 'held-out loss')" "$(last_number 'bigram loss')"
done
in_float32=$(last_number 'held-out loss')
all_in_float32=$(grep -oE 'loss [0-9.]+' "$work/output")
for dtype in bfloat16 float16; do
    expect "$demos/transformer" --ctx cpu:0 --epochs 1 --autocast $dtype
    loss=$(last_number 'held-out loss')
    # float16 may agree to every digit that is printed.
    [ "$(grep -oE 'loss [0-9.]+' "$work/output")" != "$all_in_float32" ] || [ $dtype = float16 ] ||
        { echo "FAILED: autocast changed no loss"; exit 1; }
    expect_less "The loss in $dtype, from that in float32" "sqrt(($loss - $in_float32) ^ 2)" 0.02
done
expect "$demos/custom_kernel"
expect_output 'agrees with finite differences'
expect_output '^step 500: mean squared error 0\.00[0-4]'
expect "$demos/pinn" --ctx cpu:0
expect_less "The PINN's error" "$(last_number 'max error')" 0.01
expect "$demos/per_sample" --ctx cpu:0 --epochs 1 --data "$2"
expect_less "The accuracy with each example's gradient clipped" 0.65 "$(last_number 'test accuracy')"
expect "$demos/gaussian_process" --ctx cpu:0 --plots "$work"
expect_less "The Gaussian process's error" "$(last_number 'median error')" 0.1
expect_output 'step 160: .* noise 0\.[12]'
expect test "$(grep -c '<circle' "$work/gaussian_process.svg")" = 80
expect "$demos/gan" --ctx cpu:0
expect_less "The GAN's points near a mode" 0.7 "$(last_number 'modes covered .*near one')"
expect_less "The modes that it covers" 7 "$(last_number 'modes covered' | cut -d, -f1)"
expect "$demos/cart_pole" --ctx cpu:0
expect_less "The cart's episodes" 190 "$(last_number 'mean episode length')"

# Ctrl-C comes as soon as the first epoch's line does. Then the two checkpoints must be the same.
check_resumes() {
    rm -f "$work/straight" "$work/stopped" "$work/lines"
    expect "$@" --checkpoint "$work/straight"
    mkfifo "$work/lines"
    "$@" --checkpoint "$work/stopped" >"$work/lines" &
    { read -r _ && read -r _ && kill -INT $! && cat; } <"$work/lines" >"$work/output"
    expect_output '^saved .* after step [1-9]'
    expect_failure wait $!
    expect "$@" --checkpoint "$work/stopped"
    expect_output '^resuming'
    expect cmp "$work/straight" "$work/stopped"
    echo "$(basename "$1") $2 $3 resumes to the same bits"
}

# The first 768 images of the test set serve for both parts.
shorten() {
    gzip -dc "$1/t10k-$2-ubyte.gz" | tail -c +9 | head -c "$3" >"$work/rest"
    printf "\\0\\0\\10\\${2#*idx}\\0\\0\\3\\0" | cat - "$work/rest" |
        tee "$work/train-$2-ubyte" >"$work/t10k-$2-ubyte"
}
shorten "$2" images-idx3 $((8 + 768 * 784))
shorten "$2" labels-idx1 768
head -c 8000 $text >"$work/text"

check_resumes "$demos/mlp" --ctx cpu:0 --epochs 100 --data "$work"
check_resumes "$demos/lenet" --ctx cpu:0 --epochs 20 --data "$work" --plots "$work"
if is_full; then
    check_resumes "$demos/lenet" --ctx gpu:0 --epochs 3 --data "$work" --plots "$work"
fi
check_resumes "$demos/char_lstm" --ctx cpu:0 --epochs 4 --text "$work/text"
check_resumes "$demos/transformer" --ctx cpu:0 --epochs 4 --text "$work/text"
check_resumes "$demos/pinn" --ctx cpu:0 --epochs 3

# A byte order mark and another system's line ends change nothing.
expect "$demos/transformer" --epochs 1 --text "$work/text"
plain=$(tail -n 2 "$work/output")
{ printf '\357\273\277' && sed -z 's/\n/\r\n/g' "$work/text"; } >"$work/windows"
expect "$demos/transformer" --epochs 1 --text "$work/windows"
expect test "$plain" = "$(tail -n 2 "$work/output")"

expect_failure "$demos/char_lstm" --text /dev/null
expect_output 'needs at least'
expect_failure "$demos/char_lstm" --text "$work/t10k-labels-idx1-ubyte"
expect_output 'not text'
expect_failure "$demos/pinn" --checkpoint "$work/missing/file"
expect_output 'was not saved'
expect_failure "$demos/char_lstm" --checkpoint "$work/stopped"
expect_output "its loader's number of rows was 32768"
echo "The networks train."
