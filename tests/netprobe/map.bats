#!/usr/bin/env bats

load maps
load ../background

maps_by_both_probes() {
    maps_exactly "$1"
    holds map.json 'all(.links[]; .evidence[0] | IN("shared-queue", "switch-delay")) and .probes.learning_frames == 0'
    maps_exactly "$1" --learning
    holds map.json 'all(.links[]; .evidence[0] == "address-learning" and .capacity_bps > 0)'
    holds map.json "[.nodes[] | select(.kind != \"host\").kind] == [range($2) | \"switch\"]"
}

@test "a chain of three switches is mapped exactly by each probe" {
    lab_up --no-pvm <"$SOURCE/examples/demo.lab"
    maps_by_both_probes 'n[1-6]' 3
    holds map.json 'any(.links[]; .latency_s > 0)'
}

@test "a two-level tree with shuffled hosts is mapped exactly by each probe" {
    lab_up --no-pvm <<'END'
switch core
switch a b c on core rate=20Mbit
host n1 n5 n8 on a rate=20Mbit
host n2 n7 on b rate=20Mbit clock=2h
host n3 n4 n6 on c rate=20Mbit
END
    maps_by_both_probes 'n[1-8]' 4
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
    maps_by_both_probes 'n[1-7]' 4
}

@test "uplinks faster than a host are found by loading them from several" {
    lab_up --no-pvm <<<$'switch b\nswitch a c on b rate=50M\nhost n[1-6] on a rate=20M\nhost n[7-12] on b rate=20M\nhost n[13-18] on c rate=20M'
    maps_exactly 'n[1-18]'
    holds map.json '[.links[] | select(.a | startswith("sw")) | .evidence[0]] == ["shared-queue", "shared-queue"]'
}

@test "links too fast to fill are unresolved by timing, and exact by learning" {
    lab_up --no-pvm <<<$'switch a\nswitch b on a\nhost n1 n3 n5 on a\nhost n2 n4 n6 on b'
    run -0 on n1 netprobe map --hosts 'n[1-6]' -o map.json
    contains "$output" "Try --learning"
    contains "$(verdict)" "partial "
    holds map.json 'all(.links[]; .capacity_is_lower_bound)'
    maps_exactly 'n[1-6]' --learning
}

@test "routers are found with all their addresses and their place among the switches, over IPv6 too" {
    lab_up --no-pvm <<'END'
ipv6
switch a
switch b on a
router r on b
switch c on r
router s on r
host n1 n2 on a
host n3 n4 on b
host n5 n6 on c
host n7 n8 on s
END
    maps_exactly 'n[1-8]' --learning
    holds map.json '[.nodes[] | select(.kind == "router").addresses | length] == [3, 3] and (.notes | join("") | test("flooded") | not)'
    maps_exactly 'n[1-8]' --learning --network ipv6
    holds map.json 'all(.nodes[] | select(.kind != "switch"); .addresses[0] | startswith("fd00:")) and (.notes | join("") | test("flooded") | not)'
}

@test "a router that sends no errors is a hop with no address" {
    lab_up --no-pvm <<<$'router r\nrouter quiet on r\nrouter s on quiet\nhost n1 n2 on r\nhost n3 n4 on s'
    on quiet nft 'table ip quiet { chain out { type filter hook output priority 0; icmp type time-exceeded drop; }; }'
    maps_exactly 'n[1-4]'
    holds map.json '[.nodes[] | select(.kind == "router").addresses | length] | sort == [0, 3, 3]'
}

