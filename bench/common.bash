# shellcheck shell=bash
# Sourced by each benchmark: builds, and moves into a scratch directory that is cleaned up.
set -euo pipefail
source_tree=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
peers=$source_tree/build/peers

"$source_tree/scripts/install-deps" bench
if [[ -z ${PMON_BUILD:-} ]]; then
    PMON_BUILD=$source_tree/build/bench
    "$source_tree/scripts/build" "$PMON_BUILD"
    make -s -C "$PMON_BUILD" tests/support/{pmond_client,map_simulated,random_lab,same_wiring,shaped_pvm,shaped_mpi,stuck_pvm,make_run,fill_jobs}
fi
PATH=$PMON_BUILD/bin:$PMON_BUILD/lib/pmon/examples:$PMON_BUILD/tests/support:$peers/usr/bin:$peers/usr/sbin:$peers/usr/lib/sysstat:$PATH

scratch=$(mktemp -d /var/tmp/pmon-bench-XXXXXX)
export PMON_RUN_DIR=$scratch/run PMON_LAB_DIR=$scratch/lab LC_ALL=C.UTF-8
started=()
clean_up() {
    ((${#started[@]} == 0)) || kill "${started[@]}" 2>/dev/null || true
    pmon lab down
    wait
    rm -rf "$scratch"
}
trap clean_up EXIT
cd "$scratch"

# start_pmond WRAPPER...: sets $pmond. "env" is the plainest wrapper.
start_pmond() {
    pmon keygen key
    "$@" pmond --foreground --key key --state-dir state --listen 127.0.0.1:17666 2>pmond.log &
    pmond=$!
    started+=("$pmond")
    until [[ -e run/load ]]; do
        kill -0 "$pmond"
        sleep 0.05
    done
}

cpu_ns() {
    cat /proc/"$1"/task/*/schedstat | awk '{ sum += $1 } END { printf "%.0f\n", sum }'
}

private_kib() {
    awk '/^Private_(Clean|Dirty)/ { sum += $2 } END { print sum }' "/proc/$1/smaps_rollup"
}

# Prints the seconds that a command took, and hides its output.
timed() {
    local began=$EPOCHREALTIME
    "$@" >/dev/null 2>&1
    awk -v began="$began" -v now="$EPOCHREALTIME" 'BEGIN { printf "%.3f\n", now - began }'
}
