#!/usr/bin/env bats
# shellcheck disable=SC2016
# bats file_tags=sturdy

load daemons

@test "with three options it serves on every address, and SIGTERM writes what is queued" {
    lab_up --no-pvm --no-pmond <<<$'switch s\nhost n1 on s'
    local began=$EPOCHSECONDS
    pmon lab exec n1 pmond --foreground --key key --state-dir 1/state 3>&- &
    PID=$!
    has_four() { (($(on n1 pmond_client '{"op": "load.sample"}' | jq .samples_taken) >= 4)); }
    eventually has_four
    for address in 127.0.0.1 ::1 10.1.0.1; do
        on n1 pmond_client "{\"op\": \"hello\", \"via\": \"$address\"}"
    done
    [[ $(on n1 ss -Hltn | wc -l) == 1 ]] # and no /metrics
    (($(stored_seconds 1 "$began" now | wc -l) == 1))
    (($(on n1 loadmon fetch cpu.busy --from -1min --csv | grep -c '[0-9]$') >= 3))
    stop
    (($(stored_seconds 1 "$began" now | wc -l) >= 3))
}

@test "without --foreground it returns once it serves, or fails with the reason" {
    configure 1
    at 1 pmond --config 1/conf 3>&-
    STARTED+=("$(ss -Hltnp "sport = $PORT" | grep -oP 'pid=\K\d+')")
    keeps_sampling 1 1
    run -1 at 1 pmond --config 1/conf
    contains "$output" "another pmond is using $PWD/1/state"
}

@test "a second pmond on the same directory is refused, and the first goes on" {
    start 1
    configure 2 "state_dir = $PWD/1/state"
    run -1 at 2 pmond --foreground --config 2/conf
    contains "$output" "another pmond is using"
    configure 2
    run -1 at 1 pmond --foreground --config 2/conf
    contains "$output" "another pmond is using $PWD/1/run"
    keeps_sampling 1 1
}

@test "SIGHUP reloads, and keeps the old settings if the new ones are bad" {
    start 1 "interval = 0.2"
    configure 1 "name = changed" "interval = soon"
    run -1 pmond --check-config --config 1/conf
    contains "$output" "1/conf:6: interval"
    kill -HUP "$PID"
    eventually logged 1 "keeping the old configuration: 1/conf:6: interval"
    holds <(ask 1 '{"op": "hello"}') '.host == "d1"'
    configure 1 "name = changed" "interval = 0.1" "scope = processes" "metrics = 127.0.0.1:$METRICS_PORT"
    kill -HUP "$PID"
    eventually logged 1 reloaded
    holds <(ask 1 '{"op": "hello"}') '.host == "changed"'
    logged 1 "scope takes effect at the next start"
    curl -sf --noproxy '*' "http://127.0.0.1:$METRICS_PORT/metrics" | grep -q pmon_cpu
    keeps_sampling 1
}

@test "it tells systemd that it is ready, alive and stopping" {
    pmond_client notices 100 notify >heard 3>&- &
    STARTED+=($!)
    eventually test -S notify
    configure 1
    launch 1 env NOTIFY_SOCKET="$PWD/notify" WATCHDOG_USEC=3000000
    eventually grep -q WATCHDOG=1 heard
    stop
    eventually grep -q STOPPING=1 heard
    [[ $(head -n 1 heard) == READY=1 ]]
}

@test "the unit is valid and scores 2.5 or lower, and the user and directories can be made" {
    sed "s|/usr/local/bin|$PMON_BUILD/bin|" "$PMON_BUILD/etc/pmond.service" >pmond.service
    export SYSTEMD_UNIT_PATH=$PEERS/lib/systemd/system:$PEERS/usr/lib/systemd/system
    run -0 systemd-analyze verify --man=no ./pmond.service
    [[ $output != *pmond.service* ]]
    systemd-analyze security --offline=true --threshold=25 ./pmond.service
    need_root
    mkdir -p root/etc
    systemd-sysusers --root="$PWD/root" "$PMON_BUILD/etc/sysusers/pmon.conf"
    systemd-tmpfiles --root="$PWD/root" --create - <"$PMON_BUILD/etc/tmpfiles/pmon.conf"
    [[ $(stat -c %u root/run/pmon) == $(awk -F: '$1 == "pmon" { print $3 }' root/etc/passwd) ]]
}

