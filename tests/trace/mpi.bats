#!/usr/bin/env bats
# bats file_tags=sturdy

load ../helpers
load mpi

setup_file() {
    lab_up --no-pvm <<<$'switch s\nhost n1 n2 n4 on s\nhost n3 on s clock=3h'
    write_rsh
    write_mpich_fix
    for mpi in openmpi mpich; do
        "mpicc.$mpi" -g -O1 -w -pthread -I"$SOURCE/trace/api" "$SOURCE/tests/support/mpi_job.c" \
            "${LINKED[@]}" -o "$BATS_FILE_TMPDIR/job.$mpi"
    done
}

teardown_file() {
    lab_down
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    JOB=$BATS_FILE_TMPDIR/job
}

@test "seeded random messages of every kind are counted and matched as they were made" {
    for mpi in openmpi mpich; do
        for seed in 1 2; do
            traced $mpi n1,n2,n3,n4 "$JOB.$mpi" random $seed
            is_sound
            has_the_known_counts
            holds tally.json '[.tasks[] | [.rank, .host]] == [[0, "n1"], [1, "n2"], [2, "n3"], [3, "n4"]] and all(.tasks[]; .load_tags > 0)'
        done
    done
}

@test "null, cancelled, freed, re-used and failed requests, and receives completed out of order" {
    for mpi in openmpi mpich; do
        traced $mpi n1,n2 "$JOB.$mpi" awkward
        is_sound
        # A message that is paired with the wrong receive would have two sizes.
        holds tally.json '.messages == {matched: 6, unmatched: 0, backwards: 0} and .tasks[1].received.bytes == 72'
    done
}

@test "a call that is repeated is recorded anew when its type, communicator or message has changed" {
    for mpi in openmpi mpich; do
        traced $mpi n1,n2 "$JOB.$mpi" habits
        is_sound
        holds tally.json '.tasks[1].received == {messages: 120, bytes: 1200}'
        holds <(pmon tally job.run --tag 1 --json) '.messages.matched == 40'
    done
}

@test "the wait for a send that does not block is traced to its late receiver" {
    for mpi in openmpi mpich; do
        rm -f sent
        traced $mpi n1,n2 "$JOB.$mpi" late-receiver
        holds tally.json '[.waits[] | select(.call == "MPI_Wait") | [.kind, .origins[0].task, .origins[0].call]] == [["late-receiver", 1, "MPI_Recv"]]'
    done
}

@test "collectives in place and not blocking, one-sided calls and files" {
    for mpi in openmpi mpich; do
        traced $mpi n1,n2,n3 "$JOB.$mpi" collectives
        holds tally.json '(.complete | not) and '"$JOB_NOTES"' == ["pmon times these calls, but does not know whom they waited for: MPI_Win_fence, MPI_Put."]'
        holds tally.json ".messages.matched == 0 and $(count_of MPI_Win_fence) == 6 and $(count_of MPI_Allreduce) == 3"
        holds tally.json "[$(for call in Allreduce Allgather Gather Scatter Alltoallv Ibcast Put File_write_at_all; do count_of MPI_$call bytes; done | paste -sd,)]
            == [36, 24, 12, 12, 72, 60, 48, 120]"
        [[ $(stat -c %s out.bin) == 120 ]]
    done
}

@test "threads are tasks, and one may finish another's requests" {
    for mpi in openmpi mpich; do
        traced $mpi n1,n2 "$JOB.$mpi" threads
        is_sound
        holds tally.json '.messages.matched == 1600 and (.tasks | length) == 18 and ([.tasks[] | select(.received.messages == 1)] | length) == 8'
    done
}

