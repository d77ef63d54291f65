#!/usr/bin/env bats
# bats file_tags=sturdy
# The room that tracing takes, and what happens when there is none.

load ../pmond/daemons

setup_file() {
    mpicc.openmpi -g -O1 -w -pthread "$SOURCE/tests/support/mpi_calls.c" -o "$BATS_FILE_TMPDIR/calls"
}

# Small file systems are mounted in a namespace of the test's own, which `inside` enters.
setup() {
    cd "$BATS_TEST_TMPDIR" || return
    pmon keygen key
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_btl=self,vader OMPI_MCA_pml=ob1
    export OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_mpi_yield_when_idle=1
    export PMON_RUN_DIR=$PWD/1/run
    JOB=(mpirun.openmpi --bind-to none -n 2 "$BATS_FILE_TMPDIR/calls")
}

teardown() {
    [[ -z ${LINGERING:-} ]] || kill_lingering
    stop_daemons
}

# mount_small DIRECTORY SIZE
mount_small() {
    need_root
    if [[ -z ${INSIDE:-} ]]; then
        unshare --mount sh -c 'touch unshared && exec sleep 240' 3>&- &
        STARTED+=($!)
        INSIDE=(nsenter --mount="/proc/$!/ns/mnt" --wd="$PWD" env "--chdir=$PWD")
        eventually test -e unshared
    fi
    mkdir -p "$1"
    inside mount -t tmpfs -o "size=$2" none "$1"
}

inside() {
    "${INSIDE[@]}" "$@"
}

start_inside() {
    configure 1 "$@"
    launch 1 "${INSIDE[@]}"
}

# linger RUN COUNT: a job that has sent so many messages from each rank, and waits for the file "go".
linger() {
    rm -f flooded
    "${INSIDE[@]}" setsid pmon run -o "$1" -- "${JOB[@]}" linger "$2" 3>&- &
    LINGERING=$!
    eventually test -e flooded
}

# The guardian has a session of its own. It goes first, or it would gather the run.
kill_lingering() {
    # shellcheck disable=SC2046 # lists of numbers
    kill -KILL $(pgrep -P "$LINGERING" -x pmon-guardian) $(pgrep -s "$LINGERING") || true
    LINGERING=
}

used_kib() {
    inside df --output=used -k "$1" | tail -n 1
}

# The totals are whole, and the run lasts to the job's end.
has_all_counts() {
    holds tally.json "$(count_of MPI_Sendrecv) == $((2 * $1)) and all(.tasks[]; .finished and .sent.messages == $1 and .received.messages == $1)"
    holds tally.json '.messages.unmatched == 0 and .missized_messages == 0'
}

@test "on a small tmpfs the job keeps its room, and the run its totals" {
    mount_small small 64m
    start_inside "spool_dir = $PWD/small"
    holds <(inside pmon doctor --json) 'any(.checks[]; .check == "disk" and .status == "warning")'
    inside pmon run -o job.run -- "${JOB[@]}" monologue 4000000 small/result 56
    pmon tally job.run --json >tally.json
    has_all_counts 4000000
    holds tally.json '(.complete | not) and .messages.matched > 20000 and any(.notes[]; test("only counted.*free space"))'
}

@test "so it does with no pmond, when the run itself is there" {
    mount_small small 64m
    inside pmon run -o small/job.run -- "${JOB[@]}" monologue 300000 small/result 52
    inside pmon tally small/job.run --json >tally.json
    has_all_counts 300000
    holds tally.json '(.complete | not) and .messages.matched > 20000'
}

@test "threads that have ended are packed, and a thousand of them are all in the run" {
    mount_small small 1g
    start_inside "spool_dir = $PWD/small"
    inside pmon run -o job.run -- sh -c '"$@" && df --output=used -k small >used' - mpirun.openmpi -n 1 "$BATS_FILE_TMPDIR/calls" threads 1000
    (($(tail -n 1 used) <= 32 << 10))
    holds <(pmon tally job.run --json) '.complete and (.tasks | length) == 1001 and .messages.matched == 1000'
}

