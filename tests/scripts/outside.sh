#!/bin/sh
# outside.sh here|clone|TARBALL DATA MAKE_ARGUMENT...: installs the library outside the checkout, and then
# builds the MLP demo against the installation in every way. A clone or a tarball is built first, and
# is removed before the installation is used.
. tests/scripts/common.sh
from=$1
data=$2
shift 2

copy_source() {
    if [ "$from" != clone ]; then
        mkdir "$work/source"
        expect tar --extract --file "$from" --directory "$work/source" --strip-components=1
    elif [ -e .git ]; then
        expect git -c safe.directory='*' clone --quiet . "$work/source"
    else
        echo "There is no repository here, so a copy of the files stands in for a clone."
        mkdir "$work/source"
        tar --create --exclude=./build . | tar --extract --directory "$work/source"
    fi
}

source=.
if [ "$from" != here ]; then
    copy_source
    source=$work/source
fi
expect make -C "$source" BUILD=build PREFIX="$work/prefix" LDCONFIG=true "$@" install
cp -r "$source/demos" "$source/tests/programs" "$work"
rm -rf "$work/source"
cd "$work"

# trains PROGRAM WHAT_LDD_SAYS_OF_LIBNDARRAY
trains() {
    expect test "$(ldd "$1" | grep -c "$work/prefix/lib/libndarray")" = "$2"
    expect "$1" --epochs 1 --data "$data"
    expect_output '^test accuracy 0\.8'
}

expect cmake -S programs -B made -DDEMOS="$work/demos" -DCMAKE_PREFIX_PATH="$work/prefix"
expect make -C made
expect made/in_cpp
expect test ! -e prefix/lib/libndarray-mpi.so -o -e made/mpi_ranks
trains made/shared_mlp 1
trains made/static_mlp 0

use_installation "$work/prefix"
expect cc -c demos/mlp.c demos/common/*.c $(pkg-config --cflags ndarray)
expect cc ./*.o $(pkg-config --libs ndarray) -o shared_mlp
trains ./shared_mlp 1
expect cc ./*.o $(pkg-config --static --libs ndarray | sed 's/-lndarray/-l:libndarray.a/') -o static_mlp
trains ./static_mlp 0
echo "From $(basename "$from"), the library installs, and trains through pkg-config and CMake."
