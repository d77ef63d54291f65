#!/usr/bin/env bats
# bats file_tags=serial
# What a run, a page and the daemon tell of others.

load ../pmond/daemons

setup_file() {
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_btl=self,vader OMPI_MCA_pml=ob1 OMPI_MCA_oob_tcp_if_include=lo
}

@test "a copy of a source is no more readable than the source, and a page has only excerpts" {
    enter_public_directory
    umask 022
    mkdir src
    { echo '/* the secret */' && printf '\n%.0s' {1..20} && echo '#include <mpi.h>' &&
        echo 'int main(void) { MPI_Init(0, 0); return MPI_Finalize(); }'; } >src/job.c
    mpicc.openmpi -g "$PWD/src/job.c" -o job
    local modes
    for modes in "755 644 644" "700 644 600" "755 600 600" "755 640 600"; do
        chmod "${modes:0:3}" src && chmod "${modes:4:3}" src/job.c && rm -rf job.run
        PMON_RUN_DIR=$PWD/none pmon run -o job.run -- mpirun.openmpi -n 1 ./job
        grep -q "the secret" job.run/sources.json
        [[ $(stat -c %a job.run/sources.json) == "${modes:8:3}" ]]
    done
    loadview job.run -o job.html
    page_data job.html >data
    grep -q "MPI_Init(0, 0)" data
    run -1 grep "the secret" data
    loadview job.run --view source -o with.svg
    grep -q "MPI_Init(0, 0)" with.svg
    loadview job.run --no-source --view source -o none.svg
    for output in none.pdf none.html; do loadview job.run --no-source -o $output; done
    run -1 grep "MPI_Init(0, 0)" none.svg <(pdftotext none.pdf -) <(page_data none.html)
}

# Users 2001 and 2002 share a CPU of a host whose /proc has hidepid. start_host PROC-OPTIONS-FOR-PMOND [SETTING]...
start_host() {
    need_root
    enter_public_directory
    pmon keygen key
    mpicc.openmpi -O1 -w -DWITH_MPI -I"$SOURCE" -D_GNU_SOURCE "$SOURCE/tests/support/shaped_job.c" -o job -lm
    cp "$(command -v sha256sum)" secret-hog
    unshare --pid --fork --kill-child --mount sh -c 'mount -t proc -o hidepid=2,gid=2999 none /proc && touch up && exec sleep 200' 3>&- &
    STARTED+=($!)
    eventually test -e up
    INSIDE=(nsenter --target "$(pgrep -P $!)" --pid --mount --wd="$PWD" env "--chdir=$PWD" "PMON_RUN_DIR=$PWD/1/run")
    configure 1 "process_group = daemon" "${@:2}"
    # As under systemd, it has a /proc of its own.
    launch 1 "${INSIDE[@]}" unshare --mount sh -c "mount -t proc -o $1 none /proc && exec \"\$@\"" -
    "${INSIDE[@]}" setpriv --reuid 2002 --regid 2002 --clear-groups taskset -c 0 ./secret-hog /dev/zero 3>&- &
}

# as UID GROUP COMMAND...
as() {
    "${INSIDE[@]}" setpriv --reuid "$1" --regid "$2" --clear-groups env HOME=/tmp "${@:3}"
}

explain_as() {
    rm -rf job.run
    as "$1" "$2" pmon run -o job.run -- mpirun.openmpi --bind-to none -n 1 taskset -c 0 ./job solver rounds=50 ms=15
    pmon explain job.run --json >explain.json
    holds explain.json '.findings[0] | .cause == "cpu-contention" and .lost_s > 0.4'
}

is_listed() {
    as "$1" "$2" loadmon who | grep "$3"
}

@test "under hidepid a neighbour is priced, but named only to root and the configured group" {
    start_host hidepid=0
    explain_as 2001 2001
    holds explain.json ".findings[0] | .process == null and .user == null and .pids == [] and (.evidence | contains(\"another user's process took\"))"
    holds job.run/manifest.json '.users | keys - ["0"] == ["2001"]'
    eventually is_listed 0 0 secret-hog
    is_listed 2001 1 secret-hog
    is_listed 2002 2002 secret-hog
    is_listed 2001 2001 "another user's process"
    as 2001 2001 loadmon who --json >seen
    as 2001 2001 loadmon top --once >>seen
    as 2001 2001 loadview job.run -o job.svg
    run -1 grep secret-hog seen job.svg
    run ! as 2001 2001 cat 1/state/busy.log
    explain_as 2001 1
    holds explain.json '.findings[0].process == "secret-hog"'
    holds <(as 2001 2001 pmon doctor --json) 'all(.checks[]; .check != "processes")'
}

@test "a blind pmond still prices the neighbour, and the doctor reports it" {
    start_host hidepid=2,gid=2999
    explain_as 2001 2001
    holds explain.json ".findings[0] | .process == null and (.evidence | contains(\"another user's process\"))"
    eventually is_listed 0 0 "hidden from pmond"
    holds <(as 2001 2001 pmon doctor --json) 'any(.checks[]; .check == "processes" and .status == "fault")'
}

@test "a run samples and keeps only the links that its job uses, and no outside address" {
    lab_up --no-pvm <<<$'switch a\nswitch b on a rate=100M\nhost n1 n2 n3 on a rate=100M\nhost n4 n5 on b rate=100M'
    on n1 netprobe map --hosts 'n[1-5]' --learning -o map.json
    since() { on "$1" pmond_client "{\"op\": \"traffic.read\", \"address\": \"10.1.0.${1#n}\"}" | jq '.clock_ns - .since_ns > 5e8'; }
    on n3 ip address add 10.1.0.99/16 dev eth0
    on n1 pmon run -o job.run --hosts n2 -- bash -c 'for i in {1..300}; do echo >/dev/udp/10.1.0.99/9; sleep 0.004; done'
    [[ $(since n2) == true && $(since n3) == false && $(since n4) == false ]]
    jq -s . job.run/link-load.jsonl >lines.json
    holds lines.json '[.[].links[] | .a, .b | select(startswith("n"))] | unique == ["n1", "n2"]'
    holds lines.json 'any(.[].links[].talkers[]; .from == "n1" and .to == "outside")'
    run -1 grep -F 10.1.0. job.run/link-load.jsonl
}
