#!/usr/bin/env bats

load ../helpers
load mpi

setup_file() {
    lab_up <<<$'switch s\nhost n1 n2 n4 on s\nhost n3 on s clock=3h'
}

teardown_file() {
    lab_down
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

trace() {
    rm -rf job.run
    on n1 pmon run -o job.run -- "$@" >output </dev/null
    pmon tally job.run --json >tally.json
}

# First, since NetPIPE refuses to share PVM with the group server that later tests start.
@test "NetPIPE's integrity check passes" {
    cat >both <<'END'
"$PVM_RSH" n3 "env $(env | grep -E '^(PMON_|LD_PRELOAD)' | xargs) NPpvm -i -u 4096 -n 20 -p 0" >/dev/null &
until "$PVM_RSH" n3 pgrep NPpvm >/dev/null; do sleep 0.1; done
sleep 0.5
NPpvm -i -u 4096 -n 20 -p 0 -h n3 2>&1
wait
END
    trace sh both
    contains "$(cat output)" "Integrity check passed"
    run -1 grep -i failed output
    is_sound
    holds tally.json '(.tasks | length) == 2 and .messages.matched > 500'
}

@test "seeded random PVM messages, routed directly or by the daemons, are counted and matched as they were made" {
    for seed in 1 2; do
        trace pvm_random $seed
        is_sound
        has_the_known_counts
    done
}

@test "the master and workers give their usual result" {
    trace farm 6 40
    is_sound
    diff output <(on n1 farm 6 40)
    holds tally.json '(.tasks | length) == 7'
}

@test "the Fortran solver gives its usual result, and calls have its own source lines" {
    trace multigrid 4 2
    is_sound
    diff output <(on n1 multigrid 4 2)
    holds tally.json '(.tasks | length) == 4 and all(.sites[]; .source | startswith("multigrid.f:"))'
    holds tally.json "$(count_of pvm_pkdouble bytes) == $(count_of pvm_upkdouble bytes)"
}

@test "Debian's examples that need no input print what they do untraced" {
    local example
    for example in fgexample fspmd gmbi hello.pvm hitc inherit1 tjf tjl tst; do
        on n1 $example </dev/null >plain 2>/dev/null
        trace $example
        is_sound
        # Task ids, and the hosts that PVM picks, differ from run to run.
        diff <(sed -E 's/t?[0-9a-f]*[0-9][0-9a-f]*/N/g; s/ +/ /g' plain | sort) <(sed -E 's/t?[0-9a-f]*[0-9][0-9a-f]*/N/g; s/ +/ /g' output | sort)
    done
}