@test "every setting in the commented file is real, and its default is valid" {
    sed -E 's/^#([a-z_]+ =)/\1/' "$PMON_BUILD/etc/pmond.conf" >all.conf
    [[ $(grep -c '^[a-z]' all.conf) == $(grep -c 'offsetof(Config' "$SOURCE/pmond/config.c") ]]
    pmond --check-config --config all.conf --key key
}

status_of() {
    awk -v key="$1:" '$1 == key { print $2 }' "/proc/$PID/status"
}

@test "started as root it changes user, and keeps only what the learning probe needs" {
    need_root
    enter_public_directory
    pmon keygen key
    start 1
    [[ $(status_of Uid) == 0 && $(status_of CapPrm) == 0000000000000000 ]]
    start 2 "user = nobody" "allow_learning = yes"
    [[ $(status_of Uid) == 65534 && $(status_of CapPrm) == 0000000000002000 && $(status_of NoNewPrivs) == 1 ]]
    eventually test -s 2/state/cpu.rrd
}

@test "as a user with just the unit's capability and system calls, it maps and traces" {
    need_root
    enter_public_directory
    lab_up --no-pmond <<<$'switch a\nswitch b on a\nhost n1 n2 on a\nhost n3 n4 on b'
    pmon keygen key
    chown 65534 key
    local granted host
    granted=$(sed -n 's/^AmbientCapabilities=CAP_//p' "$PMON_BUILD/etc/pmond.service")
    for host in n1 n2 n3 n4; do
        on $host install -d -o 65534 /run/pmon $host
        pmon lab exec $host setpriv --reuid 65534 --regid 65534 --clear-groups --no-new-privs --bounding-set "-all,+${granted,,}" \
            --inh-caps "-all,+${granted,,}" --ambient-caps "+${granted,,}" strace -f -qq -c -U name -o $host/calls \
            pmond --foreground --key key --state-dir $host --allow-learning 3>&- &
        STARTED+=($!)
        eventually on $host pmond_client '{"op": "clock"}'
    done
    on n1 netprobe map --hosts 'n[1-4]' --learning -o map.json
    holds map.json '[.nodes[] | select(.kind == "switch")] | length == 2'
    on n1 pmon run -o job.run -- master1
    holds <(pmon tally job.run --json) '.complete and (.tasks | length) == 13'

    eventually test -s n1/cpu.rrd
    kill "${STARTED[@]}"
    wait "${STARTED[@]}" || true
    calls_in() {
        systemd-analyze syscall-filter "$1" | awk 'NR > 1 && NF && $1 != "#" { print $1 }' |
            while read -r name; do if [[ $name == @* ]]; then calls_in "$name"; else echo "$name"; fi; done
    }
    grep -qx capset n1/calls
    run -1 grep -vxFf <(comm -23 <(calls_in @system-service | sort -u) <(calls_in @privileged | sort -u); echo capset) <(grep -hE '^[a-z0-9_]+$' n?/calls | grep -vxE 'syscall|total')
}

@test "promtool accepts /metrics, and a real Prometheus scrapes it and answers the dashboard" {
    start 2
    start 1 "metrics = 127.0.0.1:$METRICS_PORT"
    curl -sf --noproxy '*' "http://127.0.0.1:$METRICS_PORT/metrics" >scraped
    grep -q ^pmon_cpu scraped
    "$PEERS/usr/bin/promtool" check metrics <scraped
    printf 'scrape_configs: [{job_name: pmon, scrape_interval: 1s, static_configs: [{targets: ["127.0.0.1:%s"]}]}]\n' "$METRICS_PORT" >prometheus.yml
    "$PEERS/usr/bin/prometheus" --config.file=prometheus.yml --storage.tsdb.path=tsdb --web.listen-address="127.0.0.1:$((PORT + 2))" >prometheus.log 2>&1 3>&- &
    STARTED+=($!)
    is_scraped() {
        curl -sf --noproxy '*' "http://127.0.0.1:$((PORT + 2))/api/v1/query?query=pmon_memory_total_bytes" >answer.json &&
            holds answer.json '.data.result | length > 0'
    }
    eventually is_scraped
    holds answer.json ".data.result[0].value[1] | tonumber == $(awk '/^MemTotal/ { print $2 }' /proc/meminfo) * 1024"

    has_data() {
        curl -sf --noproxy '*' --data-urlencode "query=${1//\$__rate_interval/1m}" "http://127.0.0.1:$((PORT + 2))/api/v1/query" >answer.json &&
            holds answer.json '.data.result | length > 0'
    }
    ask 1 '{"op": "links.watch", "links": [{"id": "a--b", "latency_s": 0, "far": [{"address": "127.0.0.2", "round_trip_s": 0}]}]}'
    jq -r '.panels[].targets[].expr' "$SOURCE/etc/prometheus/dashboard.json" >queries
    [[ $(wc -l <queries) == 6 ]]
    while read -r query; do eventually has_data "$query"; done <queries
}

