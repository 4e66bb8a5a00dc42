#!/bin/sh
# Makes sure that what the given groups need is there: deps.sh [build] [test] [demo] [mpi] [check] [python] [wheel] [full]
# On Debian and Ubuntu it installs what is missing. Elsewhere it lists that, and fails.
set -eu

# Each line: group | Debian's package | what it is | how to find it on another system.
# Releases differ in their packages, so ?NAME is taken only where apt offers it, and <NAME stands for
# whatever NAME depends on there.
needs() {
    cat <<'TABLE'
build|gcc|a C compiler|program ${CC:-cc}
build|libc6-dev|the C library's headers|header stdio.h
build|binutils|ld, ar and objcopy|program objcopy
build|pkg-config|pkg-config|program pkg-config
build|libuv1-dev|libuv|header uv.h
build|libsleef-dev|SLEEF|header sleef.h
build|ocl-icd-opencl-dev|the OpenCL headers and ICD loader|header CL/cl.h
build|libclblast-dev|CLBlast|header clblast_c.h
build|zlib1g-dev|zlib|header zlib.h
build|libzip-dev|libzip|header zip.h
build|libjansson-dev|Jansson|header jansson.h
build|libprotobuf-c-dev|protobuf-c|header protobuf-c/protobuf-c.h
build|protobuf-c-compiler|protoc-c, the compiler of protobuf-c|command -v protoc-c
build|libdlpack-dev|DLPack's header|header dlpack/dlpack.h
build|libpcre2-dev|PCRE2, for libndarray-data|pkg-config --exists libpcre2-8
build|libjpeg-dev|libjpeg-turbo, for the same|pkg-config --exists libjpeg
build|libpng-dev|libpng, for the same|header png.h
build|libexif-dev|libexif, for the same|header libexif/exif-data.h
build|libedit-dev|libedit, for ndrepl|header histedit.h
build|libopenblas0-pthread|a LAPACK, such as OpenBLAS, which is loaded for large matrices on the CPU|lapack
test|check|Check, the test framework|header check.h
test|pocl-opencl-icd|an OpenCL driver, such as PoCL|driver
demo|dataset-fashion-mnist|Fashion-MNIST (or give its folder: make demo ARGS='--data DIR')|dataset
demo|fortunes|a text for the language models (or give one: --text FILE)|true
mpi|libopenmpi-dev|an MPI, such as Open MPI or MPICH|program mpicc
mpi|openmpi-bin|its launcher|program mpirun
check|clang|clang|program clang
check|?libclang-rt-dev|clang's sanitizers and libFuzzer|true
check|clang-format|clang-format|program clang-format
check|clang-tidy|clang-tidy|program clang-tidy
check|?gcc-11|an older gcc, to try the headers with|true
check|g++|a C++ compiler|program g++
check|cmake|CMake|program cmake
check|git|git|program git
check|curl|curl, to fetch the pretrained models|program curl
check|ca-certificates|the certificates for that|true
check|locales|the sources of locales, to test in one with a decimal comma|program localedef
check|?clang-19|a clang that compiles for AMD's and NVIDIA's GPUs, for check-targets|true
check|<intel-opencl-icd|the libraries of Intel's compiler, which make compilers unpacks|true
check|?oclgrind|Oclgrind|program oclgrind
python|python3-venv|Python 3 with venv|program python3
python|?python3-torch|PyTorch, for the Python that TORCH_PYTHON names|true
python|?python3-torchvision|torchvision, for the same|true
wheel|python3-dev|Python's headers|program python3
wheel|python3-pip|pip|true
full|<mesa-opencl-icd|the libraries of Mesa's rusticl, which make drivers unpacks|true
full|?gcc-aarch64-linux-gnu|a cross compiler for 64-bit Arm|program aarch64-linux-gnu-gcc
full|?debootstrap|debootstrap, for a bare Debian root|true
full|qemu-user|qemu's emulator of Arm programs|program qemu-aarch64
TABLE
}

program() { command -v "$1" >/dev/null 2>&1; }
header() { echo "#include <$1>" | ${CC:-cc} ${CPPFLAGS:-} -E -x c - >/dev/null 2>&1; }
driver() { [ -n "${OCL_ICD_VENDORS:-}" ] || ls /etc/OpenCL/vendors/*.icd >/dev/null 2>&1; }
lapack() { PATH=$PATH:/sbin ldconfig -p | grep -q 'libopenblas\.so\.0\|liblapack\.so\.3'; }
dataset() { [ -d /usr/share/datasets/fashion-mnist ]; }
installed() { dpkg-query -W -f '${Status}' "$1" 2>/dev/null | grep -q 'ok installed'; }
has_apt() { program apt-get && program dpkg-query; }

is_offered() { apt-cache policy "$1" 2>/dev/null | grep -q 'Candidate: [0-9]'; }
dependencies() { apt-cache depends --important "$1" 2>/dev/null | sed -n 's/^ *Depends: \([^<]*\)$/\1/p'; }

# The packages that a name in the table stands for, and that are not installed.
uninstalled() {
    name=${1#[?<]}
    case $1 in
    '?'*) is_offered "$name" || return 0 ;;
    '<'*) is_offered "$name" && name=$(dependencies "$name") ;;
    esac
    for each in $name; do
        installed "$each" || printf ' %s' "$each"
    done
}

# Sets packages and descriptions to what the given groups lack.
find_missing() {
    packages=""
    descriptions=""
    while IFS='|' read -r group package description probe; do
        case " $* " in *" $group "*) ;; *) continue ;; esac
        # Any OpenCL driver will do, so PoCL is not forced on someone who has one.
        if has_apt && [ "$probe" != driver ]; then
            packages="$packages$(uninstalled "$package")"
        elif ! eval "$probe"; then
            packages="$packages $package"
            descriptions="$descriptions
  $description"
        fi
    done <<END
$(needs)
END
}

find_missing "$@"
if [ -z "$packages" ]; then
    echo "Everything needed is installed."
    exit 0
fi
if ! has_apt; then
    echo "Please install these with your system's package manager:$descriptions" >&2
    exit 1
fi

elevate=""
if [ "$(id -u)" != 0 ]; then
    if ! program sudo; then
        echo "As root, please run: apt-get install$packages" >&2
        exit 1
    fi
    elevate=sudo
fi
$elevate apt-get update -qq
find_missing "$@" # only now does apt know what it offers
echo "Installing${elevate:+ through sudo}:$packages"
$elevate env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $packages
