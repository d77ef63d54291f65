# shellcheck shell=bash
# Real daemons on loopback. Daemon N listens on 127.0.0.N and keeps its files in ./N.

load ../helpers

# Files of tests run side by side, each in a lane with ports of its own.
PORT=$((17666 + 10 * ${LANE:-0}))
# shellcheck disable=SC2034 # the tests use it
METRICS_PORT=$((PORT + 1))
STARTED=()

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    pmon keygen key
}

port_is_free() {
    [[ -z $(ss -Hltn "sport = $PORT") ]]
}

stop_daemons() {
    ((${#STARTED[@]} == 0)) || { kill -KILL "${STARTED[@]}" && wait "${STARTED[@]}"; } 2>/dev/null || true
    # A daemon that forked is no child to wait for, and the next test needs its port.
    ((${#STARTED[@]} == 0)) || eventually port_is_free
}

teardown() {
    stop_daemons
    lab_down
    leave_public_directory
}

# configure N [SETTING]...
configure() {
    mkdir -p "$1"
    printf '%s\n' "name = d$1" "key = $PWD/key" "state_dir = $PWD/$1/state" "listen = 127.0.0.$1:$PORT" "${@:2}" >"$1/conf"
}

# at N COMMAND...: as a user of that daemon's host.
at() {
    PMON_RUN_DIR=$PWD/$1/run "${@:2}"
}

ask() {
    at "$1" pmond_client "${@:2}"
}

# launch N [WRAPPER...]: sets PID.
launch() {
    PMON_RUN_DIR=$PWD/$1/run "${@:2}" "${PMOND:-pmond}" --foreground --config "$1/conf" >>"$1/log" 2>&1 3>&- &
    PID=$!
    STARTED+=("$PID")
    eventually ask "$1" '{"op": "clock"}' || { cat "$1/log" && return 1; }
}

start() {
    configure "$@"
    launch "$1"
}

stop() {
    kill "-${1:-TERM}" "$PID"
    wait "$PID" || [[ ${1:-} == KILL ]]
}

logged() {
    [[ $(grep -c -- "$2" "$1/log") == "${3:-1}" ]]
}

samples_taken() {
    ask "$1" '{"op": "load.sample"}' | jq .samples_taken
}

# keeps_sampling N [COUNT]: waits for that many more samples.
keeps_sampling() {
    local wanted=$(($(samples_taken "$1") + ${2:-2}))
    has_them() { (($(samples_taken "$1") >= wanted)); }
    eventually has_them "$1"
}

# The times of the seconds that a daemon's history knows, between two times.
known_seconds() {
    at "$1" loadmon fetch cpu.count --from "$2" --to "$3" --step 1 --csv | awk -F, 'NR > 1 && $4 != "" { print $3 }'
}

# The same from the file alone.
stored_seconds() {
    rrdtool fetch "$1/state/cpu.rrd" AVERAGE -s "$2" -e "$3" | awk -F: '/: / && $2 !~ /nan *$/ { print $1 }'
}
