#!/usr/bin/env bats
# Inside one host: threads, launch lines, files, start-up and a script's steps.

load ../helpers
load ../slurm
bats_require_minimum_version 1.5.0

setup_file() {
    local source=$BATS_TEST_DIRNAME/../support/node_job.c
    cd "$BATS_FILE_TMPDIR" || return
    mpicc.openmpi -g -O1 -fopenmp -c "$source"
    mpicc.openmpi -fopenmp node_job.o -o job
    mpicc.openmpi node_job.o -o job-llvm -pthread -l:libomp.so.5
    cc -g -O1 -fopenmp -DWITHOUT_MPI "$source" -o alone
    cp /bin/sh backup
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export PATH=$BATS_FILE_TMPDIR:$PATH PMON_RUN_DIR=$PWD/none OMP_NUM_THREADS=2 OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    MPIRUN=(mpirun.openmpi --mca pml ob1)
    HOG=
}

teardown() {
    [[ -z $HOG ]] || kill "$HOG"
    [[ ! -e slurm.conf ]] || lab_down
}

need_two_cores() {
    [[ $(nproc) == 2 && $(lscpu -p=core | grep -v '^#' | sort -u | wc -l) == 2 ]] || skip "its figures are for a machine of two cores"
}

# explained [OPTION]... -- COMMAND...: leaves explain.json and tally.json. The parts of the time always sum to the whole.
explained() {
    rm -rf job.run
    pmon run -o job.run "$@" </dev/null >output 2>said
    pmon explain job.run --json >explain.json
    pmon tally job.run --json >tally.json
    holds explain.json '(.time | add) - .wall_s | fabs < 0.001'
}

# finds CAUSE CONDITION
finds() {
    holds explain.json "first(.findings[] | select(.cause == \"$1\")) // null | . != null and ($2)"
}

lacks() {
    holds explain.json "all(.findings[]; .cause != \"$1\")"
}

line_of() {
    grep -n "the $1 line" "$BATS_TEST_DIRNAME/../support/node_job.c" | cut -d: -f1
}

@test "a hog on a worker's core holds the rank up, on libgomp, on LLVM's runtime and with no MPI" {
    need_two_cores
    taskset -c 1 backup -c 'while :; do :; done' 3>&- &
    HOG=$!
    for command in "${MPIRUN[*]} -n 1 --bind-to none "job{,-llvm} alone; do
        # shellcheck disable=SC2086 # a list of words
        OMP_PROC_BIND=true explained -- $command openmp
        holds explain.json '.findings[0] | .cause == "cpu-contention" and .process == "backup" and .lost_s > 0.3'
        holds tally.json '(.tasks | length) == 1 and (.threads | length == 1 and (.[0] | .kind == "openmp" and .cpus == "1" and .run_delay_s > 0.3))'
    done
    loadview job.run --view timeline --rows thread -o rows.svg
    grep -q '>thread 1<' rows.svg
}

@test "threads that share one core are bound wrongly, and the advice mends that" {
    need_two_cores
    for how in pthreads openmp; do
        explained -- "${MPIRUN[@]}" -n 1 job $how
        finds binding '.lost_s > 0.4 and (.advice | test("mpirun --map-by slot:PE=2 --bind-to core"))'
        holds explain.json '.time.sleep_s < 0.1'
    done
    loadview job.run --view cores -o cores.svg
    grep -q '2 threads had only CPU 0' cores.svg
    OMP_PROC_BIND=true explained -- "${MPIRUN[@]}" -n 1 --map-by slot:PE=2 --bind-to core job openmp
    lacks binding
}

