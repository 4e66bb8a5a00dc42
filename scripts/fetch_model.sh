#!/bin/sh
# fetch_model.sh OWNER/NAME FOLDER: downloads what the gpt2 or classify demo needs of a model from
# Hugging Face, or from the mirror in HF_ENDPOINT. Files that are already there are kept.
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
            "${HF_ENDPOINT:-https://huggingface.co}/$1/resolve/main/$2"
        mv "$target.part" "$target"
    fi
}

fetch "$1" config.json
case $1 in
# timm's folders lack ImageNet's class names, which this model's configuration has.
timm/*_in1k) fetch microsoft/resnet-50 config.json labels.json ;;
timm/*) ;;
*)
    fetch "$1" vocab.json
    fetch "$1" merges.txt
    ;;
esac
fetch "$1" model.safetensors
