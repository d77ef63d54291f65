#!/usr/bin/env bats
# shellcheck disable=SC2016
# bats file_tags=sturdy

load ../helpers

setup_file() {
    lab_up <<<$'switch s\nhost n1 n2 n4 on s\nhost n3 on s clock=3h'
}

teardown_file() {
    lab_down
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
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

@test "a message that goes to a handler is received" {
    trace pvm_job handler
    is_sound
    holds tally.json '.messages.matched == 4 and .tasks[1].received == {messages: 3, bytes: 24}'
}

@test "a task on a host that is added during the run is traced" {
    on n1 pvm <<<'delete n4' >/dev/null
    trace pvm_job new-host
    is_sound
    holds tally.json '[.tasks[].host] == ["n1", "n2", "n4"] and .messages.matched == 1'
}

# Task ids, times, and the hosts that PVM picks, differ from run to run.
without_numbers() {
    sed -E 's/t?[0-9a-f]*[0-9][0-9a-f.]*/N/g; s/ +/ /g' "$1" | sort
}

# Debian's frsg is such a program.
@test "a program that reads variables it never set finds no more litter on its stack than untraced" {
    cat >litter.c <<'END'
#include <stdio.h>
int main(void) {
    volatile int unset[16384];
    int litter = 0;
    for (int i = 0; i < 16384; i++) litter += unset[i] != 0;
    printf("%d\n", litter);
}
END
    cc -w litter.c -o litter
    on n1 pmon run -o job.run -- ./litter >traced
    (($(<traced) <= $(on n1 ./litter)))
}

@test "a program starts with nothing of the tracer's in its mask registers" {
    grep -qw avx512bw /proc/cpuinfo || skip "needs AVX-512"
    cat >masks.c <<'END'
#include <stdio.h>
int main(void) {
    unsigned long bits = 0;
    __asm__(".irp n,0,1,2,3,4,5,6,7; kmovq %%k\\n, %%rdx; or %%rdx, %0; .endr" : "+r"(bits) : : "rdx");
    printf("%lx\n", bits);
}
END
    cc masks.c -o masks
    on n1 pmon run -o job.run -- ./masks >traced
    [[ $(<traced) == 0 ]]
}

@test "Debian's examples that run unattended print what they do untraced" {
    local example words
    printf '4\n4\n' >answers
    for example in fgexample fspmd gmbi hello.pvm hitc inherit1 tjf tjl tst \
        spmd timing gexample trsg fmaster1 "ge 3" "gexamp 1" "gs.pvm 3" "thb 3" "joinleave 3" "inherita inherit1" inheritb; do
        echo "$example"
        read -ra words <<<"$example"
        words=(sh -c '"$@"; echo "status $?" | tr 0-9 A-J' sh "${words[@]}")
        on n1 timeout 20 "${words[@]}" <answers >plain 2>/dev/null
        INPUT=answers trace "${words[@]}"
        # timing kills its partner, in a receive.
        holds tally.json "(.complete or \"$example\" == \"timing\") and .messages.unmatched == 0 and .messages.backwards == 0"
        diff <(without_numbers plain) <(without_numbers output)
    done
}

# It adds to a variable that it never set, so untraced it is right or wrong by processor and by
# stack address. The true answer is the reference.
@test "Debian's frsg gives the true sum of squares" {
    printf '4\n4\n' >answers
    INPUT=answers trace frsg
    is_sound
    contains "$(tr -s ' ' <output)" "Test OK: Sum of Squares of first 16 integers is 1496"
    contains "$(tr -s ' ' <output)" "Test Ok: Received ( 4.0000000000000000 , 2.0000000000000000 )"
    run -1 grep ERROR output
}
