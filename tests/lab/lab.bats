#!/usr/bin/env bats
# shellcheck disable=SC2016

load ../helpers
load ../background

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
    lab_down
    leave_public_directory
}

two_subnets() {
    lab_up "$@" <<'END'
switch a b
router r on a
link r b rate=50Mbit
host n1 n2 on a memory=48M
host n3 on b
END
}

processes_of_the_lab() {
    grep -lz "^PMON_LAB_HOST_DIR=$PMON_LAB_DIR/" /proc/[0-9]*/environ 2>/dev/null || true
}

nothing_is_left() {
    [[ ! -e $PMON_LAB_DIR && -z $(processes_of_the_lab) ]]
    [[ $(find /sys/fs/cgroup -name 'pmon-lab-*' 2>/dev/null) == "${CGROUPS_BEFORE:-}" ]]
}

note_cgroups() {
    CGROUPS_BEFORE=$(find /sys/fs/cgroup -name 'pmon-lab-*' 2>/dev/null) || true
}

sampled() {
    on "$1" loadmon sample --scope processes --json | jq "$2"
}

@test "hosts have their own names, reach each other through a router, and have no route out" {
    two_subnets --no-pvm
    [[ $(on n3 hostname) == n3 ]]
    on n1 bash -c 'echo >/dev/tcp/n3/7666'
    [[ -z $(on n1 ip route show default) && -z $(on r ip route show default) ]]
    [[ $(on r ip -o link | wc -l) == 3 ]]
    contains "$(on r tc qdisc show dev eth1)" "rate 50Mbit"
}

@test "exec passes input, environment, directory, status and signals" {
    two_subnets --no-pvm --no-pmond
    [[ $(echo in | GREETING="a b" on n1 sh -c 'cat; echo "$GREETING"; pwd') == "in"$'\n'"a b"$'\n'"$PWD" ]]
    run -7 on n1 sh -c 'exit 7'
    run -127 on n1 no-such-command
    run -1 on n9 true
    contains "$output" 'no node "n9"'
    pmon lab exec n1 sh -c 'trap "exit 9" TERM; touch ready; while :; do sleep 0.05; done' &
    eventually test -e ready
    kill $!
    ends_with 9 $!
}

@test "exec works while its user has more descriptors in flight than its soft limit" {
    two_subnets --no-pvm
    local hold='import socket, subprocess, sys
ends = socket.socketpair()
socket.send_fds(ends[0], [b"x"], [0] * 200)
sys.exit(subprocess.call(["prlimit", "--nofile=100:"] + sys.argv[1:]))'
    [[ $(/usr/bin/python3 -c "$hold" pmon lab exec n1 hostname </dev/null) == n1 ]]
}

@test "down leaves nothing, and a second lab in the same place is refused" {
    note_cgroups
    two_subnets
    [[ -n $(processes_of_the_lab) ]]
    run -1 pmon lab up "$BATS_FILE_TMPDIR/wiring.lab"
    contains "$output" "a lab is up already"
    pmon lab down
    nothing_is_left
    run -1 on n1 true
    contains "$output" "no lab is up"
}

@test "Ctrl-C while it starts leaves nothing" {
    note_cgroups
    export PMON_LAB_DIR=/tmp/pmon-test-$$
    printf 'switch s\nhost n[1-60] on s\n' >big.lab
    env --default-signal=INT pmon lab up big.lab 2>said &
    eventually test -e "$PMON_LAB_DIR/hosts/n2/pmond.pid"
    kill -INT $!
    ends_with 1 $!
    contains "$(cat said)" interrupted
    nothing_is_left
}

@test "a lab ends with its owner, even one that is killed" {
    note_cgroups
    export PMON_LAB_DIR=/tmp/pmon-test-$$
    sleep 600 &
    pmon lab up --no-pvm --while $! "$SOURCE/examples/demo.lab"
    kill -KILL $!
    eventually test ! -e "$PMON_LAB_DIR"
    nothing_is_left
}

@test "a directory that holds other files is never taken for the lab's" {
    mkdir mine && touch mine/precious
    run -1 env PMON_LAB_DIR=mine pmon lab up "$SOURCE/examples/demo.lab"
    PMON_LAB_DIR=mine pmon lab down
    [[ -e mine/precious ]]
}

