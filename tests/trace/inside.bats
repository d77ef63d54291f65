#!/usr/bin/env bats
# shellcheck disable=SC2016
# bats file_tags=sturdy

load ../helpers

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export PMON_RUN_DIR=$BATS_TEST_TMPDIR/no-pmond
    JOB=(-O2 -pthread -I"$SOURCE/trace/api" "$SOURCE/tests/support/inside_job.c" -o job)
}

teardown() {
    lab_down
}

# record [OPTION]... -- COMMAND...
record() {
    rm -rf job.run
    pmon run -o job.run "$@" >output 2>said || { cat said && return 1; }
    pmon tally job.run --json >tally.json 2>/dev/null
}

@test "random programs have their own counts of loops and calls, in C and both Fortran forms" {
    for seed in 1 2 3 4 5 6; do
        for language in c f f90; do
            compiler=$([[ $language == c ]] && echo cc || echo gfortran)
            random_program $language $seed >p.$language
            "$compiler" -w p.$language -o plain
            run -0 pmon instrument --loops --calls "$compiler" -O1 -w p.$language -o job
            [[ $output != *skipped* ]]
            record -- ./job
            [[ -s output ]]
            diff <(./plain) output
            # The main program's own are in its last five lines, and are not counted by it.
            diff output <(jq -r --argjson last $(($(wc -l <p.$language) - $([[ $language == c ]] && echo 2 || echo 7))) '.sites[] | select(.call | test(" at p"))
                | (.source | split(":")[1] | tonumber) as $line | select($line <= $last and (.call | endswith(":\($line)"))) | "\($line) \(.count)"' tally.json | sort -n)
            # A region that was left open would have others, or itself, inside it: each has one parent.
            holds tally.json '[.regions[] | select(.name | test(" at p")) | .path[-2:]] | unique | length > 0 and (map(.[1]) | unique | length) == length'
        done
    done
}

# bats test_tags=alone
@test "functions have whole counts through throttling, recursion, longjmp and the program's own regions" {
    pmon instrument cc "${JOB[@]}"
    [[ $(./job functions) == 6765 ]]
    record -- ./job functions
    holds tally.json "$(count_of tiny) == 100000 and $(count_of tiny untimed_count) > 50000 and $(count_of fibonacci) == 21891"
    holds tally.json "$(count_of phase) == 1 and $(count_of jump) == 1 and (.probe_cost | .timed_s - .counted_s > 0)"
    holds tally.json '[.regions[].path | join(" ")] | index("main functions phase tiny") and index("main functions fibonacci")'
    contains "$(cat said)" "throttled, as they are brief and frequent: tiny"
    pmon tally job.run --subtract-overhead --json >less.json 2>/dev/null
    jq -e -s "map($(count_of main inclusive_s)) | .[0] - .[1] > 0" tally.json less.json
}

@test "more names than a thread remembers are each recorded as themselves" {
    pmon instrument cc "${JOB[@]}"
    record -- ./job names
    holds tally.json '[.calls[] | select(.name | startswith("step ")) | .count] | length == 3000 and all(. == 1)'
    record --summary -- ./job names
    holds tally.json '[.calls[] | select(.name | startswith("step ")) | .count] | length > 1000 and all(. == 1)'
}

@test "patterns and a selection file choose, also under make" {
    printf 'job: job.o\n\t$(CC) job.o -pthread -o job\nCFLAGS = -MMD -I%s\n' "$SOURCE/trace/api" >Makefile
    cp "$SOURCE/tests/support/inside_job.c" job.c
    make -s CC="pmon instrument --loops --include 'f*,tiny' --exclude fibonacci cc"
    cmp job.c "$SOURCE/tests/support/inside_job.c"
    contains "$(pmon instrument --exclude tiny --print job.c -I"$SOURCE/trace/api" | grep 'void tiny')" no_instrument_function
    contains "$(cat job.d)" "job.c"
    [[ $(cat job.d) != *pmon-instrument* ]]
    record -- ./job functions
    holds tally.json '[.calls[].name | sub(":.*"; "")] | sort == ["functions", "loop at job.c", "phase", "tiny"]'

    printf '\xef\xbb\xbf# mine\r\nFunctions\tland\r\n\r\ncall functions\r\nnot call tiny printf' >chosen
    pmon instrument --select chosen cc "${JOB[@]}"
    record -- ./job functions
    holds tally.json '[.calls[].name | sub(" at .*"; "")] | sort == ["call of begin_for_caller", "call of fibonacci", "call of functions", "call of land", "land", "phase"]'
    contains "$(pmon instrument --loops --print -- -xHost job.c -I"$SOURCE/trace/api")" pmon_
    echo "lop *" >chosen
    run -1 pmon instrument --select chosen cc "${JOB[@]}"
    contains "$output" 'chosen:1: "lop" is not'
}

@test "what cannot be instrumented safely is skipped with a reason, and the rest still compiles" {
    cat >odd.c <<'END'
#define EACH(i) for (i = 0; i < 3; i++)
int f(int n) {
    int i, j;
    EACH(i) n++;
    if (n) goto in;
    while (n < 9) { in: n++; }
#pragma omp parallel for collapse(2)
    for (i = 0; i < 3; i++)
        for (j = 0; j < 3; j++) n++;
    for (;;) if (f(n)) return 1;
}
END
    cat >odd.f <<'FILE'
      SUBROUTINE S(N)
      DOUBLE PRECISION DO10I
      DO10I = 1.5
      DO 10 I = 1, N
         GO TO (10, 20), I
   10 CONTINUE
C$OMP PARALLEL DO
      DO 15 I = 1, N
   15 CONTINUE
   20 DO WHILE (N .GT. 0)
         IF (N .GT. 2) CALL MPI_ABORT(N, 'a string of some length that
     &goes on ! with; marks', N)
      END DO
      END
      PURE INTEGER FUNCTION P(N)
      INTENT(IN) N
      DO I = 1, N
      END DO
      END
FILE
    reasons() { pmon instrument --list --json --loops "$1" | jq -c '[.constructs[] | select(.kind == "loop") | [.line, .skipped]]'; }
    [[ $(reasons odd.c) == '[[4,"it comes from the macro EACH"],[6,"a goto or a case jumps into it"],[8,"a #pragma or a macro before it applies to it"],[9,"a #pragma applies to the loops around it"],[10,null]]' ]]
    [[ $(reasons odd.f) == '[[4,"line 5 may or may not jump out of it"],[8,"a directive applies to it"],[10,null],[17,"its routine is pure"]]' ]]
    contains "$(pmon instrument --list odd.f | tr -s ' ')" " communication mpi_abort odd.f:11-12"
    pmon instrument --loops --calls cc -fopenmp -Wall -Werror -c odd.c
    pmon instrument --loops --communication gfortran -fopenmp -w -c odd.f
    contains "$(strings odd.o)" "that  goes on ! with; marks"
    echo 'int main(void) { for (;;) missing; }' >bad.c
    run -1 pmon instrument --loops cc bad.c
    contains "$output" "bad.c:1:"
}

@test "the examples give their results at every level, and the multigrid's hottest loop is named" {
    lab_up <<<$'switch s\nhost n1 on s'
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    examples=$SOURCE/examples
    for level in "" "--references" "--loops --calls --communication" --loops; do
        read -ra instrument <<<"pmon instrument $level"
        "${instrument[@]}" cc -O2 -D_GNU_SOURCE "$examples/cg.c" -o cg -lgpvm3 -lpvm3 -lm
        "${instrument[@]}" cc -O2 -D_GNU_SOURCE -I"$SOURCE/trace/api" "$examples/farm.c" -o farm -lpvm3
        "${instrument[@]}" mpicc.openmpi -O2 -I"$SOURCE/trace/api" "$examples/stencil.c" -o stencil -lm
        "${instrument[@]}" gfortran -O2 -std=legacy -w -I/usr/include "$examples/multigrid.f" -o multigrid -lfpvm3 -lgpvm3 -lpvm3
        record -- mpirun.openmpi -n 1 ./stencil 64 10
        [[ -s output ]]
        diff output <(mpirun.openmpi -n 1 stencil.openmpi 64 10 2>/dev/null)
        for command in "cg --size 24" "farm 2 20" "multigrid 2 2"; do
            read -ra words <<<"$command"
            trace "$PWD/${words[0]}" "${words[@]:1}"
            [[ -s output ]]
            diff output <(on n1 "${words[@]}" 2>/dev/null </dev/null)
        done
    done
    # On each of 2 tasks, 2 cycles smooth twice on 8 grids and once on the coarsest.
    holds tally.json "$(count_of smooth) == 2 * 2 * 17"
    # Enough cycles for preemptions not to count, nor the first touch of each array, which is slow in a virtual machine.
    trace "$PWD/multigrid" 2 200
    line=$(grep -n 'DO 20 J = 1, M$' "$examples/multigrid.f" | head -1 | cut -d: -f1)
    holds tally.json "[.calls[].name | select(startswith(\"loop\"))][0] == \"loop at multigrid.f:$line\""
}

# bats test_tags=alone
@test "sampling finds the hot line of an unmodified program, and cuts no sleep short" {
    cc -g "${JOB[@]}" "$PMON_BUILD/lib/libpmon.a"
    record --sample --counters -- ./job
    line=$(grep -n 'the hot line' "$SOURCE/tests/support/inside_job.c" | cut -d: -f1)
    holds tally.json "[.lines[] | select(.line == $line or .line == $line - 1).share] | add > 0.8"
    holds tally.json '.task_meters[0] | (.cycles > 0 and .cpu_s == null) or (.cpu_s > 0 and .cycles == null)'
    holds tally.json '(.task_meters[0].cycles == null) == any(.notes[]; test("the kernel.s"))'
    loadview job.run --view source -o source.svg 2>/dev/null
    grep -q 'the hot line' source.svg
    loadview job.run --view counters -o counters.svg 2>/dev/null
    grep -q 'in task 0' counters.svg
}

need_perf() {
    ((EUID == 0 || $(cat /proc/sys/kernel/perf_event_paranoid) <= 2)) || skip "needs perf events"
}

@test "faults and resident pages are tied to globals and to allocations" {
    need_perf
    cc -g "${JOB[@]}" "$PMON_BUILD/lib/libpmon.a"
    record --memory -- ./job touch
    holds tally.json '[.data[] | select(.kind != "library" and .name != "a library'"'"'s blocks") | {key: .name, value: .}] | from_entries
        | .late.resident_bytes > 15e6 and (.late.source | test("inside_job.c:")) and .early.bytes == 8388608
          and .global_table.kind == "global" and .global_table.resident_bytes > 3e6 and .late.minor_faults + .early.minor_faults + .global_table.minor_faults > 0'
}

# bats test_tags=alone
@test "a program that walks one of three arrays under a memory limit gets paging, with its name" {
    need_root
    cc -g "${JOB[@]}" "$PMON_BUILD/lib/libpmon.a"
    for array in density pressure velocity; do
        dd if=/dev/zero of=$array bs=1M count=96 oflag=direct status=none || skip "needs a disk"
    done
    lab_up <<<$'switch s\nhost n1 on s memory=64M'
    on n1 pmon run -o job.run --memory -- ./job walk 2>/dev/null
    holds <(pmon explain job.run --json) '.findings[0] | .cause == "paging" and .data == "pressure" and (.evidence | test("mapped file pressure"))'
    loadview job.run --view memory -o memory.svg
    grep -q 'major faults were in the mapped file pressure' memory.svg
}

# bats test_tags=alone
@test "planted false sharing is reported; its padded twin and true sharing are not" {
    pmon instrument --references --no-functions cc "${JOB[@]}"
    record --memory -- ./job false
    [[ $(cat output) == 800000 ]]
    holds tally.json '.shared_lines[0] | .data == "counters" and .sharing == "false sharing" and .writes > 800000 and .kept_s > 0'
    holds tally.json '[.working_set[].referenced_bytes] | max >= 64'
    contains "$(pmon explain job.run 2>&1)" "False sharing: tasks"
    record --memory -- ./job padded
    holds tally.json 'all(.shared_lines[]; .sharing != "false sharing") and any(.data[]; .name == "padded" and .writes > 800000)'
    record --memory -- ./job true
    holds tally.json '.shared_lines[0] | .data == "counters" and .sharing == "written by several"'
}

# same_as_plain COMPILER ARGUMENT...
same_as_plain() {
    "$@" -o plain
    pmon instrument --loops --calls "$@" -o job
    record -- ./job
    diff <(./plain) output
}

@test "each source finds its own headers, and no other file finds them" {
    mkdir a b lib inc
    for place in a:1 b:2 inc:7; do echo "#define N ${place#*:}" >"${place%:*}/config.h"; done
    echo '#include "config.h"' >lib/lib.h
    echo 'int printf(const char *, ...), g(void), h(void);' >up.h
    printf '#include "../up.h"\n#include "config.h"\nint main(void) { printf("%%d %%d %%d %%s\\n", N, g(), h(), __FILE__); }\n' >a/m.c
    printf '#include "config.h"\nint g(void) { for (;;) return N; }\n' >b/g.c
    printf '#include <lib.h>\nint h(void) { for (;;) return N; }\n' >b/h.c
    cp -r a original
    same_as_plain cc -Ilib -Iinc a/m.c b/g.c b/h.c
    [[ $(cat output) == "1 2 7 a/m.c" ]]
    diff -r a original
}

@test "C with inline functions, strict warnings, atomics and array parameters builds as it did" {
    cat >odd.c <<'END'
#include <stdio.h>
inline int square(int x) { return x * x; }
static int one(void) { return 1; }
static int f(int n, int a[one()]) {
#pragma omp atomic
    a[one()] = a[one()] + 1;
    switch (n) { case 0: for (;;) if (++n > 3) return square(n) + a[1]; case 1: break; }
    return 0;
}
int main(void) { int a[2] = {0}; printf("%d\n", f(0, a)); }
END
    same_as_plain cc -O2 -fopenmp -Werror=implicit-fallthrough odd.c
    holds tally.json "$(count_of one) == 3"
}

@test "Fortran with macros, modules and other spellings of symbols builds as it did" {
    printf '#define NX 1000\n      DO I = 1, 2\n      CALL SHOW(NX, NX, NX, NX, NX, NX, NX, NX,\n     & NX, NX, NX, 123456789)\n      END DO\n      END
      SUBROUTINE SHOW(I,J,K,L,M,N,I1,I2,I3,I4,I5,LAST)\n      PRINT *, LAST\n      END\n' >macro.F
    same_as_plain gfortran -fno-underscoring macro.F
    cat >modern.f90 <<'END'
module strict
  implicit none (type, external)
contains
  subroutine a(n)
    integer :: n, i
    do i = 1, 3; n = n + i; end do
  end subroutine
end module
pure real(kind(1.d0)) function s(n)
  integer, intent(in) :: n
  s = 0; do i = 1, n; s = s + i; end do
end function
program p
  use strict
  n = 0
  interface_loop: do i = 1, 2
    call a(n)
  end do interface_loop
  print *, n
end program
END
    same_as_plain gfortran -fsecond-underscore -Werror=implicit-interface modern.f90
    holds tally.json "$(count_of "loop at modern.f90:16") == 1 and $(count_of a) == 2"
}

@test "a function that is left by longjmp again and again does not nest in itself" {
    cat >jump.c <<'END'
#include <setjmp.h>
jmp_buf out;
void fail(void) { longjmp(out, 1); }
int main(void) { for (volatile int i = 0; i < 50; i++) if (!setjmp(out)) fail(); }
END
    pmon instrument cc jump.c -o job
    record -- ./job
    holds tally.json '[.regions[] | [.path, .count]] == [[["main"], 1], [["main", "fail"], 50]]'
}

@test "the sampler's signal never reaches a program that waits for signals or handles that one" {
    cat >signals.c <<'END'
#include <signal.h>
#include <unistd.h>
volatile long sum, calls;
void handle(int number) { calls++; }
int main(int argc, char **argv) {
    sigset_t all;
    int got = SIGALRM;
    sigfillset(&all);
    if (argc > 2 && signal(SIGURG, SIG_DFL) != SIG_DFL) return 1;
    if (argc == 2) signal(SIGURG, handle); else sigprocmask(SIG_BLOCK, &all, 0);
    while (sum < 50000000) sum++;
    if (argc == 1) { ualarm(20000, 0); sigwait(&all, &got); }
    return calls || got != SIGALRM;
}
END
    pmon instrument cc signals.c -o job
    record --sample -- ./job
    holds tally.json 'any(.lines[]; .samples > 0)'
    record --sample -- ./job handle
    contains "$(cat said)" "leaves SIGURG alone"
    record --sample -- ./job set default
    holds tally.json 'any(.lines[]; .samples > 0) and all(.notes[]; test("SIGURG") | not)'
}

# On a busy machine, a loop that reads its CPU clock is preempted between the ticks.
# bats test_tags=alone
@test "work before the first traced call is sampled, in its own time, also in a child, a thread and Python" {
    cat >plain.c <<'END'
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>
volatile long sum;
#define SPIN for (clock_t end = clock() + CLOCKS_PER_SEC / 3; clock() < end;) for (int i = 0; i < 99999; i++) sum++
void *work(void *unused)
{
    SPIN;
    usleep(1000000);
    SPIN;
    return 0;
}
int main(int argc, char **argv) {
    pthread_t thread;
    if (argc == 2 && fork()) return wait(0) < 0;
    return argc == 3 ? pthread_create(&thread, 0, work, 0) || pthread_join(thread, 0) : work(0) != 0;
}
END
    cc -g -pthread plain.c -o job
    for command in ./job "./job child" "./job worker thread"; do
        # shellcheck disable=SC2086 # words
        record --sample -- $command
        holds tally.json '[.lines[] | select(.samples > 10 and .cpu_s > 0.2).source] | sort == ["plain.c:10", "plain.c:8"]'
        holds <(pmon tally job.run --to "$(jq '.wall_s / 2' tally.json)" --json) '.lines[0].source == "plain.c:8"'
        holds <(pmon tally job.run --from "$(jq '.wall_s / 2' tally.json)" --json) '.lines[0].source == "plain.c:10"'
        holds <(pmon tally job.run --from "$(jq '.wall_s * 0.45' tally.json)" --to "$(jq '.wall_s * 0.55' tally.json)" --json) '.lines == []'
    done
    printf '%s\n' 'import time' 'while time.thread_time() < 0.5: pass' >plain.py
    record --sample -- /usr/bin/python3 plain.py
    holds tally.json '.lines[0] | .source == "plain.py:2" and .cpu_s > 0.3'
    printf '%s\n' 'import multiprocessing, time' 'def work(_):' '    while time.thread_time() < 0.5: pass' \
        'work(0)' 'with multiprocessing.get_context("fork").Pool(1) as pool: pool.map(work, [0])' >pool.py
    record --sample -- /usr/bin/python3 pool.py
    holds tally.json '.lines[0] | .source == "pool.py:3" and .cpu_s > 0.7'
    record --sample --summary -- ./job
    holds tally.json '.lines == [] and any(.notes[]; test("No lines were sampled"))'
}

# A kernel's tick is 10 ms at most.
@test "a task that runs between the ticks has that time as unknown, and not on the line of its next sample" {
    cc -g "${JOB[@]}" "$PMON_BUILD/lib/libpmon.a"
    local cpu hog
    cpu=$(taskset -cp $$ | grep -oE '[0-9]+$')
    taskset -c "$cpu" timeout 60 sh -c 'while :; do :; done' 3>&- &
    hog=$!
    record --sample -- taskset -c "$cpu" ./job dodge
    kill $hog
    holds tally.json 'all(.lines[] | select(.samples > 0); .cpu_s <= .samples * 0.01 + 0.02)'
    holds tally.json "([.lines[].cpu_s] | add) > 0.6 * $(cat output)"
    holds tally.json 'any(.lines[]; .source == "(not sampled)") == any(.notes[]; test("computing are unknown"))'
    loadview job.run --view source -o source.svg 2>/dev/null
    [[ $(svg_text source.svg | grep -c "computing are unknown") == $(grep -c "computing are unknown" tally.json) ]]
    loadview job.run --view source --from 10ms -o part.svg 2>/dev/null
    [[ $(svg_text part.svg) != *"computing are unknown"* ]]
    [[ $(svg_text part.svg | grep -c "of the whole run's computing") == $(grep -c "computing are unknown" tally.json) ]]
}

# On a busy machine, ranks that yield run between the ticks and get no samples.
# bats test_tags=alone
@test "samples that fall among PVM's and MPI's calls leave the streams whole" {
    lab_up <<<$'switch s\nhost n1 on s'
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    for command in "multigrid 4 30" "mpirun.openmpi -n 2 --oversubscribe --mca mpi_yield_when_idle 1 stencil.openmpi 64 20000"; do
        read -ra words <<<"$command"
        rm -rf job.run
        on n1 pmon run -o job.run --sample --counters --memory -- "${words[@]}" &>/dev/null </dev/null
        holds <(pmon tally job.run --json) '.complete and .messages.unmatched == 0 and any(.lines[]; .samples > 0) and all(.data[]; .name | startswith("stream.") | not)'
    done
}
