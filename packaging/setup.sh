# shellcheck shell=bash
# Installs and builds for the entry-point scripts, which source it. It writes only to standard error, and exports nothing:
# jobs inherit the environment of packaging/run.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# The system's compiler and libraries, or conda-forge's in build/conda. The first `require` chooses, unless the user has.
toolchain=${PITWALL_TOOLCHAIN:-}
if [[ ! $toolchain =~ ^(system|conda|)$ ]]; then
    echo "PITWALL_TOOLCHAIN must be system or conda." >&2
    exit 2
fi
conda_platform=linux-$(uname -m | sed s/x86_64/64/)

# packages_of GROUP...: one on each line.
packages_of() {
    awk -v groups=" $* " 'index(groups, " " $1 " ") { for (i = 2; i <= NF; ++i) print $i }' "$root/packaging/packages.txt" |
        sed "s/PLATFORM/$conda_platform/"
}

is_debian_12() {
    # shellcheck source=/dev/null
    [[ $(. /etc/os-release && echo "$ID ${VERSION_ID:-}") == "debian 12" ]]
}

# missing_packages GROUP...
missing_packages() {
    local package
    for package in $(packages_of "$@"); do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || echo "$package"
    done
}

may_install() {
    ((EUID == 0)) || { command -v sudo >/dev/null && { [[ " $(id -nG) " == *" sudo "* ]] || sudo -n true 2>/dev/null; }; }
}

# Each is often a function of the user's shell, which leaves the program's path in a variable.
conda_program() {
    local name
    for name in micromamba "${MAMBA_EXE:-mamba}" "${CONDA_EXE:-conda}"; do
        ! command -v "$name" || return 0
    done
    return 1
}

# was_built_with_conda PRESET
was_built_with_conda() {
    grep -qs '^CMAKE_TOOLCHAIN_FILE.*/Conda.cmake' "$root/build/$1/CMakeCache.txt"
}

# choose_toolchain GROUP...
choose_toolchain() {
    if was_built_with_conda release; then
        toolchain=conda
    elif is_debian_12 && { [[ -z $(missing_packages "$@") ]] || may_install; }; then
        toolchain=system
    elif [[ ! -e $root/build/release/build.ninja ]] && conda_program >/dev/null; then
        toolchain=conda
    else
        toolchain=system
    fi
}

# require GROUP...: makes sure that the packages of those groups in packages.txt are installed.
require() {
    local group from_system=()
    [[ -n $toolchain ]] || choose_toolchain "$@"
    for group; do
        if [[ $toolchain == conda && -n $(packages_of "conda-$group") ]]; then
            extend_toolchain "$group"
        else
            from_system+=("$group")
        fi
    done
    ((${#from_system[@]} == 0)) || require_debian "${from_system[@]}"
}

# require_debian GROUP...
require_debian() {
    local missing as_root=()
    # Elsewhere the packages have other names, so only configuring can tell what is missing.
    is_debian_12 || return 0
    mapfile -t missing < <(missing_packages "$@")
    ((${#missing[@]} > 0)) || return 0
    if ! may_install; then
        echo "Get micromamba, mamba or conda and set PITWALL_TOOLCHAIN=conda, or have root run: apt-get install ${missing[*]}" >&2
        exit 1
    fi
    echo "Installing: ${missing[*]}" >&2
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq >&2
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# run_conda create|install FOLDER PACKAGE...
run_conda() {
    local program
    if ! program=$(conda_program); then
        echo "Get micromamba, mamba or conda, which need no root, and run this again." >&2
        return 1
    fi
    "$program" "$1" --yes --quiet --prefix "$2" --override-channels --channel conda-forge "${@:3}" >&2
}

# extend_toolchain GROUP
extend_toolchain() {
    local folder=$root/build/conda action=install wanted
    if [[ $root == *[[:space:]]* ]]; then
        echo "conda-forge's compiler cannot work under a path with a space. Move this checkout." >&2
        exit 1
    fi
    mapfile -t wanted < <(packages_of conda-core "conda-$1")
    [[ ! -e $folder/.$1 || $(<"$folder/.$1") != "${wanted[*]}" ]] || return 0
    echo "Installing the packages for '$1' from conda-forge into build/conda." >&2
    [[ -e $folder/.core ]] || { rm -rf "$folder" && action=create; }
    # Whatever this machine has, so that what is built here runs on older ones.
    CONDA_OVERRIDE_GLIBC=2.28 run_conda "$action" "$folder" "${wanted[@]}" || exit 1
    echo "${wanted[*]}" >"$folder/.$1"
}

# require_conda NAME PACKAGE...: makes sure that build/NAME holds those packages of conda-forge.
require_conda() {
    local folder=$root/build/$1
    shift
    [[ ! -e $folder/.complete || $(<"$folder/.complete") != "$*" ]] || return 0
    rm -rf "$folder"
    run_conda create "$folder" "$@" && echo "$*" >"$folder/.complete"
}

# tool NAME: the toolchain's cmake, ninja or other program.
tool() {
    [[ $toolchain == conda ]] && echo "$root/build/conda/bin/$1" || echo "$1"
}

# configure PRESET [OPTION...]
configure() {
    local log=$root/build/configure-$1.log had=system
    ! was_built_with_conda "$1" || had=conda
    [[ $had == "${toolchain:-$had}" ]] || rm -rf "$root/build/$1"
    [[ $toolchain != conda ]] || set -- "$@" --toolchain "$root/cmake/Conda.cmake"
    mkdir -p "$root/build"
    ! (cd "$root" && "$(tool cmake)" --preset "$@" &>"$log") || return 0
    if [[ $toolchain == conda ]] || is_debian_12 || conda_program >/dev/null; then
        cat "$log" >&2
    else
        echo "This machine lacks something (see $log). Get micromamba, mamba or conda, which need no root, and run this again." >&2
    fi
    exit 1
}

# build PRESET TARGET...
build() {
    local folder=$root/build/$1
    [[ -f $folder/build.ninja && -z ${PITWALL_TOOLCHAIN:-} ]] || configure "$1"
    shift
    # Quiet when there is nothing to do, and one at a time, as two builds in one folder would spoil each other.
    if [[ $("$(tool ninja)" -C "$folder" -n "$@" 2>&1) != *"no work to do"* ]]; then
        flock "$folder" "$(tool ninja)" -C "$folder" -j "$(nproc)" "$@" >&2
    fi
}
