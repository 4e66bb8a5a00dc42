#!/bin/sh
# fetch_aarch64.sh FOLDER: unpacks Debian's arm64 packages of the libraries that the tests need into
# FOLDER, as a root for the cross compiler and for qemu. apt works on private lists, so the system's
# own packages and architectures stay as they are.
set -eu
root=$(realpath -m "$1")
apt=$root/apt
mkdir -p "$apt/lists/partial" "$apt/archives/partial"
: >"$apt/status"

private_apt() {
    apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures::=arm64 -o APT::Sandbox::User="$(id -un)" \
        -o Dir::State="$apt" -o Dir::State::status="$apt/status" -o Dir::Cache="$apt" "$@"
}
private_apt update
private_apt install --yes --download-only --no-install-recommends libc6-dev libuv1-dev libsleef-dev \
    ocl-icd-opencl-dev libclblast-dev zlib1g-dev libzip-dev libjansson-dev libprotobuf-c-dev libdlpack-dev libedit-dev \
    libpcre2-dev libjpeg62-turbo-dev libpng-dev libexif-dev check
for package in "$apt"/archives/*.deb; do
    dpkg --extract "$package" "$root"
done
rm -r "$apt"

# An absolute link would lead to this machine's own files.
find "$root" -type l -lname '/*' | while read -r link; do
    ln --symbolic --force --no-dereference "$root$(readlink "$link")" "$link"
done
