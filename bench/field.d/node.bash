# shellcheck shell=bash
# bench/field node. One host with no pmond: threads, launch lines, and neighbours on the memory and the disk.
# shellcheck disable=SC2154 # from bench/field
declare -A halves=([development]="gromacs lammps petsc cp2k openfoam meep elk mpb espresso" [aside]="iqtree xtb abinit liggghts")
all_faults=(worker bound pinned threads idle memory disk)
read_options half=development seed=1 programs= "faults=${all_faults[*]}" each=2 -- "$@"
among half development aside
among programs "${halves[*]}"
among faults "${all_faults[@]}"
# shellcheck source=bench/field.d/programs.bash
source "$parts/programs.bash"
# shellcheck source=bench/scenes.bash
source "$parts/../scenes.bash"
IFS=", " read -ra chosen <<<"${option[programs]:-${halves[${option[half]}]}}"
cp /bin/sh backup

# Each launch has its ranks, its threads, and the rest of its command.
declare -A launches=(
    [single]="1 1 mpirun.openmpi --bind-to core"
    [hybrid]="1 2 env OMP_PROC_BIND=true mpirun.openmpi --map-by slot:PE=2 --bind-to core"
    [flat]="2 1 mpirun.openmpi --map-by core --bind-to core"
    [bound]="1 2 mpirun.openmpi"
    [pinned]="2 1 taskset -c 0 mpirun.openmpi --bind-to none"
    [threads]="2 2 mpirun.openmpi --bind-to none"
    [idle]="1 1 mpirun.openmpi --map-by slot:PE=2 --bind-to core")

# The quiet launch, which for a mistake is what explain advises; the faulty one; the cause; the neighbour.
declare -A faults=(
    [worker]="hybrid hybrid cpu-contention backup"
    [bound]="hybrid bound binding"
    [pinned]="flat pinned binding"
    [threads]="flat threads oversubscription"
    [idle]="hybrid idle idle-threads"
    [memory]="single single slow-cpu stress-ng-strea"
    [disk]="single single io-wait dd")
# IQ-TREE refuses more threads than it has cores.
declare -A faults_of=([gromacs]="worker bound pinned threads idle memory" [cp2k]="worker bound pinned threads idle memory"
    [lammps]="pinned memory disk" [petsc]="memory" [openfoam]="pinned disk" [meep]="pinned memory"
    [elk]="${all_faults[*]}" [mpb]="pinned memory" [espresso]="pinned memory disk"
    [iqtree]="worker pinned threads idle memory" [xtb]="worker bound pinned threads idle memory"
    [abinit]="pinned memory disk" [liggghts]="pinned memory disk")

on_two_ranks() {
    job=("${launch[@]:2}" -n "${launch[0]}" --mca pml ob1 -x "OMP_NUM_THREADS=${launch[1]}" -x OPENBLAS_NUM_THREADS=1 "$@")
}

# LAMMPS and LIGGGHTS write a file every ten steps, and OpenFOAM its fields at each.
prepare() {
    read -ra launch <<<"${launches[$1]}"
    case $program in
    gromacs) job_gromacs 500 && on_two_ranks gmx_mpi -nobackup mdrun -s water.tpr -nsteps 400 -pin off -notunepme -noconfout ;;
    lammps)
        sed 's/^run /restart 10 lammps.*.restart\nrun /' "$parts/liquid.lammps" >writing.lammps
        on_two_ranks lmp -in writing.lammps -var steps 400 -log none
        ;;
    liggghts)
        sed 's/^run /restart 10 grains.*.restart\nrun /' "$parts/grains.liggghts" >writing.liggghts
        on_two_ranks liggghts -in writing.liggghts -var steps 1000 -log none
        ;;
    iqtree) job_iqtree 50000 ;;
    xtb) job_xtb 80 ;;
    abinit) job_abinit 10 ;;
    petsc) job_petsc 400 ;;
    meep) job_meep 600 ;;
    elk) cp "$parts/silicon.elk" elk.in && on_two_ranks elk-lapw ;;
    mpb) job_mpb 2 ;;
    espresso) job_espresso 4 ;;
    cp2k) job_cp2k 6 && job=("${job[@]/cp2k.popt/cp2k.psmp}") ;;
    openfoam)
        rm -rf cavity/processor*/0.* cavity/0.*
        job_openfoam 40
        ((launch[0] > 1)) || unset 'job[-1]'
        sed -i 's/^writeInterval .*/writeInterval 1;/' cavity/system/controlDict
        ;;
    esac
}

# disturb FAULT AFTER: it lasts until it is ended. A neighbour on the memory or the disk has a core to itself.
disturb() {
    sleep "$2"
    case $1 in
    worker) exec taskset -c 1 ./backup -c 'while :; do :; done' ;;
    memory) exec taskset -c 1 stress-ng --quiet --stream 1 ;;
    disk) exec taskset -c 1 dd if=/dev/zero of=filler bs=64M count=300 oflag=direct status=none ;;
    esac
}

# trace RUN LAUNCH [FAULT AFTER]: prints its time.
trace() {
    prepare "$2"
    if (($# > 2)); then
        disturb "$3" "$4" >/dev/null &
        started=($!)
    fi
    pmon run -o "$1" -- "${job[@]}" </dev/null >said 2>&1 || { tail -n 5 said >&2 && return 1; }
    (($# == 2)) || { kill "${started[0]}" 2>/dev/null || true; wait; rm -f filler; }
    wall_s "$1"
}

note() {
    jq -cn --arg run "${1##*/}" --arg program "$program" "{\$run, \$program, rate: \"node\"} + ($2)" | tee -a "$kept/cases.json" |
        jq -r '"\(.program): \(.wall_s) s, \(.words // "quiet")"' >&2
}

quiet() {
    local run=$prefix-quiet$((++count)).run
    walls+=("$(trace "$run" "$1")")
    note "$run" "{wall_s: ${walls[-1]}}"
}

for program in "${chosen[@]}"; do
    prefix=$kept/$program-node-seed${option[seed]} count=0
    trace warm.run flat >/dev/null
    for fault in ${option[faults]//,/ }; do
        [[ " ${faults_of[$program]} " == *" $fault "* ]] || continue
        read -r good bad cause neighbour <<<"${faults[$fault]}"
        [[ $good == "${last_good:-}" && $count != 0 ]] || { walls=() && quiet "$good"; }
        last_good=$good
        for ((turn = 0; turn < option[each]; turn++)); do
            after=$(draws "$program" "$fault" $turn | jq ".[0] * ${walls[-1]} * 0.3 + ${walls[-1]} * 0.25")
            run=$prefix-$fault$turn.run
            wall=$(trace "$run" "$bad" "$fault" "$after")
            quiet "$good"
            note "$run" "([$(IFS=, && echo "${walls[*]}")][-3:] | sort | (.[(length - 1) / 2 | floor] + .[length / 2 | floor]) / 2) as \$quiet_s
                | {fault: \"$fault\", words: \"$fault\", causes: [\"$cause\"], wall_s: $wall, \$quiet_s, true_s: ($wall - \$quiet_s),
                   host: (\"$HOSTNAME\" | select(\"$fault\" != \"idle\") // null),
                   processes: ((\"$neighbour\" | select(. != \"\") | [.]) // null)}"
        done
    done
done
