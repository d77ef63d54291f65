#!/usr/bin/env bats

load ../pmond/daemons

# For each of a map's switches, adapters and cables: how many.
counts() {
    jq -r '(.nodes | map(select(.kind == "switch").id)) as $switches
        | [($switches | length), (.links | map(select(.a | IN($switches[]) | not)) | length), (.links | length)] | join(" ")' "$1"
}

route() {
    configview "$1" --path "$2" -o path.svg && tr -d '\n' <path.svg | grep -o "${2%,*} → [^<]*"
}

@test "real fabrics import with their counts and their one slow cable, also as Windows saves them" {
    need_shared_data
    netprobe import "$DATA/fabrics/ndr-fat-tree.ibnetdiscover" -o ndr.json
    [[ $(counts ndr.json) == "40 582 1114" ]]
    holds ndr.json '[.links[] | select(.slow or .capacity_bps != 4e11)] == []'
    run -0 netprobe import "$DATA/fabrics/avakas" -o avakas.json
    contains "$output" "node008 and L107 (port 6) is slow: 16 Gbit/s at 4x DDR"
    [[ $(counts avakas.json) == "25 281 569" ]]
    holds avakas.json '[.links[] | select(.slow).a] == ["node008"]'
    netprobe import "$DATA/fabrics/topology.conf" -o tara.json
    [[ $(counts tara.json) == "5 10 14" ]]
    { printf '\xef\xbb\xbf' && sed 's/$/\r/' "$DATA/fabrics/ndr-fat-tree.ibnetdiscover"; } >saved
    netprobe import saved | cmp - ndr.json
}

@test "routes follow a real fabric's tables" {
    need_shared_data
    local files=$DATA/fabrics/avakas at=L107 expected=node008 lid port
    netprobe import "$files" -o map.json
    lid=$(awk "\$1 == \"CA\" && /\( 'node200 / { printf \"0x%04x\", \$2 }" "$files/ports.ibnetdiscover")
    until [[ $at == node200 ]]; do
        expected+=" → $at"
        port=$(awk -v lid="$lid" '$1 == lid { print $2 + 0 }' "$(grep -l "^Unicast.* $at)" "$files"/routes/*)")
        at=$(awk -F"'" -v at="$at" -v port="$port" '{ split($1, own, " "); n = split($4, far, " ") }
            own[1] == "SW" && own[3] == port && $2 ~ " " at "$" { print far[n == 2 ? 1 : n] }' "$files/ports.ibnetdiscover")
    done
    contains "$(route map.json node008,node200)" "$expected → node200"
}

@test "a fat tree becomes a tree for Slurm, with a pod's rails as one leaf" {
    need_shared_data
    netprobe import "$DATA/fabrics/ndr-fat-tree.ibnetdiscover" -o map.json
    configview map.json -o topology.conf
    [[ $(grep -c Nodes= topology.conf) == 8 && $(grep -c Switches= topology.conf) == 1 ]]
    netprobe import topology.conf -o again.json
    diff <(jq -r '.nodes[] | select(.kind == "host" and (.name | not)).id' map.json | sort) <(jq -r '.links[] | select(.a | test("IBLEAF") | not).a' again.json | sort)
    configview map.json -o topology.yaml
    contains "$(cat topology.yaml)" $'      - switch: "A09-P1-IBLEAF-01-03"\n        nodes: "a07-p1-dgx-03-c[01-18]"'
}

simulated_fabric() {
    local leaf host
    for host in 1 2 3 4; do printf 'Hca 1 "n%d mlx5_0"\n[1] "leaf%d"[%d]%s\n\n' $host $(((host + 1) / 2)) $((2 - host % 2)) "$([[ $host == "$1" ]] && echo ' w=1')"; done
    for leaf in 1 2; do
        printf 'Switch 8 "leaf%d"\n' $leaf
        for host in $((2 * leaf - 1)) $((2 * leaf)); do printf '[%d] "n%d mlx5_0"[1]%s\n' $((2 - host % 2)) $host "$([[ $host == "$1" ]] && echo ' w=1')"; done
        printf '[3] "spine1"[%d]\n[4] "spine2"[%d]\n\n' $leaf $leaf
    done
    printf 'Switch 8 "spine%d"\n[1] "leaf1"[%d]\n[2] "leaf2"[%d]\n\n' 1 3 3 2 4 4
}

