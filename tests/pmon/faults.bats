#!/usr/bin/env bats
# Real faults under a real job. How well they are priced is for bench/faults to say.

load ../helpers

setup_file() {
    lab_up <<<$'switch a\nswitch b on a rate=100M\nhost n1 n2 n5 on a rate=100M cpus=0\nhost n3 n4 on b rate=100M cpus=0\nhost n6 on b rate=100M cpus=1-'
    on n1 netprobe map --hosts 'n[1-6]' --learning >/dev/null
}

teardown_file() {
    lab_down
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
    [[ -z ${FAULT:-} ]] || { kill "$FAULT" && wait "$FAULT"; }
}

fault() {
    pmon lab fault "$@" 3>&- &
    FAULT=$!
}

# blames CAUSE JQ-CONDITION JOB'S-ARGUMENTS...
blames() {
    trace shaped_pvm "${@:3}"
    holds <(pmon explain job.run --json) ".findings[0] | .cause == \"$1\" and $2"
}

@test "a link that fell after the map was made" {
    fault link n3 b 5M
    blames slow-link '(.link | test("n3"))' solver hosts=n1,n2,n3,n4 how=sleep rounds=15 bytes=40000
}

@test "a delayed link" {
    fault delay a b 10ms
    blames latency '(.link | test("n[0-9]") | not)' solver hosts=n1,n2,n3,n4 how=sleep rounds=40
}

@test "traffic of others" {
    fault traffic n5 n6 95M
    blames link-contention '(.evidence | contains("from n5 to n6"))' solver hosts=n1,n2,n3,n4 how=sleep rounds=40 bytes=40000
}

@test "a lossy link" {
    fault loss a b 5%
    blames packet-loss '(.link | test("n[0-9]") | not)' solver hosts=n1,n3 how=sleep rounds=160 ms=10 bytes=20000
}

@test "a loop of short commands" {
    fault commands n6 --name nightly --workers "$((2 * $(nproc) - 2))"
    blames cpu-contention '.host == "n6" and .process == "nightly"' solver hosts=n1,n6 rounds=40
}

@test "a stopped task" {
    stop_task() { eventually on n6 pgrep -x shaped_pvm && sleep 0.2 && pmon lab fault suspend n6 shaped_pvm --for 1s; }
    stop_task 3>&- &
    blames suspended '.host == "n6"' solver hosts=n1,n6 rounds=60
    wait $!
}

@test "a quota" {
    need_root
    fault quota n6 30%
    blames cpu-throttle '.host == "n6"' solver hosts=n1,n6 rounds=40
}

@test "the suggested host file leaves out the host that is busy now" {
    trace shaped_pvm solver hosts=n1,n6 rounds=20
    fault cpu n6 --workers "$(nproc)"
    avoids() { on n1 pmon predict job.run --suggest -o hosts --json >best.json && holds best.json '.as_placed_s > 1.2 * .predicted_s'; }
    eventually avoids
    [[ $(grep -c '^n[1-5]$' hosts) == 2 && $(grep -vc '^#' hosts) == 2 ]]
}
