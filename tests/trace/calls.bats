#!/usr/bin/env bats
# bats file_tags=sturdy
# MPI's less common calls, on this host and with no pmond. bench/libraries runs the same on other libraries.

load ../helpers
load calls

setup_file() {
    for mpi in openmpi mpich; do
        "mpicc.$mpi" -g -O1 -w -pthread "$SOURCE/tests/support/mpi_calls.c" -o "$BATS_FILE_TMPDIR/calls.$mpi"
    done
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 UCX_TLS=self,sm
    export OMPI_MCA_btl=self,tcp OMPI_MCA_btl_tcp_if_include=lo OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_pml=ob1
    export OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_mpi_yield_when_idle=1
}

use() {
    CALLS=$BATS_FILE_TMPDIR/calls.$1 RUN=("mpirun.$1")
}

@test "every collective, in every form and in place, follows one rule for its bytes" {
    for mpi in openmpi mpich; do
        use $mpi
        follows_the_rule_for_bytes
    done
}

# Debian's MPICH cannot spawn.
@test "messages and collectives reach spawned jobs" {
    use openmpi
    traces_spawned_jobs
}

@test "MPI_Isendrecv, partitions and persistent collectives have their messages and waits" {
    use mpich
    traces_the_requests_of_mpi_4
}

@test "an empty message needs no type" {
    use mpich
    traced_here 2 "$CALLS" typeless
    is_whole
    holds tally.json '.messages.matched == 2'
}

@test "a send that is cancelled is unmatched, and the run says why it is incomplete" {
    use openmpi
    traced_here 1 "$CALLS" withdraw
    holds tally.json '(.complete | not) and .messages.unmatched == 1 and any(.notes[]; test("withdrawn a send.*MPI_Cancel"))'
}

@test "a program may start with a session" {
    use mpich
    traces_a_session
}

@test "messages that a callback sends make the run incomplete" {
    for mpi in openmpi mpich; do
        use $mpi
        says_what_a_callback_hid
    done
}

@test "every function of the installed libraries is wrapped, or known to be local" {
    wraps_all_of "$(pkg-config --variable=libdir mpich)/libmpich.so"
    wraps_all_of "$(pkg-config --variable=libdir ompi-c)/libmpi.so"
}

@test "pmon run may come after the launcher" {
    for mpi in openmpi mpich; do
        use $mpi
        gives_one_run_after_the_launcher
    done
}

@test "after the launcher, the status of a first rank that fails is kept" {
    use mpich
    PMON_RUN_DIR=$PWD/none run ! timeout 60 "${RUN[@]}" -n 2 pmon run -o job.run -- "$CALLS" fail </dev/null
    ((status == 6 || status == 1)) # hydra says 1 if it sees a rank's socket close before the rank has ended
    pmon tally job.run --json | holds - '.tasks | length == 2'
    holds job.run/manifest.json '.finished and .exit_status == 6'
}

@test "a receive that MPI_Request_get_status finds complete has its wait" {
    use openmpi
    traced_here 2 "$CALLS" peek
    is_whole
    holds tally.json '.messages.matched == 2 and .tasks[0].received == {messages: 2, bytes: 8} and .waits[0].call == "MPI_Request_get_status"'
}

@test "a receive whose send pmon did not see makes the run incomplete" {
    use openmpi
    traced_here 2 "$CALLS" unseen
    holds tally.json '(.complete | not) and .messages.unmatched == 1 and any(.notes[]; test("1 message was received whose send"))'
}

@test "so do calls through the library's own handle, though none is left unmatched" {
    use openmpi
    traced_here 2 "$CALLS" handle
    holds tally.json '(.complete | not) and .messages.unmatched == 0 and any(.notes[]; test("own handle"))'
}

@test "dlsym still finds the function after its caller's" {
    echo 'int layer(void) { return 1; }' >inner.c
    printf '%s\n' '#define _GNU_SOURCE' '#include <dlfcn.h>' 'int layer(void) { return 10 + ((int (*)(void))dlsym(RTLD_NEXT, "layer"))(); }' >outer.c
    echo 'int layer(void); int main(void) { return layer(); }' >main.c
    for name in inner outer; do cc -shared -fPIC $name.c -o lib$name.so; done
    cc main.c -Wl,--no-as-needed ./libouter.so ./libinner.so
    run -11 pmon run -- ./a.out
}

@test "after hydra, a rank that fails gives the job its status, and the run is still gathered" {
    use mpich
    for _ in 1 2 3 4 5 6; do
        rm -rf job.run
        # shellcheck disable=SC2016 # the rank's shell
        PMON_RUN_DIR=$PWD/none run -3 mpirun.mpich -n 2 pmon run -o job.run -- sh -c '"$0" flood 5; exit $((3 * PMI_RANK))' "$CALLS" </dev/null
        pmon tally job.run --json | holds - '.messages.matched == 10'
    done
}

