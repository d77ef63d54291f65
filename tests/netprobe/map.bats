#!/usr/bin/env bats

load ../helpers

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
    lab_down
}

# The hosts behind each link between switches, on the side away from the first host. With one link
# for each host, this fixes the tree whatever its switches are called.
groups_in() {
    jq -r '. as $map
        | [.nodes[] | select(.kind == "host").id] as $hosts
        | def next($node; $from): $map.links[] | select(.a == $node or .b == $node)
            | (if .a == $node then .b else .a end) | select(. != $from);
          def behind($node; $from): if $hosts | index([$node]) then $node else behind(next($node; $from); $node) end;
          def groups($node; $from): next($node; $from) | select(IN($hosts[]) | not)
            | ([behind(.; $node)] | sort | join(" ")), groups(.; $node);
          [groups(next($hosts[0]; null); $hosts[0])] | sort | join(", ")' "$1"
}

maps_by_both_probes() {
    local hosts=$1 expected=$2 switches=$3 probe
    for probe in shared-queue address-learning; do
        local flags=()
        [[ $probe == shared-queue ]] || flags=(--learning)
        on n1 netprobe map --hosts "$hosts" "${flags[@]}" -o map.json
        [[ $(groups_in map.json) == "$expected" ]] || { groups_in map.json && return 1; }
        holds map.json "[.nodes[] | select(.kind != \"host\").kind] == [range($switches) | \"switch\"]"
        holds map.json "(.links | length) == (.nodes | length) - 1 and all(.links[]; .evidence[0] == \"$probe\")"
    done
}

@test "a chain of three switches is mapped exactly by each probe" {
    lab_up --no-pvm <"$SOURCE/examples/demo.lab"
    maps_by_both_probes 'n[1-6]' "n3 n4 n5 n6, n5 n6" 3
}

@test "a two-level tree with shuffled hosts is mapped exactly by each probe" {
    lab_up --no-pvm <<'END'
switch core
switch a b c on core rate=20Mbit
host n1 n5 n8 on a rate=20Mbit
host n2 n7 on b rate=20Mbit clock=2h
host n3 n4 n6 on c rate=20Mbit
END
    maps_by_both_probes 'n[1-8]' "n2 n3 n4 n6 n7, n2 n7, n3 n4 n6" 4
}

@test "a lopsided tree is mapped exactly by each probe" {
    lab_up --no-pvm <<'END'
switch top
switch side middle on top rate=50Mbit
switch deep on middle rate=50Mbit
host n1 on top rate=50Mbit
host n2 n6 on side rate=50Mbit
host n4 on middle rate=50Mbit
host n3 n5 n7 on deep rate=50Mbit
END
    maps_by_both_probes 'n[1-7]' "n2 n6, n3 n4 n5 n7, n3 n5 n7" 4
}

@test "links too fast to fill are unresolved by queues, and exact by learning" {
    lab_up --no-pvm <<<$'switch a\nswitch b on a\nhost n1 n3 on a\nhost n2 n4 on b'
    run -0 on n1 netprobe map --hosts 'n[1-4]' -o map.json
    contains "$output" "Try --learning"
    holds map.json '[.nodes[] | select(.kind != "host").kind] == ["unresolved"] and all(.links[]; .capacity_bps == null)'
    on n1 netprobe map --hosts 'n[1-4]' --learning -o map.json
    [[ $(groups_in map.json) == "n2 n4" ]]
}

@test "hosts that do not answer are listed, and the rest mapped" {
    lab_up --no-pvm <<<$'switch s\nhost n[1-6] on s rate=50Mbit'
    signal_pmond KILL n4
    signal_pmond STOP n5
    run -0 on n1 netprobe map --hosts 'n[1-7]' --learning -o map.json
    contains "$output" "n4 did not answer on port 7666. Is pmond running there?"
    contains "$output" "n7 is not a known host name"
    holds map.json '.unreachable == ["n4", "n5", "n7"] and [.nodes[].id] == ["n1", "n2", "n3", "n6", "sw1"]'
}

@test "with no pmond on this host it says so, and keeps the old map" {
    echo old >map.json
    run -1 env PMON_RUN_DIR="$PWD" netprobe map --hosts localhost -o map.json
    contains "$output" "cannot reach pmond on this host"
    [[ $(cat map.json) == old && $(ls) == map.json ]]
}

@test "hosts on two subnets are refused rather than mapped wrongly" {
    lab_up --no-pvm <<<$'router r\nhost n1 n2 on r'
    run -1 on n1 netprobe map --hosts n1,n2 -o map.json
    contains "$output" "different subnets"
}

@test "an uplink faster than its hosts is given as a lower bound, and a slower one as it is" {
    lab_up --no-pvm <<<$'switch a\nswitch b on a rate=500M\nswitch c on a rate=5M\nhost n1 n2 on a rate=20M\nhost n3 n4 on b rate=20M\nhost n5 n6 on c rate=20M'
    on n1 netprobe map --hosts 'n[1-6]' --learning -o map.json
    holds map.json '[.links[] | select(.capacity_is_lower_bound).id] == ["sw1--sw2"]'
}
