#!/bin/sh
# coverage.sh BUILD LEAST_PERCENT: totals what gcov counted in the library, by folder. A line that is
# compiled several times, as in a header or for each vector width, counts once. The lines that never
# ran are listed in BUILD/unrun.txt.
set -eu
find "$1/src" -name '*.gcno' -exec "${GCOV:-gcov}" --stdout {} + 2>/dev/null | awk -F: -v least="$2" -v list="$1/unrun.txt" '
$3 == "Source" && $2 + 0 == 0 { file = $4 }
file ~ /^src\// && $1 ~ /[0-9#]/ && $2 + 0 > 0 { ran[file ":" ($2 + 0)] += $1 !~ /#/ }
END {
    printf "" > list
    for (line in ran) {
        split(line, parts, "/")
        lines[parts[2]]++
        covered[parts[2]] += ran[line] > 0
        all++
        all_covered += ran[line] > 0
        if (!ran[line]) {
            print line | "sort -t: -k1,1 -k2n >" list
        }
    }
    for (folder in lines) {
        printf "%-10s %5.1f%% of %d lines\n", folder, 100 * covered[folder] / lines[folder], lines[folder] | "sort"
    }
    close("sort")
    share = all > 0 ? 100 * all_covered / all : 0
    printf "%-10s %5.1f%% of %d lines\n", "all", share, all
    exit share < least
}'