@test "a launcher's own LD_PRELOAD is kept, and so is the trace" {
    use openmpi
    traced_here 2 -x LD_PRELOAD=libm.so.6 sh -c "echo \$LD_PRELOAD && exec $CALLS flood 5"
    holds tally.json '.messages.matched == 10'
    [[ $(head -n 1 output) == libm.so.6:*libpmon-trace.so ]]
    use mpich
    RUN+=(-genv LD_PRELOAD libm.so.6)
    traced_here 2 "$CALLS" flood 5
    holds tally.json '.messages.matched == 10'
}

@test "with no trace, the reason is the true one" {
    export PMON_RUN_DIR=$PWD/none
    # Traced or not, MPICH's launcher may die of SIGPIPE if its input ends after so brief a job has.
    mkfifo endless
    run ! pmon run -- mpirun.mpich -n 1 ./missing <>endless
    contains "$output" "no PVM or MPI call before mpirun.mpich ended with status $status"
    [[ $output != *static* ]]
    echo 'int main(void) { return 0; }' | cc -static -x c - -o static
    run -0 pmon run -- mpirun.mpich -n 1 ./static <>endless
    contains "$output" "./static is linked statically"
    for seconds in 0 0.3; do
        run -0 pmon run -- /usr/bin/python3 -c "import ctypes, os, time
while time.process_time() < $seconds: os.stat('.')
mpi = ctypes.CDLL('libmpich.so.12'); mpi.MPI_Init(None, None); mpi.MPI_Finalize()"
        contains "$output" "python3 used MPI, but not through pmon"
        [[ $output != *statically* ]]
    done
}

@test "--memory harms neither AddressSanitizer nor a dlsym that fails" {
    use openmpi
    printf '%s\n' '#define _GNU_SOURCE' '#include <dlfcn.h>' \
        '__attribute__((constructor)) static void look(void) { dlsym(RTLD_DEFAULT, "no"); dlsym(RTLD_DEFAULT, "nor"); }' >look.c
    for flag in -fsanitize=address -O0; do
        mpicc.openmpi -w "$flag" look.c "$SOURCE/tests/support/mpi_calls.c" -o job
        ASAN_OPTIONS=detect_leaks=0 PMON_RUN_DIR=$PWD/none pmon run --memory -o "./$flag.run" -- mpirun.openmpi -n 2 ./job flood 5
        holds <(pmon tally "./$flag.run" --json) '.messages.matched == 10'
    done
}

@test "the first file calls leave the text of dlerror alone" {
    cc -x c - -o job <<'END'
#include <dlfcn.h>
#include <stdio.h>
int main(void) { dlopen("./absent.so", RTLD_NOW); fflush(stdout); const char *why = dlerror(); return !why || fputs(why, stdout) < 0; }
END
    pmon run -o job.run -- ./job >traced
    diff <(./job) traced
}

@test "a thread that recorded before another initialised MPI has its rank" {
    mpicc.mpich -pthread -I"$SOURCE/trace/api" -x c - -x none "$PMON_BUILD/lib/libpmon.a" -o job <<'END'
#include <mpi.h>
#include <pmon.h>
#include <pthread.h>
static int rank;
static void *init(void *none) { MPI_Init_thread(0, 0, MPI_THREAD_MULTIPLE, &rank); return none; }
int main(void) {
    pthread_t thread;
    pmon_mark("early");
    pthread_create(&thread, 0, init, 0);
    pthread_join(thread, 0);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Sendrecv_replace(&thread, 1, MPI_BYTE, 1 - rank, 0, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return MPI_Finalize();
}
END
    pmon run -o job.run -- mpirun.mpich -n 2 ./job
    holds <(pmon tally job.run --json) '.messages.matched == 2'
}

@test "blocks that are allocated during a pause take no room" {
    cc -I"$SOURCE/trace/api" -x c - -x none "$PMON_BUILD/lib/libpmon.a" -o job <<'END'
#include <pmon.h>
#include <stdlib.h>
int main(void) { pmon_pause(); for (int i = 0; i < 200000; i++) { void *volatile block = malloc(1 << 16); free(block); } pmon_resume(); }
END
    pmon run --memory --max-size 1M -o job.run -- ./job
    holds <(pmon tally job.run --json) '.complete'
}

@test "compare does not split the difference from a run that was mostly paused" {
    cc -I"$SOURCE/trace/api" -x c - -x none "$PMON_BUILD/lib/libpmon.a" -o job <<'END'
#include <pmon.h>
#include <unistd.h>
int main(int count, char **words) { pmon_mark("begun"); if (count > 1) pmon_pause(); usleep(300000 * count); pmon_resume(); }
END
    pmon run -o plain.run -- ./job
    pmon run -o paused.run -- ./job pause
    contains "$(pmon compare plain.run paused.run | xargs)" "cannot be split further"
}