@test "an ordinary user can run a lab, map it and trace a job" {
    need_root
    as_user 65534 unshare -r true || skip "users have no namespaces here"
    enter_public_directory
    printf 'switch s\nhost n1 on s clock=1h\nhost n[2-4] on s\n' >four.lab
    as_user 65534 env PMON_LAB_DIR="$PUBLIC/lab" bash -ec '
        pmon lab up --while $$ four.lab
        pmon lab exec n1 netprobe map --hosts "n[1-4]" --learning -o map.json
        pmon lab exec n1 pmon run -o job.run -- master1
        pmon lab down'
    holds map.json '[.nodes[].kind] == ["host", "host", "host", "host", "switch"]'
    pmon tally job.run --json >tally.json
    holds tally.json '.complete and (.tasks | length) == 13'
    [[ ! -e lab ]]
}

@test "a lab starts in a chroot" {
    need_root
    printf 'switch s\nhost n1 n2 on s\n' >two.lab
    export PMON_LAB_DIR=$PWD/lab
    unshare --mount sh -c 'mount --rbind / /mnt && exec chroot /mnt pmon lab up --while $1 "$PWD/two.lab"' - $$ 3>&-
    [[ $(on n2 printenv PMON_LAB_BIN) == "$(realpath "$PMON_BUILD/bin")" ]]
}

@test "the memory fault makes its host page" {
    two_subnets --no-pvm
    pmon lab fault memory n2 --size 64M &
    pages() { (($(on n2 pmond_client '{"op": "load.sample"}' | jq .sample.paging.major_faults) > 1000)); }
    eventually pages
    kill $!
    wait $!
    (($(on n3 pmond_client '{"op": "load.sample"}' | jq .sample.paging.major_faults) < 1000))
}

@test "the traffic fault loads only its own path" {
    two_subnets --no-pvm --no-pmond
    pmon lab fault traffic n1 n3 20Mbit &
    arrives() { (($(sampled n3 .network.rx_bytes) > 1000000)); }
    eventually arrives
    kill $!
    wait $!
    (($(sampled n2 .network.rx_bytes) < 10000))
}

@test "the link fault slows a link and then restores it" {
    two_subnets --no-pvm --no-pmond
    rate_is() { on r tc qdisc show dev eth1 | grep -q "rate $1"; }
    pmon lab fault link b r 5Mbit &
    eventually rate_is 5Mbit
    kill $!
    wait $!
    rate_is 50Mbit
    run -1 pmon lab fault link n1 n3 5Mbit
    contains "$output" "no link between n1 and n3"
}

@test "the loss fault drops frames on one link alone, both ways, until it ends" {
    two_subnets --no-pvm --no-pmond
    # Sends 1,000 datagrams, and prints how many came to the other host's closed port.
    arrived() {
        refused() { on "$1" awk '/^Udp: [0-9]/ { print $3 }' /proc/net/snmp; }
        local before
        before=$(refused "$2")
        on "$1" bash -c 'for i in {1..1000}; do echo >/dev/udp/$0/9; done' "$2"
        echo $(($(refused "$2") - before))
    }
    loses_a_fifth() { local count; count=$(arrived "$@") && ((count > 700 && count < 900)); }
    loses_none() { (($(arrived "$@") == 1000)); }
    pmon lab fault loss n2 a 20% &
    eventually loses_a_fifth n1 n2
    eventually loses_a_fifth n2 n1
    eventually loses_none n1 n3
    kill $!
    wait $!
    eventually loses_none n1 n2
    run -1 pmon lab fault loss n1 n3 2%
    contains "$output" "no link between n1 and n3"
    run -2 pmon lab fault loss n1 2%
    run -2 pmon lab fault loss n1 a 2
}

@test "the commands fault spends its time in children that have ended" {
    two_subnets --no-pvm --no-pmond
    pmon lab fault commands n2 --name nightly &
    children_did_the_work() {
        on n2 sh -c 'cat /proc/[0-9]*/stat' | awk '$2 == "(nightly)" && $16 + $17 > 20 + $14 + $15 { found = 1 } END { exit !found }'
    }
    eventually children_did_the_work
    kill $!
    wait $!
}

@test "the suspend fault stops one process of one host, and continues it" {
    two_subnets --no-pvm --no-pmond
    on n1 sh -c 'setsid sleep 100 <&- >&- 2>&- &'
    on n2 sh -c 'for i in 1 2; do setsid sleep 100 <&- >&- 2>&- & done'
    states_are() { [[ $(on "$1" ps -o state= -C sleep | xargs) == "$2" ]]; }
    eventually states_are n2 "S S"
    pmon lab fault suspend n2 sleep &
    eventually states_are n2 "T S"
    states_are n1 S
    kill $!
    wait $!
    eventually states_are n2 "S S"
    run -1 pmon lab fault suspend n3 sleep
    contains "$output" "no process called sleep runs on n3"
}
