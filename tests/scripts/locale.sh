#!/bin/sh
# locale.sh RUNNER: the tests of tables, in a Turkish locale, which has a decimal comma and a dotless i.
. tests/scripts/common.sh
expect localedef --inputfile=tr_TR --charmap=UTF-8 "$work/tr_TR.UTF-8"
expect env LOCPATH="$work" LC_ALL=tr_TR.UTF-8 NDARRAY_TEST_DECIMAL_COMMA=1 NDARRAY_TEST_STAGE=cpu \
    "$1" tests/io/tables.c
echo "Tables are read and written alike in a locale with a decimal comma."
