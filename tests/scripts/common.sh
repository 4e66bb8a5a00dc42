# Sourced by the scripts of this folder.
set -eu

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
strict='-std=c11 -Wall -Wextra -Wpedantic -Werror'

# Whether the check takes its exhaustive form, as under `make check-full`.
is_full() {
    [ -n "${NDARRAY_TEST_FULL:-}" ]
}

# Runs a command quietly. If it fails, shows its output and stops.
expect() {
    if ! "$@" >"$work/output" 2>&1; then
        cat "$work/output"
        echo "FAILED: $*"
        exit 1
    fi
}

expect_failure() {
    if "$@" >"$work/output" 2>&1; then
        echo "FAILED, by succeeding: $*"
        exit 1
    fi
}

# Looks for a pattern in the output of the last command.
expect_output() {
    if ! grep -qE -e "$1" "$work/output"; then
        cat "$work/output"
        echo "FAILED: the output above lacks '$1'"
        exit 1
    fi
}

use_installation() {
    export PKG_CONFIG_PATH="$1/lib/pkgconfig" LD_LIBRARY_PATH="$1/lib"
}

# build COMPILER SOURCE [LIBRARY], as a user would, into $work/program
build() {
    expect "$1" $strict "$2" ${3:-} $(pkg-config --cflags --libs ndarray) -lm -o "$work/program"
}
