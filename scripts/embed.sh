#!/bin/sh
# Prints a C file that holds each given file as a string: prelude.cl becomes source_prelude.
set -eu
for file in "$@"; do
    name=$(basename "$file")
    echo "const char source_${name%.*}[] = {"
    od -An -v -td1 "$file" | sed 's/[0-9][0-9]*/&,/g'
    echo "0};"
done