@test "so they are under srun" {
    need_two_cores
    need_root
    lab_up <<<$'switch s\nhost n1 on s'
    CPUS=2 start_slurm "$PEERS" n1 TaskPlugin=task/affinity SelectType=select/cons_tres SelectTypeParameters=CR_Core
    export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self
    on n1 pmon run -o bound.run -- srun -n 1 --cpu-bind=cores "$BATS_FILE_TMPDIR/job" openmp
    pmon explain bound.run --json >explain.json
    finds binding '.lost_s > 0.4 and (.advice | test("srun --cpus-per-task=2 --cpu-bind=cores"))'
    OMP_PROC_BIND=true on n1 pmon run -o mended.run -- srun -n 1 --cpus-per-task=2 --cpu-bind=cores "$BATS_FILE_TMPDIR/job" openmp
    pmon explain mended.run --json >explain.json
    lacks binding
}

@test "two ranks on one of two cores are bound wrongly" {
    need_two_cores
    OMP_NUM_THREADS=1 explained -- taskset -c 0 "${MPIRUN[@]}" -n 2 --bind-to none job openmp 15
    finds binding '(.evidence | test("2 ranks were bound to CPU 0")) and (.advice | test("--map-by core --bind-to core"))'
    lacks oversubscription
}

@test "more threads than CPUs are told how many to run" {
    need_two_cores
    OMP_WAIT_POLICY=active explained -- "${MPIRUN[@]}" -n 2 --bind-to none job serial
    finds oversubscription '.advice | test("OMP_NUM_THREADS=1")'
}

@test "a spinning thread is idle, and so is a CPU that was asked for; one that runs tasks is not" {
    need_two_cores
    export OMP_WAIT_POLICY=active OMP_PROC_BIND=true
    for program in job job-llvm; do
        explained -- "${MPIRUN[@]}" -n 1 --bind-to none $program serial
        finds idle-threads '.lost_s > 0.2'
        holds tally.json '.threads[0] | .spin_s > 5 * .busy_s'
    done
    explained -- "${MPIRUN[@]}" -n 1 --bind-to none job tasks
    lacks idle-threads
    OMP_NUM_THREADS=1 explained -- "${MPIRUN[@]}" -n 1 --map-by slot:PE=2 job openmp 15
    finds idle-threads '.advice | test("OMP_NUM_THREADS=2")'
}

# bats test_tags=serial
@test "file calls are named by their file, their line and their habit" {
    explained -- "${MPIRUN[@]}" -n 2 job tiny 20
    finds file-io ".file == \"out.*\" and (.evidence | test(\"write at node_job.c:$(line_of writing).*writes of 8 B\"))"
    holds tally.json '.files[0] | [.writes, .written_bytes, .metadata_calls, .tasks] == [1200000, 9600000, 80, 2] and .file_system != ""'
    explained -- "${MPIRUN[@]}" -n 2 job small 20
    finds file-io '.file == "part.*.*" and (.advice | test("fewer files"))'
    explained -- "${MPIRUN[@]}" -n 2 job mpiio 20
    finds file-io '.file == "shared"'
    holds tally.json '.files[0].written_bytes == 40 * 16 * 1024 * 1024'
    explained -- "${MPIRUN[@]}" -n 2 job sync 20
    finds file-io '.evidence | test("Only rank 0")'
}

# bats test_tags=sturdy
@test "stdio counts the bytes that reach the kernel, also where calls are only counted" {
    for option in --no-source --summary; do
        explained $option -- "${MPIRUN[@]}" -n 1 job stdio 3
        holds tally.json '.files[0] | .name == "out.0" and .written_bytes == 300000 and .writes < 100'
        [[ $(wc -c <out.0) == 100000 ]]
    done
}

