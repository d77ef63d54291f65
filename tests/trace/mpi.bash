# shellcheck shell=bash
# shellcheck disable=SC2034
# MPI jobs on a lab's hosts. Remote commands get a bare environment, as they would from ssh.

export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1

write_rsh() {
    cat >"$BATS_FILE_TMPDIR/rsh" <<END
#!/bin/sh
while case \$1 in -*) ;; *) false ;; esac do shift; done
host=\$1
shift
exec env -i PATH="$PATH" HOME=/tmp PMON_LAB_DIR="$PMON_LAB_DIR" pmon lab exec "\$host" sh -c "\$*"
END
    chmod +x "$BATS_FILE_TMPDIR/rsh"
}

LINKED=("$PMON_BUILD/lib/libpmon.a" "$BATS_FILE_TMPDIR/fix.o" -rdynamic)

# Over TCP, MPICH 4.0 often hangs in MPI_Finalize, traced or not: one rank waits for another to
# confirm a disconnection, and that one is already in a barrier. The test programs skip that wait.
write_mpich_fix() {
    echo 'void *ucp_disconnect_nb(void *endpoint) { return 0; }' | cc -c -x c - -o "$BATS_FILE_TMPDIR/fix.o"
}

# Sets LAUNCH to the words that start a rank on each of the HOSTS: launcher openmpi|mpich HOSTS.
launcher() {
    if [[ $1 == openmpi ]]; then
        LAUNCH=(mpirun.openmpi --mca plm_rsh_agent "$BATS_FILE_TMPDIR/rsh" --mca pml ob1 --mca btl "self,tcp"
            --mca osc pt2pt --mca mpi_yield_when_idle 1 --bind-to none --host "$2")
    else
        LAUNCH=(mpirun.mpich -launcher rsh -launcher-exec "$BATS_FILE_TMPDIR/rsh" -genv UCX_TLS "tcp,self" -hosts "$2")
    fi
}

# traced openmpi|mpich HOSTS COMMAND...: leaves the job's output in "output" and its tally in tally.json.
traced() {
    launcher "$1" "$2"
    rm -rf job.run
    local status=0
    on n1 pmon run -o job.run -- "${LAUNCH[@]}" "${@:3}" >output </dev/null || status=$?
    pmon tally job.run --json >tally.json
    return $status
}