# bats test_tags=alone
@test "a million polls are counted, and folded" {
    for mpi in openmpi mpich; do
        traced $mpi n1,n2 "$JOB.$mpi" polling
        is_sound
        holds tally.json "$(count_of MPI_Test) == 500000 and $(count_of MPI_Iprobe) == 500000"
        (($(cat job.run/streams/*.events | wc -c) < 100000))
    done
}

@test "Fortran is traced once through each binding, with its own source lines" {
    local line
    line=$(grep -n 'first send' "$SOURCE/tests/support/mpi_job.F90" | cut -d: -f1)
    for mpi in openmpi mpich; do
        for binding in 77 90 2008; do
            "mpifort.$mpi" -g -w -DBINDING=$binding "$SOURCE/tests/support/mpi_job.F90" "${LINKED[@]}" -o job
            traced $mpi n1,n2 ./job
            is_sound
            [[ $(cat output) == 2 ]]
            holds tally.json '[.calls[] | [.name, .count]] | sort == [["MPI_Allreduce", 2], ["MPI_Finalize", 2], ["MPI_Init", 2],
                ["MPI_Irecv", 1], ["MPI_Recv", 1], ["MPI_Send", 2], ["MPI_Wait", 1], ["exchange", 2]]'
            holds tally.json ".tasks[1].received.bytes == 20 and .counters[0].last_value == 2 and any(.sites[]; .source == \"mpi_job.F90:$line\")"
            holds tally.json 'all(.sites[]; .source | startswith("mpi_job.F90:"))'
        done
    done
}

@test "Python loads MPI late, and is traced" {
    traced openmpi n1,n2 /usr/bin/python3 -c '
from mpi4py import MPI
world = MPI.COMM_WORLD
print(world.sendrecv({"from": world.rank}, 1 - world.rank)["from"] + world.allreduce(1)) if world.rank else (world.sendrecv({"from": 0}, 1), world.allreduce(1))'
    is_sound
    [[ $(cat output) == 2 ]]
    holds tally.json '.messages.matched >= 2 and (.tasks | length) == 2'
}

@test "regions nest, marks and counters are kept, and a pause loses no later match" {
    traced openmpi n1,n2 "$JOB.openmpi" notes
    holds tally.json '.complete and .messages.unmatched == 0 and .messages.backwards == 0 and (.notes[0] | contains("paused on 2 tasks"))'
    holds tally.json "$(count_of inner) == 6 and $(count_of 'outer <b>') == 2 and $(count_of hidden) == null and $(count_of MPI_Send) == 10"
    holds tally.json '.messages.matched == 10 and .missized_messages == 0 and [.marks[].name] == ["pause", "resume", "halfway"] and .counters[0].last_value == 0.25'
    holds tally.json '.calls[] | select(.name == "inner") | .inclusive_s > .exclusive_s'
    launcher openmpi n1,n2
    on n1 "${LAUNCH[@]}" "$JOB.openmpi" notes </dev/null
}

@test "after SIGKILL, SIGSEGV or MPI_Abort the run has every event, and says who died where" {
    local line
    line=$(grep -n 'for ever' "$SOURCE/tests/support/mpi_job.c" | cut -d: -f1)
    for case in openmpi:9 mpich:11 openmpi:0 mpich:0; do
        rm -f waiting
        run ! traced "${case%:*}" n1,n2 "$JOB.${case%:*}" death "${case#*:}"
        holds tally.json '(.complete | not) and .messages.matched == 200'
        holds tally.json ".notes[0] | test(\"rank 1 of .* on n2.* last seen $([[ $case == *:0 ]] && echo 'in MPI_Abort' || echo 'between calls')\")"
        holds tally.json ".notes[1] | endswith(\"in MPI_Recv at mpi_job.c:$line, waiting for rank 1.\")"
    done
}

start_hanging_job() {
    launcher openmpi n1,n2
    pmon lab exec n1 pmon run -o job.run -- "${LAUNCH[@]}" "$JOB.openmpi" death -1 </dev/null >/dev/null 2>&1 3>&- &
    eventually test -e waiting
}

end_hanging_job() {
    on n1 pkill -KILL 'mpirun|^job\.' || true
    on n2 pkill -KILL 'orted|^job\.' || true
}

@test "if pmon run is killed, its guardian gathers the run when the job ends" {
    start_hanging_job
    run -1 on n1 pmon gather job.run
    contains "$output" "still being recorded"
    on n1 pkill -KILL -f '^pmon run' -o
    end_hanging_job
    eventually holds job.run/manifest.json .finished
    holds <(pmon tally job.run --json) '(.complete | not) and .messages.matched == 200 and (.notes[0] | test("was killed"))'
}

@test "if a time limit kills everything, the first command that opens the run gathers it" {
    start_hanging_job
    on n1 pkill -KILL -f '^pmon run'
    end_hanging_job
    run -1 loadview job.run -o job.png
    contains "$output" "pmon gather job.run"
    holds <(on n1 pmon tally job.run --json) '(.complete | not) and .messages.matched == 200'
}

@test "a host that is lost leaves a partial run, which gathering again completes" {
    launcher openmpi n1,n2
    # shellcheck disable=SC2016
    on n1 pmon run -o job.run -- sh -c '"$@" && pmon lab exec n2 pkill -STOP pmond' sh "${LAUNCH[@]}" "$JOB.openmpi" ping-pong 10 </dev/null
    signal_pmond CONT n2
    holds <(pmon tally job.run --json) '(.complete | not) and (.notes | join(" ") | test("n2 .*lost.*1 MPI rank left no trace"))'
    for _ in 1 2; do
        on n1 pmon gather job.run
        pmon tally job.run --json >tally.json
        is_sound
        holds tally.json '.messages.matched == 2020'
    done
}

@test "with no pmond and no shared directory ssh fetches the streams, and messages align the clocks" {
    mkdir private
    own_var_tmp n3
    on n3 mount -t tmpfs none "$PWD/private"
    launcher mpich n1,n3
    PMON_RUN_DIR=/nowhere PMON_RSH=$BATS_FILE_TMPDIR/rsh on n1 env PMON_RUN_DIR=/nowhere \
        pmon run -o private/job.run --hosts n3 -- "${LAUNCH[@]}" "$JOB.mpich" ping-pong 10 </dev/null
    [[ -z $(on n3 find /var/tmp -xdev -type f) ]]
    on n3 umount --lazy "$PWD/private" /var/tmp
    holds <(pmon tally private/job.run --json) '.complete and .messages.matched == 2020 and .messages.backwards == 0 and .clock.error_s != null and .wall_s < 600'
}

@test "past --max-size, calls are counted" {
    launcher openmpi n1,n2
    on n1 pmon run -o job.run --max-size 10K -- "${LAUNCH[@]}" "$JOB.openmpi" ping-pong 10 </dev/null >output
    [[ -s output ]]
    holds <(pmon tally job.run --json) '(.complete | not) and .messages.matched > 100 and .messages.matched < 1000 and (.notes[0] | test("max-size")) and .tasks[0].sent.messages == 1010'
}

@test "two jobs in one run are matched apart, a user's own -x stands, and a moved run keeps its lines" {
    for mpi in openmpi mpich; do
        launcher $mpi n1,n2
        [[ $mpi == mpich ]] || LAUNCH+=(-x OWN=1)
        cp "$JOB.$mpi" job
        # shellcheck disable=SC2016
        on n1 pmon run -o $mpi.run -- sh -c '"$@" ./job awkward && "$@" ./job ping-pong 10' sh "${LAUNCH[@]}" </dev/null
        rm job
        mv $mpi.run "moved $mpi"
        pmon tally "moved $mpi" --json >tally.json
        is_sound
        holds tally.json '.messages.matched == 2026 and [.tasks[].rank] == [0, 1, 0, 1] and ([.sites[].source | sub(":[0-9]+$"; "")] | unique) == ["mpi_job.c"]'
    done
}

@test "ranks on other hosts look for pmond where the user has put it" {
    launcher openmpi n1,n2
    # shellcheck disable=SC2016
    on n1 env PMON_RUN_DIR=/run/pmon/. pmon run -- "${LAUNCH[@]}" sh -c 'echo $PMON_RUN_DIR' </dev/null >output
    [[ $(xargs <output) == "/run/pmon/. /run/pmon/." ]]
}

@test "after the launcher, pmon run gathers from hosts that share no directory" {
    own_var_tmp n2
    for mpi in openmpi mpich; do
        launcher $mpi n2,n4
        on n1 "${LAUNCH[@]}" pmon run -o "/var/tmp/$mpi.run" -- "$JOB.$mpi" ping-pong 10 </dev/null
        on n2 pmon tally "/var/tmp/$mpi.run" --json >tally.json
        is_sound
        holds tally.json '[.tasks[].host] == ["n2", "n4"] and .messages.matched == 2020 and all(.tasks[]; .load_tags > 0)'
    done
}

@test "a process does not grow with the length of its run" {
    traced openmpi n1 "$JOB.openmpi" growth 300000
    is_sound
    (($(cat output) < 2048))
}

@test "the stencil, NetPIPE and HPC Challenge give their usual results" {
    for mpi in openmpi mpich; do
        "mpicc.$mpi" -O1 -I"$SOURCE/trace/api" "$SOURCE/examples/stencil.c" "${LINKED[@]}" -lm -o stencil
        traced $mpi n1,n2,n3 ./stencil 90 40
        is_sound
        on n1 "${LAUNCH[@]}" ./stencil 90 40 </dev/null >plain
        [[ -s plain ]]
        diff plain output
    done
    loadview job.run -o job.png
    traced openmpi n1,n3 NPopenmpi -i -u 4096 -n 20 -p 0 2>said
    contains "$(cat said)" "Integrity check passed"
    run -1 grep -i "check failed" said output
    is_sound
    sed 's/^1000  *Ns/200 Ns/' /usr/share/doc/hpcc/examples/_hpccinf.txt >hpccinf.txt
    traced openmpi n1,n2,n3,n4 hpcc
    grep -q '^Success=1' hpccoutf.txt
    holds tally.json '.complete and .messages.backwards == 0 and .messages.unmatched == 0 and .missized_messages == 0 and .messages.matched > 10000'
}

@test "a static program gets an explanation" {
    echo 'int main(void) { return 7; }' | cc -static -x c - -o static
    run -7 on n1 pmon run -- ./static
    contains "$output" "./static is linked statically"
}
