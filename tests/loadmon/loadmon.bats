#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2154

load ../helpers

setup_file() {
    lab_up --no-pvm <<<$'switch s\nhost n[1-30] on s'
    signal_pmond KILL n5
    signal_pmond STOP n2
    pmon lab fault cpu n17 --name 'night job' >/dev/null 2>&1 3>&- &
    is_named() { on n1 loadmon who --hosts n17 | grep 'night job'; }
    eventually is_named
}

teardown_file() {
    lab_down
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
    tmux -S tmux kill-server 2>/dev/null || true
}

@test "sample reads another tool's copy of /proc, and leaves what it lacks null" {
    need_shared_data
    loadmon sample --root "$DATA/procfs" --json >sample.json
    holds sample.json '.format == "pmon-sample" and .cpu.count == 8 and (.cores | length) == 8 and (.load | length) == 3'
    holds sample.json '.memory.total_bytes == 15666184 * 1024 and .memory.available_bytes == null and .paging.major_faults == null'
    holds sample.json '(.interfaces[] | select(.name == "eth0").rx_bytes) == 874354587'
    holds sample.json '(.rdma_ports[] | select(.name == "mlx4_0/1").rx_bytes) == 8884894436 and .pressure.io_some_s > 0'
    holds <(loadmon sample --root "$DATA/procfs" --scope processes --json) '.memory.used_bytes > 0'
}

@test "sample describes this host, and refuses a root with no proc" {
    loadmon sample --json >sample.json
    holds sample.json ".cpu.count == $(grep -c '^cpu[0-9]' /proc/stat) and .cpu.idle_s > 0 and any(.interfaces[]; .name == \"lo\")"
    contains "$(loadmon sample)" "interface lo"
    run -1 loadmon sample --root .
    contains "$output" "must hold proc/"
}

@test "a cgroup's throttling is seen" {
    local group
    group=/sys/fs/cgroup/cpu$(on n9 awk -F: '$2 ~ /(^|,)cpu(,|$)/ { print $3 }' /proc/self/cgroup)
    [[ $group == *host-n9 ]] || skip "needs cgroup v1, and root"
    echo 10000 >"$group/cpu.cfs_quota_us"
    pmon lab fault cpu n9 --for 1s
    holds <(on n9 loadmon sample --scope cgroup --json) '.cpu.count == 0.1 and .cgroup.throttles > 0 and .cgroup.throttled_s > 0'
    echo -1 >"$group/cpu.cfs_quota_us"
}

@test "who names the process and its user at a time of day, and never its arguments" {
    on n1 loadmon who --hosts n16,n17 --at "$(date +%T)" --json >who.json
    holds who.json '.hosts[1].processes[0] | .name == "night job" and .user == "root" and .cpu_s > 0'
    holds who.json 'all(.hosts[0].processes[]; .name != "night job")'
    run -1 grep -a -e --name who.json "$PMON_LAB_DIR/hosts/n17/state/busy.log"
    contains "$(on n1 loadmon who --hosts n17 --at 'yesterday 02:00')" "No busy process is on record"
}

@test "fetch gives the same figures as a table, CSV and JSON, with the unknown left empty" {
    local span last
    # The daemons may have begun only in this second.
    has_last_row() {
        local now=$EPOCHSECONDS
        span=(--hosts n17 --from $((now - 3601)) --to $((now - 1)) --step 1 cpu.busy interface.speed:eth0)
        on n1 loadmon fetch "${span[@]}" --csv >history.csv && [[ $(tail -n 1 history.csv) != *,, ]]
    }
    eventually has_last_row
    on n1 loadmon fetch "${span[@]}" --json >history.json
    [[ $(head -n 1 history.csv) == host,time,time_s,cpu_busy_percent,interface_eth0_speed_bps && $(sed -n 2p history.csv) == *[0-9],, ]]
    last=$(tail -n 1 history.csv | cut -d, -f4)
    holds history.json "(.time_s | length) == 3600 and (.hosts[0].series.cpu_busy_percent | .[0] == null and .[-1] == $last and .[-1] > 0)"
    contains "$(on n1 loadmon fetch "${span[@]}" | tail -n 1)" "10 Gbit/s"
}

@test "a frozen host holds up no other's rows" {
    pmon lab exec n1 loadmon fetch --hosts 'n[1-5]' --from -3s --csv >rows 2>said &
    eventually grep -q ^n4 rows
    [[ ! -s said ]] # it is still waiting for n2
    wait $!
    [[ $(cut -d, -f1 rows | sort -u | xargs) == "host n1 n3 n4" ]]
    contains "$(cat said)" "n2, n5 did not answer on port 7666"
}

@test "a wrong series, time or step is explained" {
    run -2 loadmon fetch cpu.bsy
    contains "$output" "It has: busy iowait"
    run -1 on n1 loadmon fetch interface:bond0
    contains "$output" "This host has that of: eth0."
    run -2 loadmon fetch --from 2h
    run -2 loadmon fetch --from -1y --step 1
    contains "$output" "the limit is 10000"
}

@test "graph draws a host and a heat map in each format" {
    for type in png pdf svg; do
        on n1 loadmon graph --hosts n17 --from -1min -o host.$type
        on n1 loadmon graph --hosts 'n[3-30]' --from -1min -o all.$type
    done
    contains "$(pdftotext host.pdf -)" "n17: CPU use peaked at"
    contains "$(pdftotext all.pdf -)" "n17 had the highest cpu.busy"
    contains "$(xmllint --xpath 'string(/*)' all.svg)" "1 host did not answer"
    [[ -s host.png && -s all.png ]]
}

@test "top at 80x24 sorts, scrolls, shows who is down, and quits" {
    screen() { tmux -S tmux capture-pane -p; }
    shows() { screen | sed -n "$1p" | grep -E "$2"; }
    tmux -S tmux -u new-session -d -x 80 -y 24 "pmon lab exec n1 loadmon top --hosts 'n[1-30]'; echo exit \$?; sleep 60" 3>&-
    eventually shows 3 '^n17 .*[▁▂▃▄▅▆▇█]{3}.* night job'
    eventually shows 1 '30 hosts: 28 up, 2 down'
    tmux -S tmux send-keys h
    eventually shows 4 '^n2 +down: '
    tmux -S tmux send-keys End
    eventually shows 23 '^n30 '
    tmux -S tmux send-keys r Home
    eventually shows 3 '^n30 '
    tmux -S tmux send-keys q
    eventually shows 1 'exit 0'
}
