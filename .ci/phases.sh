# shellcheck shell=bash
# Timed phases that may run side by side. Each one's output is printed whole when it ends, and all the times at the end.

phases=${root:?}/build/phases
rm -rf "$phases" && mkdir -p "$phases" && touch "$phases/begun"

minutes() {
    printf '%2d:%02d' $(($1 / 60)) $(($1 % 60))
}

# phase NAME COMMAND...: it succeeds even if the command fails; ask `passed`.
phase() {
    local name=$1 began=$SECONDS outcome=passed
    shift
    echo "$name" >>"$phases/begun"
    echo "--- $name begins"
    # In the background, since `set -e` does not hold in a command whose status is tested.
    "$@" &>"$phases/$name.log" &
    wait $! || outcome=FAILED
    printf '%-15s %s in %s, from %s\n' "$name" "$outcome" "$(minutes $((SECONDS - began)))" "$(minutes "$began")" \
        >"$phases/$name.outcome"
    echo "--- $(<"$phases/$name.outcome")" | flock "$phases" cat "$phases/$name.log" -
}

# passed NAME...
passed() {
    local name
    for name; do
        grep --quiet --no-messages ' passed ' "$phases/$name.outcome" || return 1
    done
}

summarise_phases() {
    local name
    echo
    while read -r name; do
        cat "$phases/$name.outcome" 2>/dev/null || printf '%-15s did not end\n' "$name"
    done <"$phases/begun"
    printf '%-15s %s\n' "in all" "$(minutes "$SECONDS")"
}
trap summarise_phases EXIT
