#!/bin/sh
# fetch_model.sh OWNER/NAME FOLDER: downloads what the gpt2, llama or classify demo needs of a model
# from Hugging Face, or from the mirror in HF_ENDPOINT. Files that are already there are kept.
set -eu
if [ $# -ne 2 ]; then
    echo "usage: $0 OWNER/NAME FOLDER, such as: $0 distilbert/distilgpt2 distilgpt2" >&2
    exit 2
fi
folder=$2
mkdir -p "$folder"

# fetch MODEL FILE [LOCAL_NAME]
fetch() {
    target=$folder/${3:-$2}
    if [ ! -e "$target" ]; then
        echo "Fetching $target"
        curl --fail --silent --show-error --location --retry 3 --output "$target.part" \
            "${HF_ENDPOINT:-https://huggingface.co}/$1/resolve/main/$2" || return
        mv "$target.part" "$target"
    fi
}

fetch "$1" config.json
case $1 in
# timm's folders lack ImageNet's class names, which this model's configuration has.
timm/*_in1k) fetch microsoft/resnet-50 config.json labels.json ;;
timm/*) ;;
*)
    fetch "$1" tokenizer.json
    fetch "$1" tokenizer_config.json
    ;;
esac

# A large model has an index, which names its shards.
index=model.safetensors.index.json
if [ ! -e "$folder/model.safetensors" ] && fetch "$1" $index >/dev/null 2>&1; then
    for shard in $(grep -o '"[A-Za-z0-9_-]*\.safetensors"' "$folder/$index" | tr -d '"' | sort -u); do
        fetch "$1" "$shard"
    done
else
    fetch "$1" model.safetensors
fi
