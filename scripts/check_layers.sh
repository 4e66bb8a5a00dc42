#!/bin/sh
# check_layers.sh [BUILD]: checks the size of each folder, and that files include only their own
# folder and folders of an earlier line. Given a build, it checks the symbols that objects link to
# likewise, and that no cycle of calls joins several files.
set -eu

library='src/base
src/engine
src/device
src/cpu/runtime src/opencl/runtime
src/cpu/vector src/cpu/kernels src/cpu/products src/cpu/routines src/opencl/routines src/opencl/codegen src/opencl/user src/opencl/status
src/opencl/kernels src/opencl/weights
src/opencl/tiles
src/opencl/products
src/opencl/convolution src/opencl/attention
src/cpu/attention
src/cpu src/opencl
src/ndarray
src/ndarray/fusion
src/ndarray/interop
src/autograd src/dispatch/keywords
src/dispatch src/world src/io/streams src/io/printing
src/ops/shape src/io/common src/io/profiler
src/ops/math src/io/formats src/io/tables
src/ops/index src/io
src/ops/random src/ops/linalg
src/ops/nn
src/ops/attention src/ops/updates src/ops/matrices src/ops/vision
src/transforms
src/jit
src/models/core
src/models/rules src/models/mxnet
src/models/onnx src/models/passes
src/models/export
src/models src/loading
src/train src/reports
src/layers'

shell='demos/repl/syntax
demos/repl/values
demos/repl/interpreter
demos/repl/modules
demos/repl/terminal'

# Each line is one recursive parser or evaluator, whose files call each other. A deferred value is
# evaluated by a launch, which first evaluates its inputs.
recursions='src/ndarray/fusion batching fusion immediate launch mapped recipe stack write
demos/repl/syntax brackets expressions functions strings
demos/repl/interpreter assign call evaluate execute'

most_files=30

# These two print pairs: a file, and a file that it uses.
includes() {
    grep -rEo '^#include "[a-z_/]+/[a-z_0-9]+\.h"' "$1" | sed "s|:#include \"| $1/|; s|\"$||"
}

links() {
    objects=$(find "$2" -name '*.c' | sed "s|\\.c\$|.o|; s|^|$1/|" | grep -v /vector/)
    # shellcheck disable=SC2086
    nm -A -g $objects | sed "s|^$1/||; s|\\.o:[0-9a-f]*|.c|" | awk '
        $2 == "U" { users[$3] = users[$3] " " $1; next }
        { definer[$3] = $1 }
        END {
            for (symbol in users) {
                count = symbol in definer ? split(users[symbol], files) : 0
                for (item = 1; item <= count; item++) print files[item], definer[symbol]
            }
        }' | sort -u
}

check_order() {
    LAYERS=$1 awk '
        function folder(path) { sub("/[^/]*$", "", path); return path }
        BEGIN {
            for (line = split(ENVIRON["LAYERS"], lines, "\n"); line > 0; line--) {
                for (item = split(lines[line], names); item > 0; item--) rank[names[item]] = line
            }
        }
        { from = folder($1); to = folder($2) }
        !(from in rank && to in rank) { print $1 " or " $2 " is in no layer"; failed = 1; next }
        from != to && rank[to] >= rank[from] { print $1 " must not use " $2; failed = 1 }
        END { exit failed }' >&2
}

# tsort names the files of any cycle, and fails.
check_cycles() {
    RECURSIONS=$recursions awk '
        BEGIN {
            for (line = split(ENVIRON["RECURSIONS"], lines, "\n"); line > 0; line--) {
                for (item = split(lines[line], names); item > 1; item--) {
                    group[names[1] "/" names[item] ".c"] = names[1]
                }
            }
        }
        { print ($1 in group ? group[$1] : $1), ($2 in group ? group[$2] : $2) }' | tsort >/dev/null
}

check_sizes() {
    find bench data demos docs include mpi python scripts src tests tools -type f ! -path '*/__pycache__/*' |
        sed 's|/[^/]*$||' | sort | uniq -c |
        awk -v most=$most_files '$1 > most { print $2 " holds " $1 " files"; failed = 1 } END { exit failed }' >&2
}

check_programs_are_users() {
    internal=$(cd src && echo * | tr ' ' '|')
    ! grep -rnE "#include \"($internal)/" bench data demos include mpi python/extension >&2
}

status=0
check_sizes || status=1
check_programs_are_users || status=1
includes src | check_order "$library" || status=1
includes demos/repl | check_order "$shell" || status=1
if [ $# -gt 0 ]; then
    library_links=$(links "$1" src)
    shell_links=$(links "$1" demos/repl)
    echo "$library_links" | check_order "$library" || status=1
    echo "$shell_links" | check_order "$shell" || status=1
    printf '%s\n' "$library_links" "$shell_links" | check_cycles || status=1
fi
exit $status
