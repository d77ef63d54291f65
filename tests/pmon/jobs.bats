#!/usr/bin/env bats
# Jobs that nobody traced, under Debian's own Slurm with cgroups, in the lab.
# shellcheck disable=SC2016

load ../helpers
load ../slurm
bats_require_minimum_version 1.5.0

setup_file() {
    ((EUID == 0)) || { skip_file "needs root" && return; }
    [[ -e /sys/fs/cgroup/memory/tasks ]] || { skip_file "the lab's Slurm needs cgroup v1" && return; }
    lab_up <<<$'switch s\nhost n1 on s cpus=0\nhost n2 on s cpus=1-\nhost n3 n4 on s'
    cd "$BATS_FILE_TMPDIR" || return
    on n1 netprobe map --learning --hosts 'n[1-4]' -o topology.json
    CGROUPS=yes start_slurm "$PEERS" 'n[1-3]'
    # It works for so many seconds of CPU time.
    printf '%s\n' '#include <stdlib.h>' '#include <time.h>' \
        'int main(int count, char **words) { while (clock() < atof(words[1]) * CLOCKS_PER_SEC) continue; }' | cc -x c - -o bin/solver
}

teardown_file() {
    [[ -n ${FILE_SKIPPED:-} ]] || lab_down
}

setup() {
    skip_with_file
    cd "$BATS_TEST_TMPDIR" || return
}

# ran SRUN-OPTION... COMMAND...: sets ID.
ran() {
    on n1 srun -Q "$@"
    ID=$(on n1 squeue -h -t all -o %A | sort -n | tail -n 1)
}

asked() {
    on n1 pmon job "$@" --json >job.json
}

@test "a hog is named and priced, in words, pictures, the list and the suspects" {
    pmon lab fault cpu n2 --name backup --for 6s 3>&- &
    ran -w n1,n2 --mem 600M solver 3
    wait $!
    asked "$ID"
    holds job.json '.format == "pmon-job" and .verdict == "cluster" and .hosts == ["n1", "n2"] and .program == "solver" and .user == "root"
        and .requested == {cpus: 2, memory_bytes: (1200 * 1024 * 1024)} and .used.cpu_s > 3.5 and .used.cpu_s < 6.5
        and (.findings[0] | .cause == "cpu-contention" and .process == "backup" and .host == "n2" and .lost_low_s < 3 and .lost_high_s > 2)'
    run -0 on n1 pmon job "$ID" -o job.pdf
    contains "$output" "asked for 1.17 GiB"
    contains "$(pdftotext -l 1 job.pdf -)" "“backup” (user root)"
    on n1 pmon job "$ID" -o job.html
    contains "$(on n1 pmon jobs)" "“backup” cost the job"
    holds <(on n1 loadmon suspects --json) '.suspects[0] | .process == "backup" and .host == "n2" and .jobs == 1'
}

@test "a quiet job is blamed on nobody, also while it runs" {
    ID=$(on n1 sbatch --parsable -w n2 -o said --wrap 'solver 4')
    is_seen() { asked "$ID" && holds job.json '.running and .wall_s > 2'; }
    eventually is_seen
    holds job.json '.findings == [] and .verdict == "healthy"'
    on n1 scancel "$ID"
}

@test "a brief job on an idle host is recorded" {
    ran -w n3 solver 2.5
    asked "$ID"
    holds job.json '.program == "solver" and .used.cpu_s > 1'
}

@test "a quota is named, and so are threads that are bound to one CPU" {
    pmon lab fault quota n2 40% --for 5s 3>&- &
    ran -w n2 solver 2
    wait $!
    asked "$ID"
    holds job.json '.findings[0] | .cause == "cpu-throttle" and .host == "n2"'
    ran -w n3 taskset -c 0 sh -c 'solver 2 & solver 2; wait'
    asked "$ID"
    holds job.json '.verdict == "job" and .findings[0].cause == "binding"'
}

@test "a job that pages at its memory limit is told so" {
    dd if=/dev/zero of=data bs=1M count=96 oflag=direct status=none
    ran -w n2 --mem 32M /usr/bin/python3 -c 'import mmap, random, time
file = open("data")
data, end = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), time.time() + 4
while time.time() < end: data[random.randrange(len(data))]'
    asked "$ID"
    holds job.json '.findings[0] | .cause == "paging" and .host == "n2"'
}

@test "a job that was killed at its memory limit is told to ask for more, under its array's id" {
    ID=$(on n1 sbatch --parsable -w n2 --mem 40M --array 4 -o said --wrap 'solver 6; tail /dev/zero')_4
    has_ended() { asked "$ID" && holds job.json '.running == false and .checked[1].status == "at-fault"'; }
    eventually has_ended
    run -0 on n1 pmon job "$ID"
    contains "$output" "Job $ID (solver)"
    contains "$output" "Try first: ask for more memory"
}

@test "a script of brief commands has its hog named" {
    pmon lab fault cpu n1 --name updatedb --workers 2 --for 8s 3>&- &
    printf '%s\n' '#!/bin/sh' 'for i in $(seq 60); do solver 0.04; done' >build
    chmod +x build
    ran -w n1 ./build
    wait $!
    asked "$ID"
    holds job.json '.program == "build" and (.findings[0] | .cause == "cpu-contention" and .process == "updatedb" and .lost_high_s > 3)'
}

@test "the batch script's own trap prints the summary" {
    printf '%s\n' '#!/bin/bash' "$(grep '^trap ' "$SOURCE/docs/jobs.md")" 'solver 2.5' >job.sh
    on n1 sbatch -Q -W -w n2 -o said job.sh
    contains "$(cat said)" "(solver) has run for"
}

@test "with no batch system, hosts and times find the program" {
    local from=$((EPOCHSECONDS - 1))
    on n4 solver 4
    asked --hosts 'n[3-4]' --from $from --program solver
    holds job.json '.id == null and .hosts == ["n4"] and .used.cpu_s > 2 and .checked[3].status == "unknown"'
    run -1 on n1 pmon job --hosts n4 --from $from --program other
    run -1 on n1 pmon job 999999
    contains "$output" "no record of a job 999999"
}

@test "a user sees only their own jobs" {
    local as_user=(on n1 setpriv --reuid 2001 --regid 2001 --clear-groups env PATH=/usr/bin)
    enter_public_directory
    holds <(on n1 pmon jobs --json) '.jobs | length > 0'
    holds <("${as_user[@]}" "$(command -v pmon)" jobs --json) '.jobs == []'
    holds <("${as_user[@]}" "$(command -v loadmon)" suspects --json) '.suspects == [] and (.all_users | not)'
    run -1 "${as_user[@]}" "$(command -v pmon)" job 1
    run -1 "${as_user[@]}" "$(command -v pmon)" jobs --all
    leave_public_directory
}

@test "it answers after Slurm has forgotten, after kill -9 of pmond, and with a host dead" {
    asked 1
    jq .findings job.json >before
    on n1 scontrol shutdown
    on n2 sh -c 'kill -KILL "$(cat "$PMON_LAB_HOST_DIR/pmond.pid")"'
    asked 1 2>said
    [[ $(grep -c 'did not answer in 5 s' said) == 1 ]]
    holds job.json '.hosts == ["n1"] and .unreachable == ["n2"] and .verdict == "unknown" and any(.checked[]; .why | test("n2"))'
    on n2 pmond --config "$PMON_LAB_DIR/hosts/n2/pmond.conf" 3>&-
    is_back() { asked 1 && diff before <(jq .findings job.json); }
    eventually is_back
}
