# shellcheck shell=bash
# The programs. job_NAME SIZE writes its input, and sets $job to a command for n1.
# shellcheck disable=SC2034,SC2154 # shared with record.bash

development=(lammps allreduce netpipe hpcc petsc meep espresso gromacs scalapack openfoam cp2k mpb)
aside=(abinit gpaw gerris liggghts)

# What its ranks are called, and first guesses of a size that takes 3 s at 100M, at 1G and unshaped.
declare -A programs=(
    [lammps]="lmp 130 400 500"
    [allreduce]="python3 26 130 250"
    [netpipe]="NPpvm 80 600 1500"
    [hpcc]="hpcc 1000 1000 1000"
    [petsc]="ex45 600 1000 1200"
    [meep]="meep 100 200 200"
    [espresso]="pw.x 4 20 25"
    [gromacs]="gmx_mpi 100 300 300"
    [scalapack]="xdlu 3 14 18"
    [openfoam]="icoFoam 10 20 25"
    [cp2k]="cp2k.popt 3 6 6"
    [mpb]="mpb-mpi 4 20 30"
    [abinit]="abinit 16 20 20"
    [gpaw]="python3 2 6 8"
    [gerris]="gerris2D 30 60 60"
    [liggghts]="liggghts 300 1200 1500")

on_two_ranks() {
    job=(mpirun.openmpi --mca plm_rsh_agent "$PMON_LAB_DIR/rsh" --mca pml ob1 --mca btl "self,tcp"
        --bind-to none --host "n1,n2" -x OMP_NUM_THREADS=1 -x OPENBLAS_NUM_THREADS=1 "$@")
    [[ ${option[launcher]} == mpirun ]] ||
        job=(env OMPI_MCA_pml=ob1 "OMPI_MCA_btl=self,tcp" OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 srun -N 2 "$@")
}

job_lammps() {
    on_two_ranks lmp -in "$parts/liquid.lammps" -var steps "$1" -log none
}

# mpi4py's own benchmarks have no collectives.
job_allreduce() {
    on_two_ranks /usr/bin/python3 "$parts/allreduce.py" "$1"
}

job_netpipe() {
    job=(bash "$parts/netpipe.bash" -l 65536 -u 65536 -p 0 -n "$1" -o /dev/null)
}

# Debian's example input, for two ranks. The size is the matrix's order.
job_hpcc() {
    sed -E "s/^[0-9]+( +Ns)/$1\1/; s/^[0-9]+( +Ps)/1\1/" /usr/share/doc/hpcc/examples/_hpccinf.txt >hpccinf.txt
    on_two_ranks hpcc
}

# GMRES on a Laplacian in three dimensions, for a fixed number of iterations.
job_petsc() {
    # shellcheck disable=SC2046 # several flags
    [[ -e ex45 ]] || mpicc.openmpi -O2 -g -o ex45 /usr/share/petsc/*/share/petsc/examples/src/ksp/ksp/tutorials/ex45.c \
        $(pkg-config --cflags --libs PETSc) -lm
    on_two_ranks "$PWD/ex45" -da_grid_x 64 -da_grid_y 64 -da_grid_z 32 -pc_type jacobi -ksp_type gmres \
        -ksp_convergence_test skip -ksp_max_it "$1"
}

job_meep() {
    on_two_ranks meep "steps=$1" "$parts/guide.ctl"
}

# Eight atoms of silicon, for a fixed number of self-consistent iterations.
job_espresso() {
    sed "s/STEPS/$1/" "$parts/silicon.pw" >silicon.pw
    on_two_ranks pw.x -nk 1 -in silicon.pw
}

# Eight whole copies of its box of water, with particle-mesh Ewald.
job_gromacs() {
    if [[ ! -e water.tpr ]]; then
        printf '#include "oplsaa.ff/%s.itp"\n' forcefield spce >water.top
        printf '[ system ]\nwater\n[ molecules ]\n' >>water.top
        printf '%s\n' 'coulombtype = PME' 'dt = 0.002' 'gen-vel = yes' 'gen-seed = 1' >water.mdp
        gmx solvate -cs spc216 -box 3.72412 -o water.gro -p water.top &>/dev/null
        gmx grompp -f water.mdp -c water.gro -p water.top -o water.tpr -maxwarn 3 &>/dev/null
    fi
    on_two_ranks gmx_mpi -nobackup mdrun -s water.tpr -nsteps "$1" -ntomp 1 -pin off -notunepme -noconfout
}

# ScaLAPACK's own test of LU: so many matrices of order 600, each on both grids of two ranks.
job_scalapack() {
    local orders
    orders=$(printf '600 %.0s' $(seq "$1"))
    printf '%s\n' "'LU'" "'MPI'" "'LU.out'" 6 "$1" "$orders" "$orders" 1 32 1 1 1 1 2 "1 2" "2 1" 1.0 F >LU.dat
    on_two_ranks /usr/lib/*/scalapack/openmpi-tests/xdlu
}

