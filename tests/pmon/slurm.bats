#!/usr/bin/env bats
# Jobs under Debian's own Slurm, whose daemons run in the lab.
# shellcheck disable=SC2016
# bats file_tags=sturdy

load ../helpers
load ../slurm
load ../trace/mpi

setup_file() {
    ((EUID == 0)) || { skip_file "needs root" && return; }
    lab_up <<<$'switch s\nswitch a b on s rate=20Mbit\nhost n1 n2 on a rate=20Mbit\nhost n3 n4 on b rate=20Mbit'
    cd "$BATS_FILE_TMPDIR" || return
    on n1 netprobe map --learning --hosts 'n[1-4]' -o topology.json
    configview topology.json -o topology.conf
    start_slurm "$PEERS" 'n[1-4]' TopologyPlugin=topology/tree
    mpicc.openmpi -g -DWITH_MPI "$SOURCE/tests/support/stuck_job.c" -o bin/stuck_mpi
}

teardown_file() {
    [[ -n ${FILE_SKIPPED:-} ]] || lab_down
}

setup() {
    skip_with_file
    cd "$BATS_TEST_TMPDIR" || return
    export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,tcp OMPI_MCA_mpi_yield_when_idle=1
}

# submit SBATCH-OPTION... <SCRIPT: sets ID.
submit() {
    { echo '#!/bin/bash' && declare -p PATH LD_LIBRARY_PATH "${!OMPI_@}" && cat; } >job.sh
    ID=$(on n1 sbatch --parsable -o said "$@" job.sh)
}

is_in_state() {
    [[ $(on n1 squeue -h -t all -j "$ID" -o %T) == "$1" ]]
}

@test "slurmctld takes ConfigView's topology.conf" {
    run -0 on n1 scontrol show topology
    [[ $(awk '{ print $2, $4 }' <<<"$output" | sort | xargs) == 'Level=0 Nodes=n1,n2 Level=0 Nodes=n3,n4 Level=1 Nodes=n[1-4]' ]]
}

@test "one word in a batch script records the allocation's hosts and the job's id" {
    touch stop
    submit -N 4 <<<'pmon run -- srun -N 3 -n 3 stuck_mpi steady'
    eventually is_in_state COMPLETED || { cat said && return 1; }
    pmon tally "srun-$ID.run" --json >tally.json
    is_sound
    holds tally.json ".slurm_job_id == \"$ID\" and (.tasks | length) == 3 and .messages.matched == 3"
    holds "srun-$ID.run/manifest.json" '[.hosts[].id] == ["n1", "n2", "n3", "n4"]'
    contains "$(cat said)" "recorded srun-$ID.run"
}

@test "so it does when the job exports only some variables" {
    touch stop
    submit -N 3 --export=PATH,LD_LIBRARY_PATH,OMPI_MCA_pml,OMPI_MCA_btl <<<'pmon run -o job.run -- srun stuck_mpi steady'
    eventually is_in_state COMPLETED || { cat said && return 1; }
    holds <(pmon tally job.run --json) '.complete and (.tasks | length) == 3'
}

@test "pmon run may come after srun, and srun may export only some variables" {
    touch stop
    submit -N 3 <<<'srun pmon run -o after.run -- stuck_mpi steady &&
        pmon run -o few.run -- srun --export=PATH,LD_LIBRARY_PATH,OMPI_MCA_pml,OMPI_MCA_btl stuck_mpi steady &&
        pmon run -o own.run -- srun -n 1 -N 1 -Q echo --export=a >echoed'
    eventually is_in_state COMPLETED || { cat said && return 1; }
    [[ $(echo ./*.run) == "./after.run ./few.run ./own.run" && $(cat echoed) == --export=a ]]
    for run in after few; do
        holds <(pmon tally $run.run --json) '.complete and ([.tasks[].host] | unique | length) == 3 and .messages.matched == 3'
    done
}

is_stuck() {
    holds <(on n1 pmon watch job.run --once --json --patience 500ms) '.state == "deadlocked" and ([.tasks[].quiet_s] | min) > 2'
}

is_explained() {
    holds <(pmon tally job.run --json) '(.complete | not) and (.tasks | length) == 3 and .messages.backwards == 0'
    holds <(pmon explain job.run --json) '.hangs[0].cause == "deadlock"'
}

@test "a job that meets its time limit keeps its run, and is explained" {
    submit -N 3 --time 5 <<<'pmon run -o job.run -- srun stuck_mpi ring'
    eventually is_stuck || { cat said && return 1; }
    on n1 scontrol update JobId="$ID" EndTime=now+1
    eventually is_in_state TIMEOUT || eventually is_in_state TIMEOUT
    contains "$(cat said)" "DUE TO TIME LIMIT"
    eventually holds job.run/manifest.json .finished
    is_explained
}

# As a cgroup does, once the batch script has died.
@test "when pmon is killed with the job, the run is gathered from another host" {
    submit -w 'n[1-3]' <<<'pmon run -o job.run -- srun stuck_mpi ring'
    eventually is_stuck || { cat said && return 1; }
    local pid
    for pid in $(on n1 pgrep -x pmon-guardian) $(on n1 pgrep -f '^pmon run -o job.run'); do
        on n1 kill -KILL "$pid" || true
    done
    eventually slurm_is_idle 'n[1-4]'
    run -1 on n4 pmon explain job.run
    contains "$output" "pmon gather job.run"
    on n4 pmon gather job.run
    is_explained
}
