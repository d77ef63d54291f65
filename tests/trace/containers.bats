#!/usr/bin/env bats
# bats file_tags=sturdy
# Jobs in Apptainer's containers, as an ordinary user with no pmond.

# shellcheck disable=SC2016 # for the shells in the containers

load ../helpers

setup_file() {
    [[ -e $SOURCE/build/peers/conda.installed ]] || { skip_file "needs Apptainer, which scripts/install-deps takes from conda-forge" && return; }
    ((EUID == 0)) || { skip_file "needs root, to be another user" && return; }
    enter_public_directory
    export PUBLIC
    local peers=$SOURCE/build/peers name
    mkdir -p tools work {old,musl}/{usr/bin,lib,lib64,etc} image/{usr,etc,dev,proc,sys,tmp,var/tmp}
    cp -a "$peers"/conda/{bin,etc,lib,libexec,var} tools
    touch {old,musl,image}/etc/{passwd,group}
    for name in bin lib lib64; do ln -s usr/$name image; done
    cp -a "$peers"/conda/*/sysroot/lib64/{ld,libc,libdl,libpthread}[-.]*so* old/lib64
    cp "$peers"/conda/*/sysroot/usr/bin/getconf old/usr/bin
    cp "$peers"/lib/*-musl/libc.so musl/lib/libc.so || cp "$peers"/usr/lib/*-musl/libc.so musl/lib/libc.so
    echo 'int puts(const char *); int main(void) { return puts("musl") < 0; }' |
        cc -no-pie -nostdlib "$peers"/usr/lib/*-musl/crt1.o -x c - -Lmusl/lib -lc -Wl,-dynamic-linker,/lib/libc.so -o musl/usr/bin/hello
    mpicc.mpich -g -O1 -w -pthread "$SOURCE/tests/support/mpi_calls.c" -o work/calls
    chown -R nobody work image
    as_stranger apptainer exec -B /usr image true || skip_file "this machine lets no user make namespaces"
}

teardown_file() {
    leave_public_directory
}

setup() {
    skip_with_file
    cd "$PUBLIC/work" || return
    rm -rf ./*.run
}

as_stranger() {
    as_user "$(id -u nobody)" PATH="$PUBLIC/bin:$PATH:$PUBLIC/tools/bin" HOME="$PUBLIC/work" \
        PMON_RUN_DIR="$PUBLIC/none" UCX_TLS=self,tcp UCX_NET_DEVICES=lo "$@"
}

@test "ranks in containers are traced, and their host is sampled" {
    as_stranger pmon run -o job.run -- mpirun.mpich -n 2 apptainer exec -B /usr,/etc/alternatives ../image sh -c './calls flood 5' -w </dev/null
    pmon tally job.run --json | holds - '.complete and .messages.matched == 10 and [.tasks[].rank] == [0, 1]'
    ls job.run/streams/*.load
}

@test "so is one whose environment is cleaned, and the user's own binds and preloads stay" {
    APPTAINER_BIND=/usr,/etc/alternatives APPTAINERENV_LD_PRELOAD=libm.so.6 as_stranger pmon run -o job.run -- \
        apptainer exec --cleanenv ../image sh -c 'echo "$LD_PRELOAD"; ./calls alone' >output
    [[ $(<output) == libm.so.6:*/libpmon-trace.so ]]
    pmon tally job.run --json | holds - '.tasks | length == 1'
}

@test "the trace library loads on glibc 2.28" {
    ! grep -q __isoc23 "$PMON_BUILD/lib/pmon/libpmon-trace.so" || skip "the headers of glibc 2.38 and later need as new a one"
    run -0 --separate-stderr as_stranger pmon run --sample --memory -o job.run -- \
        apptainer exec --env LD_DEBUG=files ../old /usr/bin/getconf GNU_LIBC_VERSION
    [[ $output == "glibc 2.28" ]]
    # shellcheck disable=SC2154 # from run
    [[ $stderr == *"calling init: "*/libpmon-trace.so* ]]
}

@test "in a container with another C library the job runs as ever, and the run says why it has no trace" {
    run -0 --separate-stderr as_stranger pmon run -o job.run -- apptainer exec ../musl /usr/bin/hello
    [[ $output == musl ]]
    [[ $stderr == *"Nothing in a container was traced: it has no glibc"* && $stderr != *relocating* ]]
}

@test "what cannot be entered is left alone, and named" {
    for flag in --writable -w; do
        run -0 --separate-stderr as_stranger pmon run -o "job$flag.run" -- apptainer exec $flag --no-mount home,cwd,bind-paths,/etc/resolv.conf -B /usr ../image sh -c 'echo "[$LD_PRELOAD]"'
        [[ $output == "[]" && $stderr == *"could not be bound"* ]]
    done
}
