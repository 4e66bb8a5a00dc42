#!/bin/sh
# bundle.sh FOLDER: the bundle is small, and runs from elsewhere. The full form runs all of it in a
# bare Debian root that has only PoCL, which takes debootstrap and the rights of root.
. tests/scripts/common.sh
[ "$(du -sm "$1" | cut -f 1)" -lt 50 ] || { echo "FAILED: the bundle takes 50 MB or more"; exit 1; }

cp -r "$1" "$work/moved away"
cd "$work"
expect "moved away/run" device cores
expect_output '^\| 1 \| [0-9.]+ \| [0-9.]+ \| [0-9.]+ \| [0-9.]+ \|$'
expect grep -q '^cores: passed' report.txt
expect_failure "moved away/run" device
expect_output 'exists already'
rm report.txt
expect_failure "moved away/run" gpu:9 device
expect_output 'device: FAILED'
echo "The bundle runs from another folder, and reports a failure."

is_full || exit 0
if [ "$(id -u)" != 0 ] || ! command -v debootstrap >/dev/null; then
    echo "The bundle in a bare root: SKIPPED, since that takes root and debootstrap"
    exit 0
fi
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Codename: bookworm' | head -n 1)
expect debootstrap --variant=minbase --include=pocl-opencl-icd bookworm root "$mirror"
mv "moved away" root/bundle
expect env -i PATH=/usr/sbin:/usr/bin unshare --mount sh -c \
    'mount --bind /proc root/proc && mount --rbind /sys root/sys && exec chroot root /bundle/run'
tail -n 7 "$work/output"
echo "The bundle passes in a bare Debian root that has only PoCL."
