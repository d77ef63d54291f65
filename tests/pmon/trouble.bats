#!/usr/bin/env bats
# What is missing, cut short or stopped gets a clear message, and neither a crash nor a hang.
# shellcheck disable=SC2016,SC2154
# bats file_tags=sturdy

load ../helpers
load ../background

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
    lab_down
}

two_hosts() {
    lab_up "$@" <<<$'switch s\nhost n1 n2 on s'
}

each_reader_says() {
    local command
    for command in "pmon tally" "pmon explain" "loadview -o out.png"; do
        run -1 sh -c "$command $1"
        contains "$output" "$2"
    done
}

pmond_is_gone() {
    ! on "$1" grep -q trace.sock /proc/net/unix
}

n2_has_reported() {
    holds job.run/manifest.json '.hosts | length == 2'
}

start_waiting_job() {
    pmon lab exec n1 pmon run --wait 3s -o job.run -- pvm_job until-stopped 2>said.txt &
    JOB=$!
    eventually test -e started
}

@test "a missing run" {
    each_reader_says none.run "there is no run none.run"
    each_reader_says . "is not a run"
}

@test "a truncated, damaged or deleted stream" {
    make_run job.run 4 2 hog
    truncate -s -20 job.run/streams/1.events
    each_reader_says job.run "job.run/streams/1.events is truncated at byte"
    run -1 --separate-stderr pmon tally job.run --json
    holds <(echo "$output") '(.complete | not) and .tasks[0].sent.messages == 10'
    truncate -s 100 job.run/streams/1.events
    each_reader_says job.run "inside its header"
    printf XXXX | dd of=job.run/streams/2.events bs=1 seek=600 conv=notrunc
    each_reader_says job.run "2.events is damaged in the block at byte 512"
    rm job.run/streams/*
    each_reader_says job.run "holds no task that can be read"
}

@test "a run from a newer pmon" {
    make_run job.run 2 2 hog
    sed -i 's/"version": 1/"version": 99/' job.run/manifest.json
    each_reader_says job.run "Use a newer pmon"
}

@test "no pmond at all: the job is traced, and samples its hosts" {
    two_hosts --no-pmond
    run -0 on n1 pmon run -o job.run -- pvm_job one-worker
    contains "$output" "No pmond here"
    pmon tally job.run --json >tally.json
    holds tally.json '.messages == {matched: 2, unmatched: 0, backwards: 0} and .clock.error_s != null and all(.tasks[]; .load_tags == 0)'
    loadview job.run -o job.png
    # Its messages must take real time, or the network is rightly clear.
    trace shaped_pvm solver hosts=n1,n2 how=sleep rounds=20 ms=1 bytes=2000000
    [[ $(find job.run -name '*.load' | wc -l) == 2 ]]
    holds <(pmon explain job.run --json) '.healthy != true and all(.findings[]; .process == null)
        and any(.checked[]; .subject == "network" and .status == "unknown")'
}

@test "a frozen pmond on this host" {
    two_hosts
    signal_pmond STOP n1
    run -0 on n1 pmon run -o job.run -- master1
    contains "$output" "pmond on this host does not answer"
    holds <(pmon tally job.run --json) '(.tasks | length) == 7'
}

@test "pmond stopped on another host, which cannot see the run" {
    two_hosts
    signal_pmond KILL n2
    own_var_tmp n2
    run -0 on n1 pmon run -o /run/job.run -- master1
    contains "$output" "3 spawned or connected tasks left no trace"
    contains "$output" "pmon gather RUN --hosts LIST"
    on n1 pmon gather /run/job.run --hosts n2
    holds <(on n1 pmon tally /run/job.run --json) '.complete and (.tasks | length) == 7'
}

@test "pmond killed in mid-run: the task rescues its stream" {
    two_hosts
    start_waiting_job
    eventually n2_has_reported
    signal_pmond KILL n2
    eventually pmond_is_gone n2 # closing its packet sockets takes the kernel a while
    touch stop
    wait $JOB
    contains "$(cat said.txt)" "Is pmond running there?"
    holds <(pmon tally job.run --json) '[.tasks[].host] == ["n1", "n2"] and .messages.matched == 4'
}

@test "pmond frozen in mid-run" {
    two_hosts
    start_waiting_job
    eventually n2_has_reported
    signal_pmond STOP n2
    touch stop
    wait $JOB
    contains "$(cat said.txt)" "What it held of this run is lost"
    holds <(pmon tally job.run --json) '.complete | not'
}

@test "PVM not started" {
    two_hosts --no-pvm
    run -3 on n1 pmon run -o job.run -- pvm_job slack
    contains "$output" "The job could not reach PVM on n1. Is pvmd running?"
    run -1 on n1 pmon run -o cg.run -- cg
    contains "$output" "Is pvmd running?"
}

@test "PVM halted in mid-run" {
    two_hosts
    start_waiting_job
    echo halt | on n1 pvm || true
    touch stop
    wait $JOB || true
    contains "$(cat said.txt)" "did not finish"
    holds <(pmon tally job.run --json) '(.complete | not) and .messages.matched == 2'
}

@test "a job that is still running, and one that is interrupted" {
    two_hosts
    start_waiting_job
    each_reader_says job.run "the run is unfinished"
    kill $JOB
    ends_with 143 $JOB
    holds <(pmon tally job.run --json) '(.complete | not) and (.tasks | length) == 2'
}

@test "with no pmond, a task that outlives the command is still waited for" {
    two_hosts --no-pmond
    on n1 pmon run -o job.run -- pvm_job outlive-parent
    holds <(pmon tally job.run --json) '.complete and (.tasks | length) == 2'
    [[ ! -e job.run/inbox ]]
}

@test "a host whose first report home is lost still joins the run" {
    two_hosts
    on n2 ip rule add ipproto tcp dport 7666 prohibit
    start_waiting_job
    on n2 ip rule del ipproto tcp dport 7666 prohibit
    touch stop
    wait $JOB
    holds <(pmon tally job.run --json) '.complete and (.tasks | length) == 2'
}