@test "a host that routes is one node, and two such side by side are unresolved" {
    lab_up --no-pvm <<<$'router r s\nhost n1 n2 on r\nhost n3 n4 on s\nhost g h on r\nlink g s\nlink h s'
    address() { on "$1" ip -j -4 address show dev "$2" | jq -r '.[0].addr_info[0].local'; }
    for gateway in g h; do on $gateway sysctl -qw net.ipv4.ip_forward=1; done
    for host in n1 n2 n3 n4; do on $host ip route add 10.0.0.0/8 via "$(address $host eth0 | cut -d. -f1-3).2"; done
    on r ip route add 10.0.0.0/8 via "$(address g eth0)"
    on s ip route add 10.0.0.0/8 via "$(address g eth1)"
    on n1 netprobe map --hosts 'n[1-4],g' -o map.json
    holds map.json '[.nodes[].id] == ["n1", "n2", "n3", "n4", "g", "router1", "router2"] and ([.links[] | select(.a == "g")] | length) == 2'

    for router in r:eth0 s:eth1; do
        on "${router%:*}" sysctl -qw net.ipv4.fib_multipath_hash_policy=1 || skip "needs multipath routes"
        on "${router%:*}" ip route replace 10.0.0.0/8 nexthop via "$(address g "${router#*:}")" nexthop via "$(address h "${router#*:}")"
    done
    sees_both() { on n1 netprobe map --hosts 'n[1-4]' -o map.json && holds map.json '.notes | join("") | test("several paths")'; }
    eventually sees_both
    holds map.json 'any(.nodes[]; .kind == "unresolved")'
}

@test "hosts with two interfaces are mapped on the network that is chosen" {
    lab_up --no-pvm <<<$'switch office a\nswitch b on a\nhost n[1-5] on office\nlink n1 a\nlink n3 a\nlink n2 b\nlink n4 b'
    on n1 netprobe map --hosts 'n[1-5]' --learning -o map.json
    holds map.json '(.nodes | length) == 6 and .nodes[0].addresses == ["10.1.0.1", "10.2.0.1"]'
    for network in eth1 10.2.0.0/16; do
        run -0 on n1 netprobe map --hosts 'n[1-5]' --learning --network $network -o map.json
        contains "$output" "n5 has no address on $network"
        holds map.json '[.links[].id] == ["n1--sw1", "n2--sw2", "n3--sw1", "n4--sw2", "sw1--sw2"] and .unreachable == ["n5"]'
    done
    run -1 on n1 netprobe map --hosts 'n[1-5]' --network eht1
    contains "$output" "no host is on that network"
}

@test "with loss and foreign traffic no link is wrong" {
    lab_up --no-pvm <<<$'switch a\nswitch b on a rate=20M\nhost n1 n3 n5 on a rate=20M\nhost n2 n4 n6 on b rate=20M'
    in_background pmon lab fault traffic n3 n4 10M
    in_background pmon lab fault loss 2%
    is_losing() { [[ -n $(on a nft list tables) ]]; }
    eventually is_losing
    for flag in --learning --budget=10G; do
        on n1 netprobe map --hosts 'n[1-6]' $flag -o map.json
        contains "$(verdict)" "wrong_links=0 wrong_nodes=0"
    done
}

@test "hosts that do not answer, or that no probe reaches, are listed and the rest mapped" {
    lab_up --no-pvm <<<$'switch s\nhost n[1-7] on s rate=50Mbit'
    signal_pmond KILL n4
    signal_pmond STOP n5
    on n7 nft 'table ip wall { chain in { type filter hook input priority 0; udp dport 7666 drop; }; }'
    run -0 on n1 netprobe map --hosts 'n[1-8]' --learning -o map.json
    contains "$output" "n4 did not answer on port 7666. Is pmond running there?"
    contains "$output" "no probe reached n7"
    contains "$output" "n8 is not a known host name"
    holds map.json '(.unreachable | sort) == ["n4", "n5", "n7", "n8"] and [.nodes[].id] == ["n1", "n2", "n3", "n6", "sw1"]'
}

is_mapping() {
    [[ -n $(on "$1" ss -Huln sport = 7666) ]]
}

@test "a host that dies, or a link that drops, during a mapping makes it start again" {
    lab_up --no-pvm <<<$'switch s\nhost n[1-4] on s rate=20Mbit'
    for trouble in "n3 ip link set eth0 down; ip link set eth0 up" "n4 pkill -9 pmond"; do
        on n1 netprobe map --hosts 'n[1-4]' --learning --budget 3M -o map.json 2>said 3>&- &
        eventually is_mapping "${trouble%% *}"
        on "${trouble%% *}" sh -c "${trouble#* }"
        wait $!
        grep -q "Starting again" said
    done
    holds map.json '.unreachable == ["n4"] and .probes.bytes * 8 / .probes.wall_s < 1.2 * .probes.budget_bps'
}

# n3 is far, so it opens its probes after n2 has failed to, and long before n2 is asked again.
@test "so does a link that is down just as the probes open, and one that stays down is named" {
    lab_up --no-pvm <<<$'switch office a\nhost n[1-3] on office\nlink n1 a\nlink n2 a\nlink n3 a'
    local map=(netprobe map --hosts 'n[1-3]' --learning --network eth1 -o map.json)
    on n2 ip link set eth1 down
    run -1 on n1 "${map[@]}"
    contains "$output" "pmond on n2: cannot capture on eth1: That device is not up"
    [[ $output != *"Starting again"* ]]
    in_background pmon lab fault delay n3 office 200ms
    is_far() {
        local began_us=${EPOCHREALTIME/[.,]/}
        on n1 bash -c '</dev/tcp/n3/7666' && ((${EPOCHREALTIME/[.,]/} - began_us > 400000))
    }
    eventually is_far
    in_background pmon lab exec n1 "${map[@]}" 2>said
    eventually is_mapping n3
    on n2 ip link set eth1 up
    eventually grep -q "not up. Starting again" said
}

@test "Ctrl-C writes nothing and leaves every daemon free, and a terminal gets a progress bar" {
    lab_up --no-pvm <<<$'switch s\nhost n[1-4] on s rate=20Mbit'
    echo old >map.json
    pmon lab exec n1 netprobe map --hosts 'n[1-4]' --budget 100k -o map.json 2>said 3>&- &
    eventually is_mapping n4
    run -1 on n2 netprobe map --hosts 'n[1-4]'
    contains "$output" "another mapping is under way"
    on n1 pkill -INT -x netprobe
    ends_with 1 $!
    contains "$(cat said)" "interrupted; no map was written"
    [[ $(cat map.json) == old ]]
    run -1 is_mapping n4
    on n1 script -qec "netprobe map --hosts 'n[1-4]' -o map.json" screen
    grep -q "calling hosts" screen
}

@test "with no pmond on this host it says so, and keeps the old map" {
    echo old >map.json
    run -1 env PMON_RUN_DIR="$PWD" netprobe map --hosts localhost -o map.json
    contains "$output" "cannot reach pmond on this host"
    [[ $(cat map.json) == old && $(ls) == map.json ]]
}

@test "a fast uplink gets a lower bound, a slow link is flagged, and diff tells when it fell" {
    lab_up --no-pvm <<<$'switch a\nswitch b on a rate=500M\nswitch c on a rate=20M\nhost n1 n2 on a rate=20M\nhost n3 n4 on b rate=20M\nhost n5 n6 on c rate=20M'
    on n1 netprobe map --hosts 'n[1-6]' --learning -o old.json
    holds old.json '(.links[] | select(.id == "sw1--sw2").capacity_is_lower_bound) and all(.links[]; .slow | not)'
    in_background pmon lab fault link n4 b 2M
    is_slowed() { on n4 tc qdisc show dev eth0 | grep -q "rate 2Mbit"; }
    eventually is_slowed
    run -0 on n1 netprobe map --hosts 'n[1-6]' --learning -o map.json
    contains "$output" "The link between n4 and sw2 is slow"
    holds map.json '[.links[] | select(.slow).id] == ["n4--sw2"]'
    holds <(netprobe diff old.json map.json --json) '[.changes[] | [.kind, .link]] == [["slower", "n4--sw2"]]'
}
