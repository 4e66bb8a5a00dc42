#!/bin/sh
# lean_pocl.sh FOLDER: links Debian's PoCL into FOLDER, and prints what LD_LIBRARY_PATH needs to find it.
# PoCL parses 12,000 declarations of built-in functions for each kernel, a third of its time. There it
# finds only those whose names the project or CLBlast contains, so a kernel builds the same, or not at all.
set -eu
libraries=lib/$(cc -print-multiarch)
header=share/pocl/include/opencl-c.h
rm -rf "$1"
mkdir -p "$1/$libraries" "$1/share"
ln -s "/usr/$libraries"/libpocl.so* "/usr/$libraries/pocl" "$1/$libraries"
cp --recursive --symbolic-link /usr/share/pocl "$1/share"
rm "$1/$header"

# Macros paste together the names of conversions, loads and stores.
grep -rahoE '[a-z][a-z_0-9]+' src tools tests docs demos "/usr/$libraries/libclblast.so" | awk '
NR == FNR { is_used[$0] = 1; next }
/__ovld.*\);$/ && match($0, / [a-z_0-9]+\(/) {
    name = substr($0, RSTART + 1, RLENGTH - 2)
    if (!(name in is_used) && name !~ /^convert_[a-z]+_sat$|^v(load|store)[0-9]+$/) {
        next
    }
}
{ print }' - "/usr/$header" >"$1/$header"
realpath "$1/$libraries"
