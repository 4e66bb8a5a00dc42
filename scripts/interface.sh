#!/bin/sh
# Lists what <ndarray.h> declares, one fact a line, with its parts between bars:
#   function|NAME|RESULT|PARAMETER...    field|STRUCT|POSITION|DECLARATION
#   constant|ENUM|NAME|VALUE             callback|DECLARATION             macro|NAME[|VALUE]
set -eu
preprocess() { echo '#include <ndarray.h>' | ${CC:-cc} -std=c11 -E -Iinclude "$@" -x c -; }

preprocess -P | tr '\n' ' ' | sed -e 's/  */ /g' -e 's/_Bool/bool/g' -e 's/__attribute__((aligned(8))) //g' | awk -v RS=';' '
function trimmed(text) {
    gsub(/^[ }]+| +$/, "", text)
    return text
}
function name_after(words) {
    match($0, words " ND[A-Za-z0-9]+")
    return substr($0, RSTART + length(words) + 1, RLENGTH - length(words) - 1)
}
function list_function(    name, result, parameters) {
    sub(/.*visibility\("default"\)\)\) /, "")
    sub(/ *__attribute__.*/, "")
    match($0, /nd_[a-z0-9_]+\(/)
    name = substr($0, RSTART, RLENGTH - 1)
    result = trimmed(substr($0, 1, RSTART - 1))
    parameters = substr($0, RSTART + RLENGTH)
    sub(/\)$/, "", parameters)
    gsub(/, /, "|", parameters)
    print "function|" name "|" result "|" parameters
}
function list_constants(    type, items, count, item) {
    type = name_after("typedef enum")
    gsub(/.*\{|\}.*| /, "")
    gsub(/=/, "|")
    count = split($0, items, ",")
    for (item = 1; item < count; item++) {
        print "constant|" type "|" items[item]
    }
}
/visibility\("default"\)/ { list_function(); next }
/typedef enum ND/ { list_constants(); next }
/typedef .*\(\*ND[A-Za-z]+\)/ { sub(/.*typedef /, ""); print "callback|" $0; next }
/typedef struct ND[A-Za-z0-9]+ \{/ { type = name_after("typedef struct"); position = 0; sub(/.*\{/, "") }
type != "" && $0 ~ "\\} " type "$" { type = "" }
type != "" { print "field|" type "|" position++ "|" trimmed($0) }
'

# The values of the limits and of the keywords' defaults are part of the interface too.
# Each default has a line of its own, so that a struct can gain a keyword.
preprocess -dM | awk '
$2 ~ /^ND_DETAIL_DEFAULTS_/ {
    name = $2
    $1 = $2 = ""
    gsub(/ |,$/, "")
    print "macro|" name
    count = split("," $0, defaults, /,\./)
    for (item = 2; item <= count; item++) {
        print "macro|" name "|." defaults[item]
    }
    next
}
$2 ~ /^ND_(MAX_|NO_AXIS|NONE|ABSENT|ALONE)/ {
    name = $2
    $1 = $2 = ""
    gsub(/ /, "")
    print "macro|" name "|" $0
    next
}
$2 ~ /^ND_/ && $2 !~ /^ND_DETAIL_/ { sub(/\(.*/, "", $2); print "macro|" $2 }
' | LC_ALL=C sort