# discover NARROW-HOST FILE
discover() {
    export IBSIM_SOCKNAME=pmon-test-$BASHPID-$1 OSM_TMP_DIR=$PWD OSM_CACHE_DIR=$PWD
    simulated_fabric "$1" >net
    ibsim -s -n net >ibsim.log 2>&1 3>&- &
    STARTED+=($!)
    eventually grep -q "^@*.*$IBSIM_SOCKNAME" /proc/net/unix
    ibsim-run opensm --once --log_file opensm.log >/dev/null 3>&-
    at 1 ibsim-run netprobe import -o "$2"
}

@test "one command discovers a fabric with its routes, pmond keeps it, and diff finds a cable that has narrowed" {
    start 1
    discover 0 monday.json
    [[ $(counts monday.json) == "4 4 8" ]]
    holds monday.json 'all(.nodes[]; .kind == "host" or .forwarding) and all(.links[]; .slow | not)'
    discover 3 today.json
    holds today.json '[.links[] | select(.slow).a] == ["n3"]'
    ask 1 '{"op": "topology.get"}' | grep -q '"slow": *true'
    run netprobe diff monday.json today.json
    [[ ${#lines[@]} == 1 ]]
    contains "$output" "n3 and leaf2"
}

@test "a bad file is refused with its line, and nothing is written" {
    printf 'SwitchName=a Nodes=n[1-2]\nSwitchName=b Switches=c\n' >topology.conf
    run -1 netprobe import topology.conf -o map.json
    contains "$output" "topology.conf:2"
    printf 'Switch 36 "S-10" # "leaf"\n[1] "H-1"[1](1) # "n1 mlx5_0" lid 1 4xEDR\n[2] "S-1' >broken
    run -1 netprobe import broken -o map.json
    contains "$output" "broken:3"
    head -n 2 broken >half
    run -1 netprobe import half -o map.json
    contains "$output" "half: 1 cable is listed from one end only"
    printf 'Ca 1 "H-1"\n[1](1) "S-10"[1]\n' | cat half - >whole
    run -1 netprobe import whole whole -o map.json
    contains "$output" "an earlier file has the cables"
    printf 'Unicast lids [0x0-0x1] of switch Lid 9 guid 0x10 (leaf):\n0x0001 007\n' >routes
    run -1 netprobe import whole routes -o map.json
    contains "$output" "routes: its last route table"
    [[ ! -e map.json ]]
    echo "1 valid lids dumped" >>routes
    run -0 netprobe import whole routes -o map.json
    contains "$output" "from another time"
}

@test "a host on two switches joins neither to the other for Slurm, and one on a core leaves it a core" {
    printf 'SwitchName=a Nodes=n[1-4]\nSwitchName=b Nodes=n[4-8]\n' >both.conf
    netprobe import both.conf -o map.json && configview map.json -o out.conf
    run ! grep Switches= out.conf
    printf 'SwitchName=%s\n' l{1' Nodes=n[1-4]',2' Nodes=n[5-8]'} {a,b}'1 Switches=l1' {a,b}'2 Switches=l2' \
        'c1 Switches=a[1-2] Nodes=login' 'c2 Switches=b[1-2]' >three.conf
    netprobe import three.conf -o map.json && configview map.json -o out.conf
    grep -x 'SwitchName=c1 Switches=a1,a2,c1-hosts' out.conf
}

@test "an RDMA port's traffic and faults reach top and the history" {
    local port=root/sys/class/infiniband/mlx5_0/ports/1
    mkdir -p $port/counters && ln -s /proc root/proc
    echo "100 Gb/sec (4X EDR)" >$port/rate
    count() { for file in port_xmit_data port_rcv_data port_xmit_wait symbol_error; do echo "$1" >next && mv next $port/counters/$file; done; }
    count 0
    start 1 "root = $PWD/root"
    has_errors() {
        count $((++counted))
        at 1 loadmon fetch rdma_health.errors:mlx5_0/1 --from -1m --csv | awk -F, 'NR > 1 && $NF > 0 { found = 1 } END { exit !found }'
    }
    counted=0
    eventually has_errors
    contains "$(COLUMNS=150 at 1 loadmon top --once)" "RDMA/s  STALL/s  ERR/s"
}
