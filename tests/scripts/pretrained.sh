#!/bin/sh
# pretrained.sh DEMOS GPT2 RESNET: sampling, Ctrl-C, and what the two demos say of mistakes.
. tests/scripts/common.sh
gpt2=$1/gpt2
classify=$1/classify

sample() {
    "$gpt2" "$model" --prompt Once --tokens 8 --seed "$1" 2>/dev/null
}
model=$2
first=$(sample 1)
expect test "$first" = "$(sample 1)"
expect test "$first" != "$(sample 2)"

expect_failure "$gpt2" "$work"
expect_output 'no .*config.json'
expect_failure "$gpt2" "$3"
expect_output 'does not describe a GPT-2'
expect_failure "$gpt2" "$2" --tokens 1024
expect_output 'more than the 1024'
expect_failure "$gpt2" "$2" --steps 1
expect_output 'need --finetune'
printf 'gr\366\337e' >"$work/latin"
expect_failure "$gpt2" "$2" --finetune "$work/latin"
expect_output 'must be UTF-8'
expect_failure "$gpt2" "$2" --finetune README.md --save "$2/."
expect_output 'not the one that the model came from'

"$gpt2" "$2" --finetune README.md --save "$work/tuned" --length 4 --steps 9999 2>"$work/log" &
until grep -q '^step 1/' "$work/log"; do
    kill -0 $!
    sleep 0.1
done
kill $!
wait $! || true
expect "$gpt2" "$work/tuned" --tokens 1

expect_failure "$classify" "$3" README.md
expect_output 'neither a JPEG nor a PNG'
printf '\377\330\377\340\0' >"$work/cut.jpg"
expect_failure "$classify" "$3" "$work/cut.jpg"
expect_output 'cut.jpg: '
expect_failure "$classify" "$2" README.md
expect_output 'plain ResNets'
echo "The pretrained demos work."