@test "threads past the budget are counted, and the run says so" {
    mount_small small 16m
    inside pmon run -o small/job.run -- sh -c '"$@" && df --output=used -k small >used' - mpirun.openmpi -n 1 "$BATS_FILE_TMPDIR/calls" threads 300
    (($(tail -n 1 used) <= 1400))
    holds <(inside pmon tally small/job.run --json) '(.complete | not) and (.tasks | length) + (.notes[] | capture("^(?<n>[0-9]+) threads began").n | tonumber) == 301'
    run ! inside pmon gather small/job.run
    holds <(inside pmon tally small/job.run --json) '.complete | not'
}

# The job sees a limit of 64 MiB, under either version of cgroups, which gives it a budget of 2 MiB.
@test "the budget follows the job's memory limit, and its processes grow by under 4 MiB" {
    mount_small small 1g
    mount_small /sys/fs/cgroup 1m
    inside sh -c 'cd /sys/fs/cgroup && mkdir memory && echo 67108864 | tee memory.max >memory/memory.limit_in_bytes'
    local peak=(/usr/bin/time -a -f %M -o)
    inside mpirun.openmpi --bind-to none -n 2 "${peak[@]}" plain "$BATS_FILE_TMPDIR/calls" monologue 500000
    inside pmon run -o small/job.run -- sh -c '"$@" && df --output=used -k small >used' - \
        mpirun.openmpi --bind-to none -n 2 "${peak[@]}" traced "$BATS_FILE_TMPDIR/calls" monologue 500000
    (($(tail -n 1 used) <= 2048 + 2 * 256))
    (($(sort -n traced | tail -n 1) - $(sort -n plain | head -n 1) < 4096))
    inside pmon tally small/job.run --json >tally.json
    has_all_counts 500000
    holds tally.json 'any(.notes[]; test("neared 2 MiB.*memory"))'
    holds <(inside pmon explain small/job.run --json) '(.complete | not) and .verdict != "healthy" and all(.checked[]; .why | test("normal end") | not)'
}

@test "the administrator's cap holds, and is named" {
    start 1 "spool_cap = 2M"
    pmon run -o job.run -- sh -c '"$@" && pmon spool --json >held' - "${JOB[@]}" monologue 3000000
    holds held '.runs[0].bytes < 2.6 * 1024 * 1024'
    pmon tally job.run --json >tally.json
    has_all_counts 3000000
    holds tally.json 'any(.notes[]; test("spool_cap"))'
}

@test "a stream that pmond has begun to pack survives a restart of pmond" {
    mount_small small 256m
    start_inside "spool_dir = $PWD/small"
    linger job.run 60000
    is_packed() { (($(used_kib small) < 3500)); }
    eventually is_packed
    stop KILL
    launch 1 "${INSIDE[@]}"
    touch go
    wait "$LINGERING"
    LINGERING=
    pmon tally job.run --json >tally.json
    has_all_counts 120000
}

kill_a_job() {
    linger "$1" 20000
    kill_lingering
}

@test "what a killed job leaves is moved, can be listed and gathered, or dropped" {
    mount_small small 1g
    start_inside "spool_dir = $PWD/small"
    kill_a_job first.run
    kill_a_job second.run
    is_moved() { (($(used_kib small) == 0)); }
    eventually is_moved
    pmon spool --json >held
    holds held '[.runs[] | [(.path | sub(".*/"; "")), .streams, .live]] == [["first.run", 2, 0], ["second.run", 2, 0]]'
    contains "$(pmon spool)" "idle for"
    holds <(pmon tally first.run --json) '.messages.matched == 40000'
    pmon spool --drop "$(jq -r '.runs[1].id[:12]' held)"
    holds <(pmon spool --json) '.runs == []'
    run -1 pmon gather second.run
    contains "$output" "was dropped by 'pmon spool --drop'"
}

