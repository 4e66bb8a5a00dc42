#!/bin/sh
# llama.sh PROGRAM FOLDER: chatting, sampling and quantising, and what the demo says of mistakes.
. tests/scripts/common.sh
llama=$1
model=$2

printf 'My name is Ada. What is the capital of France?\r\nWhat is my name?\n' >"$work/questions"
expect "$llama" "$model" --chat --temperature 0 --tokens 24 --weights q8_0 <"$work/questions"
expect_output 'Paris'
expect_output 'Ada'
tail -n 1 "$work/output" >"$work/last"
expect grep -qE '^[0-9]+\.[0-9] tokens a second$' "$work/last"

sample() {
    "$llama" "$model" --prompt Once --tokens 8 "$@" 2>/dev/null
}
expect test "$(sample --seed 1)" != "$(sample --seed 2)"
expect test "$(sample --top-p 0)" = "$(sample --temperature 0)"

# Adapters over a 4-bit base must learn.
head -c 400 README.md >"$work/text"
perplexity() {
    expect "$llama" "$model" --weights q4_k --perplexity "$work/text" --length 32 "$@"
    sed -n 's/^perplexity //p' "$work/output"
}
before=$(perplexity)
after=$(perplexity --finetune "$work/text" --steps 6 --learning-rate 2e-3 --save "$work/adapter")
expect awk "BEGIN { exit !($after < $before / 2) }"

refuses() {
    words=$1
    shift
    expect_failure "$llama" "$@"
    expect_output "$words"
}
with_config() {
    rm -rf "$work/changed"
    mkdir "$work/changed"
    sed "$1" "$model/config.json" >"$work/changed/config.json"
    echo "$work/changed"
}
refuses "model_type 'qwen2'" "$(with_config 's/"llama"/"qwen2"/')"
refuses "rope_type 'yarn'" "$(with_config 's/"rope_scaling": null/"rope_scaling": {"type": "yarn"}/')"
refuses 'tokenizer.json: No such file' "$(with_config '')"
refuses "general.architecture is 'not given'" "$model/model.safetensors"
head -c 3000000 "$model-bf16.gguf" >"$work/cut.gguf"
refuses 'cut.gguf: the file is cut off' "$work/cut.gguf"
ln -s "$(realpath "$model")"/model.safetensors "$(realpath "$model")"/tokenizer.json "$work/changed"
sed -i 's/layers": 30/layers": 29/' "$work/changed/config.json"
refuses 'has model.layers.29' "$work/changed"
refuses 'holds adapters already' "$model" --finetune "$work/text" --save "$work/adapter"
sed -i 's/"r":/"init_lora_weights": "pissa", "r":/' "$work/adapter/adapter_config.json"
refuses "init_lora_weights 'pissa'" "$model" --adapter "$work/adapter"
refuses 'more than the 8192' "$model" --tokens 8192
refuses "no format 'q3_k'" "$model" --weights q3_k
refuses 'need --finetune' "$model" --rank 4
refuses 'no .*adapter_config.json' "$model" --adapter "$work"
echo "The llama demo works."
