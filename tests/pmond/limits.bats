#!/usr/bin/env bats
# Each limit in docs/security.md is passed, with a cap on pmond's memory and time.
# shellcheck disable=SC2153,SC2016
# bats file_tags=sturdy

load daemons

start_capped() {
    configure "$1" "interval = 0.1"
    launch "$1" prlimit --data=$((256 << 20)) --cpu=30 "${@:2}"
}

need_descriptors() {
    (($(ulimit -Hn) >= $1)) || skip "needs $1 descriptors"
}

# holding FILE COMMAND...: in the background, with an input that never ends.
holding() {
    [[ -p hold ]] || mkfifo hold
    PMON_RUN_DIR=$PWD/1/run "${@:2}" <>hold >"$1" 3>&- &
    STARTED+=($!)
}

@test "the size of a request, and replies that nobody reads" {
    start_capped 1
    [[ $(ask 1 announce $((65536 + 100)) "$PORT":key) == ended ]]
    [[ $(ask 1 announce $(((4 << 20) + 1)) local) == ended ]]
    [[ $(ask 1 announce $((4 << 20)) local) == open ]]
    (($(ask 1 deaf 1000000 '{"op": "load.sample"}') < 100000))
    (($(ask 1 deaf 1000000 '{"op": "load.sample", "via": "127.0.0.1"}') < 1000000))
    keeps_sampling 1
}

@test "callers, with and without the key" {
    need_descriptors 8192
    start_capped 1
    local strangers
    strangers=$(ask 1 crowd 1500 "$PORT" </dev/null)
    ((strangers > 0 && strangers <= 1024))
    (($(ask 1 crowd 4200 "$PORT":key </dev/null) == 4096))
    (($(ask 1 crowd 600 local </dev/null) == 512 + 16))
    eventually keeps_sampling 1
}

@test "local connections of all users" {
    need_root
    need_descriptors 8192
    enter_public_directory
    pmon keygen key
    start_capped 1
    for uid in {2001..2009}; do
        holding "kept$uid" setpriv --reuid "$uid" --regid "$uid" --clear-groups pmond_client crowd 512 local
        eventually test -s "kept$uid"
    done
    [[ $(cat kept2008 kept2009) == $'512\n16' ]] # the last are only told why
}

@test "relayed calls to a daemon that does not answer" {
    start_capped 1
    start 2
    kill -STOP "$PID"
    ask 1 burst 3000 '{"op": "clock", "via": "127.0.0.2"}' >replies
    (($(grep -c "too many calls under way" replies) == 3000 - 2048))
    (($(grep -c "did not answer" replies) == 2048))
    keeps_sampling 1
}

@test "probes under way" {
    start_capped 1
    local session
    session="\"session\": \"$(printf %064d 1)\""
    ask 1 "{\"op\": \"probe.open\", $session, \"address\": \"127.0.0.1\"}"
    local soon_ns=$(($(ask 1 '{"op": "clock"}' | jq .clock_ns) + 1900000000))
    (($(ask 1 flood 300 "{\"op\": \"probe.arrivals\", $session, \"packets\": 4096, \"at_ns\": $soon_ns}") == 300 - 256))
}

@test "a user's runs" {
    # A run that has been idle for a while would give way.
    start_capped 1 "${WITH_FAKE_CLOCK[@]}" DONT_FAKE_MONOTONIC=0 FAKETIME='+0 x0.1'
    local opens
    mapfile -t opens < <(seq -f '{"op": "run.open", "run": "r%g"}' 1025)
    run -1 ask 1 "${opens[@]}"
    contains "${lines[-1]}" "limit of 1024 runs"
    holds <(ask 1 '{"op": "run.list"}') '(.runs | length) == 1024'
}

@test "a user's streams, or a quarter of the descriptors if those are fewer" {
    need_descriptors 16384
    start_capped 1
    ask 1 '{"op": "run.open", "run": "r"}'
    holding offered pmond_client streams 8300 r
    local most=$(($(ulimit -Hn) / 4 < 8192 ? $(ulimit -Hn) / 4 : 8192))
    is_full() { holds <(ask 1 '{"op": "run.status", "run": "r"}') ".streams == $most"; }
    eventually is_full
    keeps_sampling 1 5
    is_full
}

@test "peers whose traffic is counted" {
    lab_up --no-pvm <<<$'switch s\nhost n1 n2 on s'
    counts() { on n1 pmond_client '{"op": "traffic.read", "address": "10.1.0.1"}'; }
    local since
    since=$(counts | jq .since_ns)
    on n1 ip route add 10.200.0.0/16 via 10.1.0.2
    have_started_again() {
        on n1 bash -c 'for _ in {1..50}; do for _ in {1..150}; do echo >/dev/udp/10.200.$((RANDOM % 256)).$((RANDOM % 256))/9; done; sleep 0.05; done'
        holds <(counts) ".since_ns > $since and (.peers | length) <= 4096"
    }
    eventually have_started_again
}

@test "out of descriptors, a waiting scrape does not make it spin" {
    start 1 "interval = 0.1" "metrics = 127.0.0.1:$METRICS_PORT"
    prlimit --pid "$PID" --nofile=3:
    run ! curl -sf --max-time 0.5 --noproxy '*' "http://127.0.0.1:$METRICS_PORT/metrics"
    prlimit --pid "$PID" --nofile=1024:
    curl -sf --noproxy '*' "http://127.0.0.1:$METRICS_PORT/metrics" >/dev/null
    run -1 grep 'accept()' 1/log
}
