# shellcheck shell=bash
# Installs what is missing from Debian's packages. Sourced by the scripts beside it.

checkout=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
cache=$(realpath -m "${CRACKMEBENCH_HOME:-${XDG_CACHE_HOME:-$HOME/.cache}/crackmebench}")
export checkout cache
# Debian keeps insmod and others off an ordinary user's PATH, and rustup may not be on it yet.
PATH=$HOME/.cargo/bin:$PATH:/usr/sbin:/sbin

missing=()

say() { printf '%s\n' "$*" >&2; }

# need PROGRAM PACKAGE...
need() {
    command -v "$1" >/dev/null || missing+=("${@:2}")
}

# need_file PATH PACKAGE...
need_file() {
    [[ -e $1 ]] || missing+=("${@:2}")
}

need_product() {
    need qemu-system-x86_64 qemu-system-x86
    need mmdebstrap mmdebstrap
    need mkfs.erofs erofs-utils
    ((EUID == 0)) || need newuidmap uidmap
}

need_rust() {
    local wanted found
    need cc gcc
    need_file /usr/include/stdio.h libc6-dev
    need_file /etc/ssl/certs/ca-certificates.crt ca-certificates
    wanted=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' "$checkout/Cargo.toml")
    found=$(cargo --version 2>/dev/null | cut -d' ' -f2) || true
    printf '%s\n' "$wanted" "${found:-0}" | sort --version-sort --check=quiet && return
    if [[ -n $found ]]; then
        say "Rust $found is too old; $wanted or later is needed."
        say "Run 'rustup update', or on Debian 'sudo apt-get install rustc-web cargo-web'."
        exit 3
    fi
    if ! grep -qsx 'ID=debian' /etc/os-release; then
        say "Rust $wanted or later is needed. Install it with rustup, then run this again."
        exit 3
    fi
    # Debian's current Rust; its plain rustc package is older than this project needs.
    missing+=(rustc-web cargo-web)
}

install_missing() {
    ((${#missing[@]})) || return 0
    local as_root=()
    ((EUID == 0)) || as_root=(sudo)
    if ! grep -qsE '^ID(_LIKE)?=.*debian' /etc/os-release || ! command -v "${as_root[0]:-apt-get}" >/dev/null; then
        say "Install these Debian packages, or your system's equivalents, then run this again:"
        say "    ${missing[*]}"
        exit 3
    fi
    say "Installing${as_root[*]:+ with sudo}: ${missing[*]}"
    # One unreachable third-party source must not stop the installation.
    "${as_root[@]}" apt-get update -qq >&2 || true
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
    missing=()
    hash -r
}
