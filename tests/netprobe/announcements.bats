#!/usr/bin/env bats
# bats file_tags=sturdy

load maps

announced() {
    on n1 netprobe map --hosts "$1" --learning -o map.json && holds map.json "$2"
}

@test "real switches' captures give the switch and the port" {
    need_shared_data
    lab_up --no-pvm <<<$'switch a\nswitch b on a\nhost n1 n2 on a\nhost n3 n4 on b'
    port() { on "$1" printenv PMON_LAB_PORTS | cut -d, -f2; }
    on a send_frames "$(port a)" "$DATA/lldp/sg200.pcap"
    on b send_frames "$(port b)" "$DATA/lldp/8023bt.pcap"
    announced 'n[1-4]' '[.nodes[4:][] | [.id, .name, .chassis]] == [["sw1", null, "00:35:35:35:35:35"], ["cisco-bt-switch", "cisco-bt-switch", "c0:64:e4:a9:9b:80"]]'
    holds map.json '[.links[] | select(.b_port) | [.a, .b_port, .evidence[-1]]] == [["n1", "g1", "lldp"], ["n3", "Gi1/0/2", "lldp"]]'
}

# start_lldpd SWITCH NAME COMMANDS [FLAG]...: Debian's needs a user and a directory of its own.
start_lldpd() {
    { cat /etc/passwd && echo _lldpd:x:65534:65534::/:/bin/false; } >passwd
    { cat /etc/group && echo _lldpd:x:65534:; } >group
    printf '%s\n' "configure system hostname $2" "configure lldp tx-interval 1" "$3" >"$1.conf"
    # shellcheck disable=SC2016
    in_background pmon lab exec "$1" unshare --mount sh -c '
        mount --bind passwd /etc/passwd && mount --bind group /etc/group && mount -t tmpfs none /run &&
        cp "$(command -v lldpcli)" "$PEERS"/usr/lib/*/liblldpctl.so.* "$0.conf" /run &&
        LD_LIBRARY_PATH=/run exec lldpd -d -L /run/lldpcli -O "/run/$0.conf" -I "$PMON_LAB_PORTS" -C "$PMON_LAB_PORTS" "$@" 2>"$0.log"' "$1" "${@:4}"
}

@test "lldpd's announcements name each switch and port" {
    need_root
    lab_up --no-pvm <<<$'switch a\nswitch b on a\nhost n1 n2 on a\nhost n3 n4 on b'
    start_lldpd a rack-a ""
    start_lldpd b rack-b "configure lldp portidsubtype ifname"
    eventually announced 'n[1-4]' '[.links[:4][] | [.a, .b, .b_port]] ==
        [["n1", "rack-a", "port1b"], ["n2", "rack-a", "port2b"], ["n3", "rack-b", "port3b"], ["n4", "rack-b", "port4b"]]'
}

@test "a switch with two links shows if it speaks CDP" {
    need_root
    lab_up --no-pvm <<<$'switch a\nhost n1 n2 on a'
    start_lldpd a old-cisco "" -ccc -ll
    eventually announced n1,n2 '[.links[] | [.a, .b, .b_port, .evidence[-1]]] == [["n1", "old-cisco", "port0b", "cdp"], ["n2", "old-cisco", "port1b", "cdp"]]'
}