# The lid-driven cavity of its tutorial, on a finer mesh, for so many time steps.
job_openfoam() {
    local foam=(env WM_PROJECT_DIR=/usr/share/openfoam)
    if [[ ! -e cavity ]]; then
        cp -r /usr/share/doc/openfoam-examples/examples/incompressible/icoFoam/cavity/cavity .
        sed -i 's/(20 20 1)/(120 120 1)/' cavity/system/blockMeshDict
        echo 'FoamFile { version 2.0; format ascii; class dictionary; object decomposeParDict; }
            numberOfSubdomains 2; method simple; coeffs { n (2 1 1); }' >cavity/system/decomposeParDict
        "${foam[@]}" blockMesh -case cavity >/dev/null
        "${foam[@]}" decomposePar -case cavity >/dev/null
    fi
    sed -i -E "s/^deltaT .*/deltaT 5e-4;/; s/^endTime .*/endTime $((5 * $1))e-4;/; s/^writeInterval .*/writeInterval 100000;/" cavity/system/controlDict
    on_two_ranks "${foam[@]}" icoFoam -case "$PWD/cavity" -parallel
}

job_cp2k() {
    sed "s/@STEPS@/$1/" "$parts/water.cp2k" >water.inp
    on_two_ranks cp2k.popt -i water.inp
}

job_mpb() {
    on_two_ranks mpb-mpi "points=$1" "$parts/rods.ctl"
}

job_abinit() {
    rm -f silicon.abo* silicono_*
    sed "s/STEPS/$1/" "$parts/silicon.abi" >silicon.abi
    on_two_ranks abinit silicon.abi
}

job_gpaw() {
    on_two_ranks /usr/bin/python3 /usr/bin/gpaw python "$parts/molecule.py" "$1"
}

job_liggghts() {
    on_two_ranks liggghts -in "$parts/grains.liggghts" -var steps "$1" -log none
}

job_gerris() {
    sed "s/STEPS/$1/" "$parts/cavity.gfs" >cavity.gfs
    on_two_ranks gerris2D cavity.gfs
}

# Fits a tree to 24 made-up sequences of so many letters.
job_iqtree() {
    awk -v size="$1" 'BEGIN { srand(1); for (i = 0; i < 24; i++) { printf ">s%d\n", i
        for (j = 0; j < size; j++) printf "%s", letter[j] = !i || rand() < 0.1 ? substr("ACGT", 1 + 4 * rand(), 1) : letter[j]; print "" } }' >made.fasta
    # shellcheck disable=SC2016 # for each rank's shell
    on_two_ranks sh -c 'exec iqtree2 -s made.fasta -m GTR+G -fast -seed 1 -redo -T $OMP_NUM_THREADS -pre tree$OMPI_COMM_WORLD_RANK'
}

# So many molecules of water on a grid. Neither this nor IQ-TREE calls MPI, so two ranks are two copies.
job_xtb() {
    awk -v count="$1" 'BEGIN { printf "%d\n\n", 3 * count; for (i = 0; i < count; i++) { x = i % 5 * 3; y = int(i / 5) % 5 * 3; z = int(i / 25) * 3
        print "O", x, y, z; print "H", x + 0.96, y, z; print "H", x - 0.24, y + 0.93, z } }' >water.xyz
    on_two_ranks xtb water.xyz --grad --norestart
}
