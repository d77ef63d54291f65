#!/usr/bin/env bats
# With no pmond anywhere, a job samples its own hosts.

load ../helpers
load ../trace/mpi

setup_file() {
    lab_up --no-pmond --no-pvm <<<$'switch s\nhost n1 on s rate=1G cpus=0\nhost n2 on s rate=1G cpus=1'
    write_rsh
}

teardown_file() {
    lab_down
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    launcher openmpi n1,n2
    FAULT=
}

teardown() {
    [[ -z $FAULT ]] || { kill "$FAULT" && wait "$FAULT"; } || true
}

# explained "FAULT" "OPTIONS" JOB'S-ARGUMENT...: leaves explain.json.
explained() {
    # shellcheck disable=SC2086 # lists of words
    pmon lab fault $1 3>&- &
    FAULT=$!
    # shellcheck disable=SC2086
    on n1 pmon run -o job.run $2 -- "${LAUNCH[@]}" shaped_mpi solver "${@:3}" </dev/null 2>said
    pmon explain job.run --json >explain.json 2>said-later
}

has_no_sampler() {
    ! on n1 pgrep pmon-sampler && ! on n2 pgrep pmon-sampler
}

@test "a hog is named, the lack of pmond is said once, and the samplers end with the job" {
    explained "cpu n2 --name backup" "" rounds=60 ms=10
    holds explain.json '.complete and .verdict == "cluster" and (.findings[0] | [.cause, .host, .process]) == ["cpu-contention", "n2", "backup"]'
    [[ $(grep -c pmond said) == 1 && ! -s said-later ]]
    eventually has_no_sampler
}

@test "a delayed path is named by its two hosts" {
    explained "delay n2 s 5ms" "" rounds=100 ms=2
    holds explain.json '.findings[0] | [.cause, .hosts, .host, .link] == ["latency", ["n1", "n2"], null, null]'
}

@test "a hog is named from totals, long after the budget was spent" {
    explained "cpu n2 --name backup --after 1.5s --for 1.5s" "--max-size 16K" rounds=10000 ms=0.2
    holds explain.json '(.complete | not) and (.findings[0] | [.cause, .host, .process]) == ["cpu-contention", "n2", "backup"]'
    pmon tally job.run --json | holds - "$(count_of MPI_Waitall) == 20000 and $(count_of MPI_Waitall untimed_count) > 19000"
    contains "$(pmon tally job.run --from 1 --to 2)" "its calls and messages are unknown"
    pmon tally job.run --from 1 --to 2 --by task | grep -q "no detail"
}

@test "a user's own pmond on each host takes the streams" {
    local host daemons=()
    pmon keygen key
    for host in n1 n2; do
        on $host env PMON_RUN_DIR=/run/mine pmond --foreground --key key --state-dir "$host" &>"$host.log" 3>&- &
        daemons+=($!)
        eventually on $host test -e /run/mine/load
    done
    on n1 env PMON_RUN_DIR=/run/mine pmon run -o job.run -- "${LAUNCH[@]}" shaped_mpi solver rounds=30 ms=10 </dev/null 2>said
    kill "${daemons[@]}"
    pmon tally job.run --json | holds - '.complete and all(.tasks[]; .load_tags > 0) and [.tasks[].host] == ["n1", "n2"]'
    # The diagnosis may name a daemon so new that it was still making its files.
    run -1 grep '^pmon run: .*pmond' said
}
