#!/usr/bin/env bash
# Sets up an emulated aarch64 Python in FOLDER, from the packages of this Debian machine's apt sources and from
# pip, and builds a copy of the checkout with it. Nothing is installed on the machine, and root is not needed.
#
#   emulator.sh FOLDER      gives FOLDER/bin/{python,qemu,cc,c++} and the built copy in FOLDER/checkout
set -euo pipefail
root=$(realpath "$(dirname "$0")/../..")
folder=$(realpath -m "${1:?usage: emulator.sh FOLDER}")
tools=$folder/tools guest=$folder/guest wheels=$folder/wheels checkout=$folder/checkout

TOOL_PACKAGES=(qemu-user gcc-aarch64-linux-gnu g++-aarch64-linux-gnu)
GUEST_PACKAGES=(python3 libpython3-dev libc6-dev libstdc++6)
HOST_REQUIREMENTS=('capstone>=5' 'pytest>=8')
pip_install=("$folder/host/bin/pip" install --quiet --disable-pip-version-check)

say() { echo "flopcal: $*" >&2; }

# once NAME KEY COMMAND...: runs the command, unless it has already succeeded for this key.
once() {
    local stamp=$folder/$1.done key=$2
    [[ -f $stamp && $(<"$stamp") == "$key" ]] && return
    rm -f "$stamp"
    "${@:3}"
    echo "$key" >"$stamp"
}

# unpack DESTINATION ARCHITECTURE STATUS PACKAGE...: with all that they need and the dpkg STATUS file lacks.
unpack() {
    local destination=$1 architecture=$2 status=$3 state=$folder/apt
    say "fetching ${*:4} for $architecture"
    rm -rf "$destination" "$state"
    mkdir -p "$destination" "$state"/{lists,archives}/partial "$state/none"
    # Cross tools count as absent even if the machine has them, since they find each other by relative paths.
    awk -v RS= -v ORS='\n\n' '$2 !~ /aarch64|cross|qemu/' "$status" >"$state/status"
    # The machine's proxy and mirror settings carry over. Its hooks, which tidy its own caches, do not.
    apt-config dump Acquire >"$state/apt.conf"
    cat >>"$state/apt.conf" <<END
Dir::Etc::parts "$state/none"; Dir::Etc::main "/dev/null"; Dir::Cache "$state";
Dir::State "$state"; Dir::State::status "$state/status"; Debug::NoLocking "true";
APT::Architecture "$architecture"; APT::Architectures { "$architecture"; }; APT::Sandbox::User "$(id -un)";
END
    APT_CONFIG=$state/apt.conf apt-get -qq update
    APT_CONFIG=$state/apt.conf apt-get -qq install --download-only --no-install-recommends "${@:4}"
    find "$state/archives" -name '*.deb' -print0 | xargs -0 -I{} dpkg-deb --extract {} "$destination"
    rm -rf "$state"
}

unpack_tools() {
    unpack "$tools" "$(dpkg --print-architecture)" /var/lib/dpkg/status "${TOOL_PACKAGES[@]}"
    find "$tools/usr/bin" -name 'qemu-*' ! -name qemu-aarch64 -delete
    rm -f "$tools"/usr/aarch64-linux-gnu/lib/libc.{so,a} # the first holds absolute paths; the guest has its own
}

unpack_guest() {
    unpack "$guest" arm64 /dev/null "${GUEST_PACKAGES[@]}"
    [[ -e $guest/lib ]] || ln -s usr/lib "$guest/lib"
    find "$guest" -type l -lname '/*' | while read -r link; do ln -sfn "$guest$(readlink "$link")" "$link"; done
}

# pip evaluates markers for this machine, so the requirements of aarch64 are picked out here.
requirements() {
    python3 - "$root/pyproject.toml" <<'END'
import sys, tomllib
project = tomllib.load(open(sys.argv[1], "rb"))["project"]
for requirement in project["dependencies"] + project["optional-dependencies"]["test"]:
    name, _, marker = requirement.partition(";")
    if "x86_64" not in marker:
        print(name)
END
}

# For the tests that watch the emulator from outside.
make_host_environment() {
    python3 -m venv --clear "$folder/host"
    "${pip_install[@]}" "${HOST_REQUIREMENTS[@]}"
}

install_wheels() {
    say "fetching aarch64 wheels"
    rm -rf "$wheels"
    requirements | "${pip_install[@]}" --target "$wheels" \
        --python-version "${python#python}" --only-binary :all: --requirement /dev/stdin \
        --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64
}

wrapper() {
    printf '#!/bin/sh\n%s "$@"\n' "$2" >"$folder/bin/$1.new"
    chmod +x "$folder/bin/$1.new"
    mv "$folder/bin/$1.new" "$folder/bin/$1"
}

write_wrappers() {
    local triplet libraries
    triplet=$(uname -m)-linux-gnu
    libraries="LD_LIBRARY_PATH='$tools/usr/lib/$triplet:$tools/lib/$triplet'"
    mkdir -p "$folder/bin"
    wrapper qemu "QEMU_CPU=\${QEMU_CPU:-neoverse-n1} $libraries exec '$tools/usr/bin/qemu-aarch64' -L '$guest'"
    wrapper cc "$libraries exec '$tools/usr/bin/aarch64-linux-gnu-gcc' --sysroot='$guest'"
    wrapper c++ "$libraries exec '$tools/usr/bin/aarch64-linux-gnu-g++' --sysroot='$guest'"
    # With -0, sys.executable is this wrapper, so Python can start Python although the kernel cannot.
    wrapper python "PYTHONHOME='$guest/usr' PYTHONPATH=\${PYTHONPATH:+\$PYTHONPATH:}'$checkout/src:$wheels' \
exec '$folder/bin/qemu' -0 '$folder/bin/python' '$guest/usr/bin/$python'"
}

# A copy, because cffi gives its modules the same file names on every architecture.
copy_checkout() {
    mkdir -p "$checkout"
    find "$checkout" \( -name build -o -name __pycache__ -o -name '*.egg-info' \) -prune -o \
        ! -type d ! -name '*.so' -print0 | xargs -0 rm -f
    tar -C "$root" --exclude={'.[a-z]*',build,dist,__pycache__,'*.so','*.egg-info'} -cf - . | tar -C "$checkout" -xf -
}

native_sources() {
    (cd "$checkout" && cat setup.py pyproject.toml src/flopcal/*.h "$folder"/*-packages.done &&
        find counting harness -name '*.[chS]' -o -name build.py | sort | xargs cat) | sha256sum
}

build() {
    say "building for aarch64"
    (cd "$checkout" && CC=$folder/bin/cc CFLAGS="-O2 -Werror" \
        "$folder/bin/python" setup.py --quiet egg_info build_ext --inplace)
}

command -v apt-get >/dev/null || { say "the emulated tests need Debian, or an aarch64 machine"; exit 2; }
mkdir -p "$folder"
once tool-packages "$folder ${TOOL_PACKAGES[*]}" unpack_tools
once guest-packages "$folder ${GUEST_PACKAGES[*]}" unpack_guest
python=$(readlink "$guest/usr/bin/python3")
once host-packages "$folder ${HOST_REQUIREMENTS[*]}" make_host_environment
once wheel-packages "$python $(requirements)" install_wheels
write_wrappers
copy_checkout
once build "$(native_sources)" build
