#!/bin/sh
# install.sh PREFIX: checks what `make install` put there.
. tests/scripts/common.sh
use_installation "$1"
lib=$1/lib

expect readelf -d "$lib/libndarray.so"
expect_output 'soname: \[libndarray\.so\.0\]'

expect env -u LD_LIBRARY_PATH "$1/bin/ndinfo" --version
expect_output '^libndarray [0-9]'

# Both libraries export exactly the functions that the headers declare.
cat "$1"/include/ndarray/*.h | tr '\n' ' ' | grep -oE 'ND_API [A-Za-z0-9_ *]*\bnd_[a-z0-9_]+\(' |
    grep -oE '\bnd_[a-z0-9_]+' | sort >"$work/declared"
nm -D --defined-only "$lib/libndarray.so" | awk '{print $3}' | sort >"$work/shared"
nm -g --defined-only "$lib/libndarray.a" | awk 'NF == 3 {print $3}' | sort >"$work/static"
expect diff "$work/declared" "$work/shared"
expect diff "$work/declared" "$work/static"

expect cc $strict demos/tour.c $(pkg-config --cflags ndarray) "$lib/libndarray.a" \
    $(pkg-config --static --libs ndarray | sed 's/-lndarray//') -o "$work/static_tour"
expect env -u LD_LIBRARY_PATH "$work/static_tour"

if [ -e "$lib/libndarray-mpi.so" ]; then
    expect test "$(nm -D --defined-only "$lib/libndarray-mpi.so" | awk '{print $3}')" = nd_mpi_world
fi

for compiler in gcc clang; do
    for header in "$1"/include/ndarray/*.h; do
        printf '#include "%s"\nint unit;\n' "$header" >"$work/alone.c"
        expect $compiler $strict -fsyntax-only $(pkg-config --cflags ndarray) "$work/alone.c"
    done
    strict="$strict -Wshadow" build $compiler tests/programs/keywords.c
    expect "$work/program"
    expect_failure $compiler -fsyntax-only $(pkg-config --cflags ndarray) tests/programs/goto_past_guard.c
    expect_output 'jump'
done

expect g++ -std=c++11 -Wall -Werror -x c++ tests/programs/plain_functions.c \
    $(pkg-config --cflags --libs ndarray) -o "$work/program"
expect "$work/program"
echo "The installation is sound."