@test "the alert rules fire for faults, and for nothing that comes close" {
    "$PEERS/usr/bin/promtool" test rules "$SOURCE/tests/pmond/alerts_test.yml"
}

@test "the settings' state_dir outranks systemd's, and a late hostname is taken up" {
    need_root
    configure 1
    sed -i '/^name/d' 1/conf
    launch 1 env STATE_DIRECTORY="$PWD/unused" unshare --uts
    nsenter --uts --target "$PID" hostname late
    is_renamed() { holds <(ask 1 '{"op": "hello"}') '.host == "late"'; }
    eventually is_renamed
    [[ -e 1/state/lock && ! -e unused ]]
    run -1 grep -E 'state-dir|ProtectHostname' "$PMON_BUILD/etc/pmond.service"
}

@test "history can go through rrdcached, and queries see what it has not written yet" {
    mkdir -p 1/state
    "$PEERS/usr/bin/rrdcached" -g -w 3600 -l "unix:$PWD/rrd.sock" -p "$PWD/rrd.pid" -b "$PWD" 3>&- &
    STARTED+=($!)
    eventually test -S rrd.sock
    local began=$EPOCHSECONDS
    start 1 "rrdcached = unix:$PWD/rrd.sock" "batch = 1"
    keeps_sampling 1 4
    [[ -z $(stored_seconds 1 "$began" now) ]]
    (($(known_seconds 1 "$began" now | wc -l) >= 3))
    [[ -n $(stored_seconds 1 "$began" now) ]]
}

@test "when rrdcached hangs, sampling goes on and the files are written directly" {
    "$PEERS/usr/bin/rrdcached" -g -l "unix:$PWD/rrd.sock" -p "$PWD/rrd.pid" -b "$PWD" 3>&- &
    STARTED+=($!)
    eventually test -S rrd.sock
    kill -STOP $!
    local began=$EPOCHSECONDS
    start 1 "rrdcached = unix:$PWD/rrd.sock" "batch = 1"
    keeps_sampling 1 4
    logged 1 "written directly"
    [[ -n $(stored_seconds 1 "$began" now) ]]
}

@test "a configured cgroup that is not there yet stops nothing" {
    start 1 "cgroup = /not/yet"
    holds <(ask 1 '{"op": "load.sample"}') '.sample | .cgroup.cpu_s == null and .cpu.count > 0'
}

@test "jobs of format version 1 open whole" {
    mkdir -p 1/state
    cp "$SOURCE/tests/fixtures/jobs-v1/jobs.db" 1/state
    start 1
    holds <(at 1 pmon job 2 --json) '.program == "solver" and .wall_s > 100 and .used.cpu_s > 100'
    holds <(at 1 loadmon suspects --from 2026-01-01 --json) '[.suspects[].process | test("^chore")] | length > 1 and all'
}

@test "history of format version 1 opens whole" {
    local stored=$SOURCE/tests/fixtures/v1/state last=1798205812 subject
    mkdir -p 1/state
    cp "$stored/busy.log" 1/state
    for subject in cpu memory; do
        rrdtool restore <(zcat "$stored/$subject.xml.gz") "1/state/$subject.rrd"
    done
    configure 1
    launch 1 "${WITH_FAKE_CLOCK[@]}" FAKETIME="$(printf %+d $((last + 60 - EPOCHSECONDS)))"
    keeps_sampling 1
    at 1 loadmon fetch cpu.count memory.total --from $((last - 4)) --to $last --step 1 --json >history.json
    holds history.json '.hosts[0].series | .cpu_count == [2, 2, 2, 2] and [.memory_total_bytes[] > 0] == [true, true, true, true]'
    contains "$(at 1 loadmon who --at $last)" sha256sum
    logged 1 damaged 0
}

@test "a stored version 1 watch of links is taken up again" {
    start 2
    mkdir -p 1/state
    cp "$SOURCE/tests/fixtures/v1/watch/link-watch.json" 1/state
    start 1
    is_watched() { holds <(ask 1 '{"op": "load.sample"}') '.sample.links[0] | .name == "d1--sw1" and .delay_s >= 0 and .loss_percent == 0'; }
    eventually is_watched
}
