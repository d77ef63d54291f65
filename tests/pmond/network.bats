#!/usr/bin/env bats
# What the daemons record of the network: during a job, and between jobs.
# bats file_tags=sturdy

load ../helpers

setup_file() {
    lab_up <<<$'switch a\nswitch b on a rate=100M\nhost n1 n3 on a rate=100M\nhost n2 n4 on b rate=100M'
    export MAP=$BATS_FILE_TMPDIR/map.json
    on n1 netprobe map --hosts 'n[1-4]' --learning -o "$MAP"
}

teardown_file() {
    lab_down
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    BESIDE=()
}

teardown() {
    ((${#BESIDE[@]} == 0)) || { kill "${BESIDE[@]}" 2>/dev/null; wait "${BESIDE[@]}" || true; }
}

fault() {
    pmon lab fault "$@" 3>&- &
    BESIDE+=($!)
}

# Leaves sums.json.
trace_pair() {
    trace shaped_pvm solver hosts=n1,n2 how=sleep "$@"
    network_sums job.run >sums.json
}

# It comes first, since a link's history remembers for minutes what the others make it lose.
@test "between jobs, a delayed link shows in its history and on the map" {
    uplink=$(jq -r 'first(.links[] | select(.id | test("n[0-9]") | not)).id' "$MAP")
    fault delay a b 20ms
    is_kept() { on n1 loadmon fetch "link:$uplink" --from -5s --json >kept.json && holds kept.json '.hosts[0].series | any(to_entries[] | select(.key | endswith("delay_s")).value[]; . > 0.019)'; }
    eventually is_kept
    uplink=${uplink#*--}--${uplink%--*} is_kept
    for host in n1 n3; do on $host loadmon graph "link.delay:$uplink" --from -5s -o $host.svg; done
    on n1 configview "$MAP" --live --seconds 0.2 -o live.svg
    contains "$(cat live.svg)" "${uplink/--/–} delays packets by"
    on n1 netprobe load --seconds 0.2 --no-probes --json >load.json
    holds load.json "all(.links[]; .loss_percent == 0 and (.delay_s > 0.019) == (.id == \"$uplink\"))"
}

@test "a run has its own sockets and not another job's, and its probes tell the lossy link" {
    fault loss a b 4%
    on n1 shaped_pvm solver hosts=n1,n3 how=sleep route=direct rounds=300 ms=10 bytes=20000 >/dev/null 3>&- &
    other=$!
    trace_pair route=direct rounds=25 ms=100 bytes=30000
    wait $other
    holds sums.json '(.n1.sockets | keys) == ["n2"] and (.n2.sockets | keys) == ["n1"] and .n1.drops != null'
    holds sums.json "$(jq .tasks[0].sent.bytes tally.json) as \$sent | .n1.sockets.n2 | .acked_bytes > 0.7 * \$sent and .acked_bytes < 1.1 * \$sent and .resent > .needless"
    holds sums.json '.n1.probes | .n3.sent > 100 and .n3.lost == 0 and .n4.lost > 0 and .n2.lost > 0'
}

@test "PVM's daemons have probes too, and a stopped witness shows neither delay nor loss" {
    fault delay a b 5ms
    # shellcheck disable=SC2016 # the inner shell expands them
    on n3 sh -c 'for _ in 1 2 3 4 5; do kill -STOP $0; sleep 0.4; kill -CONT $0; sleep 0.1; done' "$(cat "$PMON_LAB_DIR/hosts/n3/pmond.pid")" 3>&- &
    stopper=$!
    trace_pair route=daemon rounds=25 ms=100
    wait $stopper
    holds sums.json '.n1.sockets == {} and all(.n1.probes[]; .sent > 0 and .lost == 0)'
    holds sums.json '.n1.probes | .n2.least_s > 0.01 and .n4.least_s > 0.01 and .n3.total_s / .n3.sent < 0.005'
}

@test "and a lossy link is among the suspects" {
    uplink=$(jq -r 'first(.links[] | select(.id | test("n[0-9]") | not)).id' "$MAP")
    fault loss a b 30%
    is_suspect() {
        on n1 loadmon suspects --from -60s --json >suspects.json &&
            holds suspects.json "any(.suspects[]; .link == \"$uplink\" and (.evidence | test(\"has lost .* since\")))"
    }
    eventually is_suspect
}

@test "with path_probes = no, a daemon neither sends nor answers" {
    echo 'path_probes = no' >>"$PMON_LAB_DIR/hosts/n2/pmond.conf"
    signal_pmond HUP n2
    eventually grep -q reloaded "$PMON_LAB_DIR/hosts/n2/pmond.log"
    trace_pair route=direct rounds=15 ms=100
    holds sums.json '.n2.probes == {} and (.n1.probes | keys) == ["n3", "n4"] and .n2.sockets.n1.segments > 0'
}
