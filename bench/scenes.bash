# shellcheck shell=bash
# Traced jobs in a lab, with faults. RUNS names a directory in which runs are kept and found again.
# shellcheck source=bench/common.bash
source "$(dirname "${BASH_SOURCE[0]}")/common.bash"
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
runs=${RUNS:-$scratch/runs}
mkdir -p "$runs"

# With two cores, only two tasks can be bound by a CPU. In the other lab, work is sleep.
cat >cpus.lab <<END
switch s
host n1 on s rate=1G cpus=0 memory=96M
host n2 on s rate=1G cpus=1 memory=96M
END
cat >links.lab <<END
switch a
switch b on a rate=100M
host n1 n2 n5 n7 on a rate=100M
host n3 n4 n6 n8 on b rate=100M
END

use_lab() {
    [[ ${lab_in_use:-} != "$1" ]] || return 0
    pmon lab down 2>/dev/null
    lab_in_use=$1
    [[ ${daemons:-yes} == yes ]] || { pmon lab up --no-pmond --while $$ "$1.lab" 2>/dev/null; return; }
    pmon lab up --while $$ "$1.lab" 2>/dev/null
    pmon lab exec n1 netprobe map --hosts "$(awk '/^host/ { for (i = 2; $i != "on"; i++) printf "%s%s", n++ ? "," : "", $i }' "$1.lab")" \
        --learning -o map.json 2>/dev/null
}

# record LAB pvm|mpi HOSTS "JOB'S ARGUMENTS" ["FAULT"]...: sets $run, for this $round.
record() {
    local lab=$1 runtime=$2 hosts=$3 job fault words
    read -ra job <<<"$4 file=$scratch/pages"
    run=$runs/$(tr -cs 'a-zA-Z0-9=.\n' _ <<<"${round:?} $*").run
    [[ ! -e $run ]] || return 0
    use_lab "$lab"
    rm -rf "$run.new"
    for fault in "${@:5}"; do
        read -ra words <<<"$fault"
        [[ -n $fault ]] || continue
        pmon lab fault "${words[@]}" &
        started+=($!)
        [[ $fault == *--after* ]] || sleep 0.3
    done
    if [[ $runtime == pvm ]]; then
        job=(shaped_pvm "${job[@]}" hosts="$hosts")
    else
        job=(mpirun.openmpi --mca plm_rsh_agent "$PMON_LAB_DIR/rsh" --mca pml ob1 --mca btl "self,tcp"
            --mca mpi_yield_when_idle 1 --bind-to none --host "$hosts" shaped_mpi "${job[@]}")
    fi
    pmon lab exec n1 timeout 60 pmon run -o "$run.new" -- "${job[@]}" </dev/null >said 2>&1 || { cat said >&2 && return 1; }
    mv "$run.new" "$run"
    ((${#started[@]} == 0)) || kill "${started[@]}" 2>/dev/null || true
    wait
    started=()
}

wall_s() {
    pmon tally "$1" --json | jq .wall_s
}

# link_between RUN A B: the id that the run's map gives a link of the lab. It has its own names for switches.
link_between() {
    jq -r --arg a "$2" --arg b "$3" '.links as $links | [.nodes[] | select(.kind == "host").id] as $hosts
        | first($links[] | select(if $a | IN($hosts[]) then .a == $a or .b == $a else any(.a, .b; IN($hosts[])) | not end)).id' "$1/topology.json"
}

# The jobs that the scenes share, as arguments of record.
declare -A cpu_jobs=([solver]="n1,n2|solver rounds=100 ms=15" [pipeline]="n1,n2|pipeline rounds=100 ms=15"
    [farm]="n1,n1,n2|farm rounds=100 ms=15")
declare -A link_jobs=([solver]="n1,n2,n3,n4|solver how=sleep rounds=60 ms=20 bytes=40000"
    [pipeline]="n1,n2,n3,n4|pipeline how=sleep rounds=100 ms=12 bytes=100000"
    [farm]="n1,n2,n3,n4|farm how=sleep rounds=60 ms=20 bytes=20000")
export cpu_jobs link_jobs
