# shellcheck shell=bash
# Shared by netprobe's system tests.

load ../helpers

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    STARTED=()
}

teardown() {
    ((${#STARTED[@]} == 0)) || kill "${STARTED[@]}" 2>/dev/null || true
    lab_down
    leave_public_directory
}

# in_background COMMAND...: until the test ends.
in_background() {
    "$@" >/dev/null 3>&- &
    STARTED+=($!)
}

# How map.json compares with the lab: exact, partial or WRONG.
verdict() {
    same_wiring "$BATS_FILE_TMPDIR/wiring.lab" map.json
}

maps_exactly() {
    on n1 netprobe map -o map.json --hosts "$@"
    contains "$(verdict)" "exact "
}