@test "the run of a job that is still going is not dropped" {
    start_inside
    linger job.run 10
    run -1 pmon spool --drop "$(pmon spool --json | jq -r '.runs[0].id')"
    contains "$output" "is still running"
}

@test "abandoned runs give way when space runs short" {
    mount_small 1/state 64m
    start_inside
    kill_a_job job.run
    is_packed() { holds <(pmon spool --json) '.runs[0] | .live == 0 and .bytes < 1e6'; }
    eventually is_packed
    inside sh -c 'cat /dev/zero >1/state/filler' || true
    is_dropped() { holds <(pmon spool --json) '.runs == []'; }
    eventually is_dropped
    run -1 pmon gather job.run
    contains "$output" "was dropped for lack of space"
    inside sh -c 'cat /dev/zero >>1/state/filler' || true
    pmon run -o next.run -- "${JOB[@]}" flood 5
    holds <(pmon tally next.run --json) '.messages.matched == 10 and any(.notes[]; test("could not store its samples: No space left"))'
    run -0 pmon explain next.run
    [[ $output != *"run pmond"* ]]
}

@test "a hundred runs at once all get their load" {
    start 1
    local i jobs=()
    mkfifo gate
    exec 4<>gate
    for i in {1..100}; do
        pmon run -o "$i.run" -- sh -c "touch $i.began && read -r _ <gate" 2>"$i.said" 3>&- &
        jobs+=($!)
    done
    have_begun() { [[ $(find . -name '*.began' | wc -l) == 100 ]]; }
    eventually have_begun
    keeps_sampling 1
    seq 100 >&4
    wait "${jobs[@]}"
    # A shell that was held up in a file call is diagnosed, and that may leave a cause unknown.
    run -1 grep -h "^pmon run: .*unknown" ./*.said
    [[ $(find ./*.run -name '*.load' -size +512c | wc -l) == 100 ]]
}

@test "the job runs, and its run goes elsewhere, if the place is taken, full or closed" {
    mount_small full 200k
    mkdir job.run
    run -0 inside pmon run -o job.run -- "${JOB[@]}" flood 5
    contains "$output" "job.run exists, and a run is never overwritten. This one is job-2.run"
    rmdir job.run
    run -0 inside pmon run -o full/a.run -- "${JOB[@]}" flood 5
    contains "$output" "No space left on device. The run goes to $PWD/a.run instead"
    inside mount -o remount,ro full
    run -0 inside pmon run -o full/b.run -- "${JOB[@]}" flood 5
    contains "$output" "Read-only file system"
    for run in job-2 a b; do holds <(pmon tally $run.run --json) '.messages.matched == 10'; done
    [[ $(stat -c %a a.run) == 700 ]]
}

@test "a run whose disk fills during the job moves, and is not called killed" {
    mount_small small 4m
    start_inside
    run -3 inside pmon run -o small/job.run -- sh -c '"$@"; cat /dev/zero >small/filler; exit 3' - "${JOB[@]}" flood 5
    contains "$output" "No space left on device. The run goes to $PWD/job.run instead"
    holds <(pmon tally job.run --json) ".complete and .messages.matched == 10 and $JOB_NOTES == []"
    run ! inside test -e small/job.run
}

@test "a thread whose file cannot grow goes on counting, to the job's end" {
    start 1
    OMPI_MCA_btl=self,tcp OMPI_MCA_btl_tcp_if_include=lo pmon run -o job.run -- mpirun.openmpi --bind-to none -n 2 \
        bash -c 'ulimit -f 800 && exec "$@"' - "$BATS_FILE_TMPDIR/calls" flood 5000
    pmon tally job.run --json >tally.json
    has_all_counts 5000
    holds tally.json '(.complete | not) and any(.notes[]; test("could not grow"))'
}