# bats test_tags=serial
@test "where calls are only counted, a hog's time is taken from them too, and their extremes are unknown" {
    taskset -c 0 backup -c 'while :; do :; done' 3>&- &
    HOG=$!
    mpicc.openmpi -x c - -o waits <<'END'
#include <mpi.h>
#include <time.h>
int main(void) {
    int rank, goes_on = 1;
    MPI_Init(0, 0);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int round = 0; round < 400; round++) {
        for (clock_t until = clock() + (rank == round % 2) * 1000; clock() < until;) continue;
        MPI_Allreduce(MPI_IN_PLACE, &goes_on, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
END
    explained --summary -- "${MPIRUN[@]}" -n 2 --bind-to core ./waits
    holds explain.json '.time.compute_s > 0.1'
    holds tally.json '.calls[] | select(.name == "MPI_Allreduce") | .max_s == null and .mean_s > 0'
}

# bats test_tags=serial
@test "where calls are only counted, a wait for its own syncs is neither sleep nor the cluster's fault" {
    explained --summary -- "${MPIRUN[@]}" -n 1 job sync
    holds explain.json 'all(.findings[]; .cause != "io-wait")'
    holds tally.json '.tasks[0] | .busy_s > .sleep_s and .file_s > 10 * .sleep_s'
}

@test "nor is a sleep before a write a wait for the disk" {
    for option in --no-source --summary; do
        explained $option -- "${MPIRUN[@]}" -n 1 job nap 300
        holds explain.json 'all(.findings[]; .cause != "io-wait") and .time.sleep_s > 0.1'
    done
}

@test "a job that sleeps is not busy" {
    explained -- "${MPIRUN[@]}" -n 1 job sleep
    holds explain.json '.time.sleep_s > 2.9 and .time.compute_s < 0.1'
    holds tally.json '.tasks[0].sleep_s > 2.9 and .tasks[0].busy_s < 0.5 and .efficiency.parallel < 0.2'
    explained --summary -- "${MPIRUN[@]}" -n 1 job sleep 10
    holds tally.json '.tasks[0].sleep_s > 0.6 and (.calls | INDEX(.name)).MPI_Barrier.run_delay_s == null'
    holds explain.json "(.time.startup_s - $(jq '[.calls[] | select(.name | startswith("MPI_Init")).exclusive_s] | add' tally.json) | fabs) < 0.001"
}

@test "a script is running between its steps" {
    pmon run -o job.run -- sh -c "${MPIRUN[*]} -n 1 job serial 1; touch between; until [ -e stop ]; do sleep 0.1; done" </dev/null &>said 3>&- &
    local script=$!
    eventually test -e between
    pmon watch job.run --once --json >look.json
    touch stop
    wait $script
    holds look.json '.state == "running" and .tasks[0].state == "finished"'
}

# bats test_tags=serial
@test "a script's steps are each judged by themselves" {
    printf '%s\n' "${MPIRUN[*]} -n 1 job openmp 10" "alone openmp 10" "${MPIRUN[*]} -n 2 job openmp 20" >steps.sh
    OMP_NUM_THREADS=1 explained -- bash steps.sh
    holds explain.json '[.steps[] | [.command, .tasks]] == [["job", 1], ["alone", 1], ["job", 2]]'
    lacks imbalance
    holds tally.json '(.tasks | length) == 3 and [.threads[].name] == ["alone"] and .efficiency.load_balance > 0.8'
    holds <(pmon predict job.run --hosts a,b --json) '.placement | unique == ["a", "b"] and map(select(. == "b")) == ["b"]'
    run -1 pmon predict job.run --suggest
    contains "$output" "has 3 steps"
}

@test "a script's pause between its steps is told from its start-up" {
    explained -- sh -c "${MPIRUN[*]} -n 1 job serial 1; sleep 2; ${MPIRUN[*]} -n 1 job serial 1; sleep 2"
    holds explain.json '.between_steps_s >= 2 and (.between_steps_s - .steps[1].from_s + .steps[0].to_s | fabs) < 0.001
        and .time.startup_s > .between_steps_s and (.time | length) == 6'
    contains "$(pmon explain job.run)" "between steps"
    holds explain.json 'any(.notes[]; test("^The command took .* after its last were not traced"))'
    holds tally.json '(.critical_path[0] | .doing == "not yet begun" and .time_s >= 2)
        and (.efficiency.parallel - ([.tasks[].busy_s] | add) / ([.tasks[] | .end_s - .start_s] | add) | fabs) < 0.001
        and ([.critical_stretches[] | select(.task == 1).from_s] | min) == .tasks[1].start_s'
}

@test "Python's imports are start-up, before MPI's or after, and its lines are the script's" {
    printf '%s\n' 'import time' 'end = time.thread_time() + 0.3' 'while time.thread_time() < end: pass' | tee slow{1,2,3,4}.py >/dev/null
    printf '%s\n' 'import slow1' 'from mpi4py import MPI' 'import slow2, slow3, slow4, colorsys' 'MPI.COMM_WORLD.Barrier()' \
        'for i in range(10 ** 7): pass' 'MPI.COMM_WORLD.Barrier()' >solve.py
    explained --sample -- "${MPIRUN[@]}" -n 1 /usr/bin/python3 solve.py
    finds startup '.lost_s > 0.55 and (.advice | test("importtime"))'
    holds tally.json '.tasks[0].name == "solve.py" and ([.sites[] | select(.call == "MPI_Barrier").source] | sort) == ["solve.py:4", "solve.py:6"]
        and any(.lines[]; .source == "solve.py:5")'
}

@test "programs with no MPI that end at different times have no communication" {
    explained -- sh -c 'export OMP_NUM_THREADS=1; alone openmp 5 & alone openmp 20; wait'
    holds explain.json '.time.communication_s == 0 and .time.compute_s > 0.3'
    holds tally.json '.tasks | length == 2'
}

# It works for 1 s, and ends as its first word says. With a second word, it opens a file after 0.2 s.
build_ender() {
    cc -x c - -o ender <<'END'
#include <signal.h>
#include <stdio.h>
#include <time.h>
int main(int count, char **words) {
    while (clock() < CLOCKS_PER_SEC / 5);
    if (count > 2) fclose(fopen(words[2], "w"));
    while (clock() < CLOCKS_PER_SEC);
    if (*words[1] == 'k') raise(SIGKILL);
}
END
}

@test "a program that is killed is in the run once, and clears nothing" {
    build_ender
    explained -- sh -c './ender return; ./ender kill; ./ender kill file; true'
    holds tally.json '[.tasks[].name] == [range(3) | "ender"] and all(.tasks[]; .busy_s > 0.5)'
    holds explain.json '.complete == false and all(.checked[]; .status != "clear") and any(.notes[]; test("2 tasks .* killed"))'
    pmon gather job.run
    pmon tally job.run --json | cmp - tally.json
}

@test "one that ends by _exit or exec is recorded whole, and so is one whose exec fails" {
    cat >execs.c <<'END'
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
static void work(void) { for (clock_t end = clock() + CLOCKS_PER_SEC / 4; clock() < end;); }
int main(int count, char **words) {
    work();
    if (count == 1) execl(words[0], words[0], "a b", NULL);
    if (count == 2) execle(words[0], words[0], words[1], "c", NULL, __environ);
    if (count == 3 && execlp("no such program", "x", NULL) < 0) perror(words[1]);
    work();
    if (!vfork()) _exit(0);
    _exit(7);
}
END
    cc execs.c -o execs
    run -7 pmon run -o job.run -- ./execs
    contains "$output" "a b: No such file or directory"
    holds <(pmon tally job.run --json) '.complete and (.tasks | length) == 4 and all(.tasks[]; .busy_s > 0.2)'
    holds <(pmon explain job.run --json) '(.steps | length) == 4 and .time.startup_s < .time.compute_s / 4'
}

@test "a program whose libraries are slow to load is one task, and was not killed" {
    printf '%s\n' '#include <time.h>' '__attribute__((constructor)) static void load(void) { while (clock() < CLOCKS_PER_SEC / 2); }' |
        cc -shared -fPIC -x c - -o libslow.so
    printf '%s\n' '#include <mpi.h>' 'int main(void) { return MPI_Init(0, 0) + MPI_Finalize(); }' |
        mpicc.mpich -x c - -x none -Wl,--no-as-needed "$PWD/libslow.so" -o slow
    explained -- ./slow
    holds tally.json '.complete and (.tasks | length) == 1'
}

@test "work in processes too brief to be recorded is not cleared beside a hog" {
    taskset -c 0 backup -c 'while :; do :; done' 3>&- &
    HOG=$!
    printf '%s\n' 'import os, time' 'def work(s):' '    while time.process_time() < s: pass' 'work(0.2)' \
        'for _ in range(20):' '    os.wait() if os.fork() else (work(0.04), os._exit(0))' >brief.py
    explained -- taskset -c 0 /usr/bin/python3 brief.py
    holds explain.json '.complete == false and any(.notes[]; test("too brief"))'
}

@test "a hog beside such a program is priced up to its end" {
    build_ender
    taskset -c 0 backup -c 'while :; do :; done' 3>&- &
    HOG=$!
    for words in kill "kill file"; do
        explained -- sh -c "taskset -c 0 ./ender $words; true"
        holds explain.json 'any(.findings[]; .process == "backup" and .lost_s > 0.5)'
    done
}

@test "and so it is after an exec from a program that was recorded" {
    build_ender
    taskset -c 0 backup -c 'while :; do :; done' 3>&- &
    HOG=$!
    printf '%s\n' 'import os, time' 'while time.process_time() < 0.3: pass' 'os.execl("./ender", "ender", "kill")' >first.py
    explained -- sh -c 'taskset -c 0 /usr/bin/python3 first.py; true'
    holds tally.json '[.tasks[].name] == ["first.py", "ender"] and .tasks[1].start_s >= .tasks[0].end_s and .tasks[1].busy_s > 0.4'
    holds explain.json '.complete == false and all(.checked[]; .status != "clear") and ([.findings[] | select(.process == "backup").lost_s] | add) > 0.5'
    # Both programs lie on the critical path, so all that was taken from them is lost.
    holds explain.json '.findings[0] | .lost_s > 0.95 * .taken_s'
}

@test "the time off CPU of a killed program's worker thread is unknown" {
    printf '%s\n' '#include <pthread.h>' '#include <signal.h>' '#include <time.h>' \
        'static void *work(void *none) { while (clock() < CLOCKS_PER_SEC); raise(SIGKILL); }' \
        'int main(void) { pthread_t thread; pthread_create(&thread, 0, work, 0); pthread_join(thread, 0); }' |
        cc -pthread -x c - -o worker
    explained -- sh -c './worker; true'
    holds tally.json '[.tasks[] | [.name, .run_delay_s]] == [["worker", null]]'
}

write_pool() {
    printf '%s\n' 'import multiprocessing, time' 'both = multiprocessing.Barrier(2)' 'def work(_):' '    both.wait()' '    while time.process_time() < 0.6: pass' \
        'with multiprocessing.Pool(2) as pool: pool.map(work, range(2))' >pool.py
}

@test "workers on one CPU are told of their binding, even if they were killed" {
    write_pool
    explained -- taskset -c 0 /usr/bin/python3 pool.py
    holds explain.json '.findings[0].advice | contains("taskset")'
}

@test "the workers of Python's multiprocessing are tasks" {
    write_pool
    explained -- /usr/bin/python3 pool.py
    holds tally.json '[.tasks[] | select(.busy_s > 0.4)] | length == 2'
}

@test "ranks that lost the tracer do not pass for programs with no MPI" {
    build_ender
    run pmon run -o job.run -- "${MPIRUN[@]}" -n 1 env -u LD_PRELOAD ./ender return </dev/null
    contains "$output" "holds no task"
}

@test "work and sleep before the first traced call are neither paging nor a wait for a CPU" {
    printf '%s\n' '#include <time.h>' '#include <unistd.h>' 'int main(void) { while (clock() < CLOCKS_PER_SEC / 5); usleep(300000); }' | cc -x c - -o nap
    for option in --max-size=1G --summary; do
        explained $option -- ./nap
        holds tally.json '.tasks[0] | .major_faults == 0 and .sleep_s > 0.29 and .busy_s > 0.19'
        lacks paging
        holds explain.json '.time.lost_s < 0.2'
    done
}

@test "samples cover the workers, and are charged to the program's own frame" {
    explained --sample -- "${MPIRUN[@]}" -n 1 job pthreads
    holds tally.json '([.lines[] | select(.file // "" | test("node_job.c")).cpu_s] | add) > 0.8'
}

# bats test_tags=sturdy
@test "a stripped C++ program's sites are its functions, demangled" {
    cat >solver.cc <<'END_OF_SOURCE'
extern "C" int MPI_Init(int *, char ***), MPI_Finalize();
struct Solver { static int start(int); };
int Solver::start(int extra) { return MPI_Init(nullptr, nullptr) + extra; }
int main() { return Solver::start(0) + MPI_Finalize(); }
END_OF_SOURCE
    mpicxx.openmpi -s -rdynamic solver.cc -o solver
    explained -- "${MPIRUN[@]}" -n 1 ./solver
    holds tally.json 'any(.sites[]; .call == "MPI_Init" and .source == "Solver::start" and .function == "Solver::start(int)")'
}

@test "a long name is cut short in the table of lines, and whole in CSV" {
    local name
    name=spin_$(printf 'x%.0s' {1..200})
    echo "long clock(void); volatile long sum; void $name(void) { while (sum < 200000000) sum++; } int main(void) { while (clock() < 200000) sum = 0, $name(); }" | cc -w -x c - -o long
    explained --sample -- ./long
    contains "$(pmon tally job.run --by line --csv)" "$name"
    (($(pmon tally job.run --by line | wc -L) < 130))
}

@test "C++ threads with no MPI are the job's own, their sleeping leader is no rival, and its lines are the program's" {
    need_two_cores
    cat >threads.cc <<'END_OF_SOURCE'
#include <fstream>
#include <thread>
#include <vector>
int main(int, char **words) {
    std::vector<std::thread> threads(atoi(words[1]));
    for (auto &thread : threads) thread = std::thread([] { while (clock() < CLOCKS_PER_SEC * 1.2) continue; });
    for (auto &thread : threads) thread.join();
    std::ofstream log("log");
    for (int i = 0; i < 100; i++) log << i << std::endl;
}
END_OF_SOURCE
    c++ -g -O2 -pthread threads.cc -o threads
    explained -- ./threads 8
    holds explain.json 'all(.findings[]; .process != "pmon")'
    holds tally.json '(.threads | length == 8 and all(.thread > 0 and .cpus == "0-1")) and any(.sites[]; .call == "write" and .source == "threads.cc:9")'
    taskset -c 1 backup -c 'while :; do :; done' 3>&- &
    HOG=$!
    explained -- ./threads 2
    finds cpu-contention '.process == "backup"'
    lacks oversubscription
}

# bats test_tags=sturdy
@test "the report's first page says what ran, where and when, and no page is empty" {
    explained -- "${MPIRUN[@]}" -n 1 job openmp 5
    loadview job.run -o report.pdf
    pdftotext -l 1 report.pdf first.txt
    for words in "mpirun.openmpi --mca" "$(date -u +%Y-)" "Open MPI v" "% computing" "at most" "Try first"; do grep -qF "$words" first.txt; done
    run ! grep -q 'to show' <(pdftotext report.pdf -)
}

@test "a hog is not cleared by waits that pmon cannot see" {
    need_two_cores
    cat >fence.c <<'END_OF_SOURCE'
#include <mpi.h>
#include <time.h>
int main(void) {
    MPI_Win window;
    void *base;
    MPI_Init(0, 0);
    MPI_Win_allocate(8, 8, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window);
    for (int i = 0; i < 30; i++, MPI_Win_fence(0, window))
        for (clock_t end = clock() + CLOCKS_PER_SEC / 50; clock() < end;) continue;
    MPI_Win_free(&window);
    return MPI_Finalize();
}
END_OF_SOURCE
    mpicc.openmpi fence.c -o fence
    taskset -c 1 backup -c 'while :; do :; done' 3>&- &
    HOG=$!
    explained -- "${MPIRUN[@]}" -n 2 --bind-to core ./fence
    holds explain.json '(.complete | not) and (.findings[0] | .process == "backup" and .tasks == [1] and .lost_s > 0.3)'
    lacks communication
}
