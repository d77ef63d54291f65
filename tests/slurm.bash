# shellcheck shell=bash
# Debian's own Slurm, with its daemons in a lab and its controller on n1.

# start_slurm PEERS NODES [SETTING]...: works in this directory. PEERS is where the packages were unpacked.
# A node has $CPUS, or one. With $CGROUPS, each job gets cgroups of v1, below its host's.
start_slurm() {
    local plugins program host
    plugins=$(echo "$1"/usr/lib/*/slurm-wlm)
    export SLURM_CONF=$PWD/slurm.conf LD_LIBRARY_PATH=$plugins PATH=$PWD/bin:$PATH
    rm -rf state munge.*
    mkdir -p bin state
    for program in slurmctld slurmd slurmstepd; do
        ln -sf "$1/usr/sbin/$program-wlm" bin/$program
    done
    printf '%s\n' ClusterName=lab SlurmctldHost=n1 "PluginDir=$plugins" "AuthInfo=socket=$PWD/munge.socket" \
        "StateSaveLocation=$PWD/state" SlurmdSpoolDir=/run/slurmd TmpFS=/run SlurmdParameters=config_overrides \
        ProctrackType=proctrack/linuxproc MpiDefault=pmix MailProg=/bin/true ReturnToService=2 "NodeName=$2 CPUs=${CPUS:-1} RealMemory=4000" \
        "PartitionName=all Nodes=ALL Default=YES" "${@:3}" >slurm.conf
    echo CgroupPlugin=cgroup/v1 >cgroup.conf # which, unlike v2, does nothing until it is used
    if [[ ${CGROUPS:-} ]]; then
        printf '%s\n' TaskPlugin=task/cgroup JobAcctGatherType=jobacct_gather/cgroup SelectType=select/cons_tres \
            SelectTypeParameters=CR_Core_Memory DefMemPerCPU=1000 >>slurm.conf
        printf '%s\n' CgroupMountpoint=/run/cgroup ConstrainRAMSpace=yes >>cgroup.conf
    fi
    mungekey --keyfile munge.key
    pmon lab exec n1 munged --foreground --force --key-file munge.key --socket "$PWD/munge.socket" \
        --pid-file /run/munged.pid --seed-file /run/munged.seed &>munged.log 3>&- &
    within_30_s test -S munge.socket
    pmon lab exec n1 slurmctld -D &>slurmctld.log 3>&- &
    for host in $(scontrol show hostnames "$2"); do
        pmon lab exec "$host" mkdir /run/slurmd
        [[ -z ${CGROUPS:-} ]] || pmon lab exec "$host" bash -ec "$(declare -f mount_own_cgroups); mount_own_cgroups"
        pmon lab exec "$host" slurmd -D -d "$PWD/bin/slurmstepd" &>"slurmd-$host.log" 3>&- &
    done
    within_30_s slurm_is_idle "$2" || { tail -n 5 ./*.log && return 1; }
}

within_30_s() {
    local deadline=$((SECONDS + 30))
    until "$@" &>/dev/null; do
        ((SECONDS < deadline)) || return
        sleep 0.05
    done
}

slurm_is_idle() {
    [[ $(pmon lab exec n1 sinfo -h -o '%T %N') == "idle $1" ]]
}

# The lab's hosts share one kernel, in which their jobs' groups would have the same names.
mount_own_cgroups() {
    local controller
    for controller in cpuacct memory; do
        mkdir -p /run/cgroup/$controller
        mount --bind "/sys/fs/cgroup/$controller$(awk -F: -v name=$controller '$2 ~ "(^|,)" name "(,|$)" { print $3 }' /proc/self/cgroup)" /run/cgroup/$controller
    done
}
