# shellcheck shell=bash
# Installs and builds for the entry-point scripts, which source it. It writes only to standard error.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# require GROUP...: makes sure that the packages of those groups in packages.txt are installed.
require() {
    local wanted missing=() package as_root=()
    read -ra wanted < <(awk -v groups=" $* " 'index(groups, " " $1 " ") && NF { $1 = ""; printf "%s", $0 } END { print "" }' \
        "$root/packaging/packages.txt")

    # shellcheck source=/dev/null
    if [[ $(. /etc/os-release && echo "$ID ${VERSION_ID:-}") != "debian 12" ]]; then
        advice="Pitwall installs packages by itself only on Debian 12. Install your distribution's equivalents of:
  ${wanted[*]}"
        return
    fi
    for package in "${wanted[@]}"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0

    echo "Installing: ${missing[*]}" >&2
    if ((EUID != 0)); then
        if ! command -v sudo >/dev/null; then
            echo "There is no sudo here. As root, run: apt-get install ${missing[*]}" >&2
            exit 1
        fi
        as_root=(sudo)
    fi
    "${as_root[@]}" apt-get update -qq >&2
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# require_conda NAME PACKAGE...: makes sure that build/NAME holds those packages of conda-forge.
require_conda() {
    local folder=$root/build/$1
    shift
    [[ ! -e $folder/.complete || $(<"$folder/.complete") != "$*" ]] || return 0
    if ! command -v micromamba >/dev/null; then
        echo "This needs micromamba, to install: $*" >&2
        return 1
    fi
    rm -rf "$folder"
    micromamba create --yes --quiet --prefix "$folder" --channel conda-forge "$@" >&2 && echo "$*" >"$folder/.complete"
}

# configure PRESET [OPTION...]
configure() {
    local log
    if ! log=$(cd "$root" && cmake --preset "$@" 2>&1); then
        printf '%s\n\n%s\n' "$log" "${advice:-}" >&2
        exit 1
    fi
}

# build PRESET TARGET...
build() {
    local folder=$root/build/$1
    [[ -f $folder/build.ninja ]] || configure "$1"
    shift
    # Quiet when there is nothing to do, and one at a time, as two builds in one folder would spoil each other.
    if [[ $(ninja -C "$folder" -n "$@" 2>&1) != *"no work to do"* ]]; then
        flock "$folder" ninja -C "$folder" -j "$(nproc)" "$@" >&2
    fi
}
