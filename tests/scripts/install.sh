#!/bin/sh
# install.sh PREFIX: checks what `make install` put there.
. tests/scripts/common.sh
use_installation "$1"
lib=$1/lib

expect readelf -d "$lib/libndarray.so"
expect_output 'soname: \[libndarray\.so\.0\]'

expect env -u LD_LIBRARY_PATH "$1/bin/ndinfo" --version
expect_output '^libndarray [0-9]'
expect env -u LD_LIBRARY_PATH "$1/bin/ndmodel" --version
expect_output '^ndmodel [0-9]'

# The headers declare what was released, and both libraries export exactly those functions.
scripts/interface.sh >"$work/interface"
if ! diff tests/released/interface.txt "$work/interface"; then
    echo "FAILED: no line may go or change; for new ones, run 'make interface'"
    exit 1
fi
awk -F'|' '$1 == "function" {print $2}' "$work/interface" | sort >"$work/declared"
nm -D --defined-only "$lib/libndarray.so" | awk '{print $3}' | sort >"$work/shared"
nm -g --defined-only "$lib/libndarray.a" | awk 'NF == 3 {print $3}' | sort >"$work/static"
expect diff "$work/declared" "$work/shared"
expect diff "$work/declared" "$work/static"

expect awk '/^ND_API/ && previous !~ /\*\/$/ { print "no comment on", $0; bare = 1 } { previous = $0 } END { exit bare }' \
    "$1"/include/*.h "$1"/include/ndarray/*.h "$1"/include/ndarray/ops/*.h

expect cc $strict demos/tour.c $(pkg-config --cflags ndarray) "$lib/libndarray.a" \
    $(pkg-config --static --libs ndarray | sed 's/-lndarray//') -o "$work/static_tour"
expect env -u LD_LIBRARY_PATH "$work/static_tour"

expect cc $strict tests/programs/plugin_host.c -ldl -pthread -o "$work/host"
for library in -lndarray "$lib/libndarray.a"; do
    expect cc $strict -shared -fPIC tests/programs/plugin.c $(pkg-config --cflags ndarray) \
        $(pkg-config --static --libs ndarray | sed "s|-lndarray|$library|") -o "$work/plugin.so"
    expect "$work/host" "$work/plugin.so"
done

if [ -e "$lib/libndarray-mpi.so" ]; then
    expect test "$(nm -D --defined-only "$lib/libndarray-mpi.so" | awk '{print $3}')" = nd_mpi_world
fi

sed -n 's/^ND_API .*[ *]\(nd_[a-z_]*\)(.*/\1/p' "$1/include/ndarray_data.h" | sort >"$work/declared"
nm -D --defined-only "$lib/libndarray-data.so" | awk '{print $3}' | sort >"$work/shared"
expect diff "$work/declared" "$work/shared"

# refuses COMPILER CALL MESSAGE
refuses() {
    expect_failure $1 -fsyntax-only $(pkg-config --cflags ndarray) "-DCALL=$2" tests/programs/missing_keyword.c
    expect_output "error: .*$3"
}

for compiler in gcc clang $(command -v gcc-11); do
    for header in "$1"/include/ndarray/*.h "$1"/include/ndarray/ops/*.h; do
        printf '#include "%s"\nint unit;\n' "$header" >"$work/alone.c"
        expect $compiler $strict -fsyntax-only $(pkg-config --cflags ndarray) "$work/alone.c"
    done
    strict="$strict -Wshadow" build $compiler tests/programs/keywords.c
    expect "$work/program"
    expect_failure $compiler -fsyntax-only $(pkg-config --cflags ndarray) tests/programs/goto_past_guard.c
    expect_output 'jump'
    for call in 'nd_sum(x, 1)' 'nd_softmax(x, i)' 'nd_arange(0, 10, 2)' 'nd_arange(0, 10, .5)' \
        'nd_fully_connected(x, x, x)' 'nd_softmax(x, .axis = 0, 2)'; do
        refuses $compiler "$call" 'needs its keyword'
        expect test "$(grep -c 'error:\|warning:' "$work/output")" -eq 1
    done
    refuses "$compiler -Werror" 'nd_sum(x, .axis = x)' 'int-conversion'
    refuses "$compiler -Werror" 'nd_multiply(x, 2)' 'int-conversion'
    refuses $compiler 'nd_index(x, ND_ALL, -1)' 'write ND_AT'
done
for compiler in $(command -v gcc-12) clang; do
    for call in 'nd_index(x, i)' 'nd_convolution(x, x, .pad = 1)' 'nd_dropout(x, 0.5, .key = i)'; do
        refuses $compiler "$call" 'missing-braces'
    done
done

expect g++ -std=c++11 -Wall -Werror -x c++ tests/programs/plain_functions.c \
    $(pkg-config --cflags --libs ndarray) -o "$work/program"
expect "$work/program"
for compiler in g++ clang++; do
    expect $compiler -std=c++11 -O2 -Wall -Wextra -Werror -Wno-missing-field-initializers tests/programs/lists.cpp \
        $(pkg-config --cflags --libs ndarray) -o "$work/program"
    expect "$work/program"
done
echo "The installation is sound."
