# shellcheck shell=bash
# What the scripts that run suites share.

# shellcheck source=packaging/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/../packaging/setup.sh"

# Sets $built to a build of everything: the finished one that PITWALL_TEST_BUILD names, or else the release preset's.
build_suites() {
    # shellcheck disable=SC2034 # The scripts use it.
    built=$(realpath --canonicalize-missing "${PITWALL_TEST_BUILD:-$root/build/release}")
    [[ -z ${PITWALL_TEST_BUILD:-} ]] || return 0
    require core window tests
    configure release -DPITWALL_BUILD_TESTS=ON
    build release all
}

# run_suites FOLDER [CTEST OPTION...]
run_suites() {
    # The suites mostly wait, so two can share a core. A shell's background job would hand them SIGINT ignored.
    # Qt 6.4's watchdog can time a whole suite as one function, so ctest's limit is left to do that work.
    QTEST_FUNCTION_TIMEOUT=600000 PATH=$PATH:$root/build/conda/bin env --default-signal "$(tool ctest)" --output-on-failure --no-tests=error -j "$((2 * $(nproc)))" --test-dir "$@"
}
