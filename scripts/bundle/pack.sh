#!/bin/sh
# pack.sh BUILD FOLDER: makes the folder that checks and times a device on another machine.
set -eu
build=$1
folder=$2

rm -rf "$folder"
mkdir -p "$folder/lib" "$folder/tests/opencl" "$folder/bench/suite"
for program in ndinfo tests/run bench/suite/run libndarray.so.0; do
    strip -o "$folder/$program" "$build/$program"
done
cp scripts/bundle/run scripts/bundle/parts.sh "$folder"
cp tests/opencl/emulations.cl "$folder/tests/opencl"
for name in agreement card in_pytorch ours turns; do
    cp "bench/$name.py" "$folder/bench"
done

# The C library cannot be carried, since the driver and the loader must have the system's own.
ldd "$build/tests/run" "$build/ndinfo" | awk '$2 == "=>" { print $1, $3 }' | sort -u | while read -r name path; do
    case $name in
    libc.so.* | libm.so.* | libdl.so.* | libpthread.so.* | librt.so.*) ;;
    *) cp -L "$path" "$folder/lib/$name" ;;
    esac
done
echo "$folder takes $(du -sm "$folder" | cut -f 1) MB. Copy it to the machine with the GPU, and start its program 'run' there."
