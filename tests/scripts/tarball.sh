#!/bin/sh
# tarball.sh TARBALL: the tarball holds every file that git tracks.
. tests/scripts/common.sh
if [ ! -e .git ]; then
    echo "SKIPPED: the tarball's list of files, since there is no repository to compare it with."
    exit 0
fi
git -c safe.directory='*' ls-files >"$work/tracked"
tar --list --file "$1" | cut -d/ -f2- >"$work/packed"
if grep -vxFf "$work/packed" "$work/tracked"; then
    echo "FAILED: the tarball lacks the above. See DIST_FILES in the Makefile."
    exit 1
fi
echo "The tarball holds every tracked file."
