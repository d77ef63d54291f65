# shellcheck shell=bash
# Shared by the system tests. PMON_BUILD is the build under test.

bats_require_minimum_version 1.5.0

SOURCE=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
: "${PMON_BUILD:=$SOURCE/build/check}"
export PMON_BUILD PEERS=$SOURCE/build/peers
export PATH=$PMON_BUILD/bin:$PMON_BUILD/lib/pmon/examples:$PMON_BUILD/tests/support:$PATH:$PEERS/usr/bin:$PEERS/usr/sbin:$PEERS/bin

# Not the faketime command: it refuses to start if a killed one had its pid, and pids repeat in labs.
# shellcheck disable=SC2034 # the tests use it
WITH_FAKE_CLOCK=(env "LD_PRELOAD=$(echo /usr/lib/*/faketime/libfaketime.so.1)" DONT_FAKE_MONOTONIC=1)

# A lab that ends with the calling shell, whatever happens. Its description comes on stdin.
lab_up() {
    PMON_LAB_DIR=$(mktemp -d /tmp/pmon-test-XXXXXX)
    export PMON_LAB_DIR
    cat >"$BATS_FILE_TMPDIR/wiring.lab"
    pmon lab up --while $$ "$@" "$BATS_FILE_TMPDIR/wiring.lab"
}

lab_down() {
    [[ -z ${PMON_LAB_DIR:-} ]] || pmon lab down
}

on() {
    pmon lab exec "$@"
}

signal_pmond() {
    on "$2" kill "-$1" "$(cat "$PMON_LAB_DIR/hosts/$2/pmond.pid")"
}

# Gives a lab host a /var/tmp of its own. If the clone, the build or the test's files lie there, they stay in sight.
own_var_tmp() {
    # shellcheck disable=SC2016 # the host's shell
    on "$1" bash -ec '
        mkdir /run/var-tmp && mount --rbind /var/tmp /run/var-tmp && mount -t tmpfs none /var/tmp
        for path; do
            [[ $path == /var/tmp/* ]] || continue
            top=${path#/var/tmp/} && top=${top%%/*}
            [[ -e /var/tmp/$top ]] || { mkdir "/var/tmp/$top" && mount --rbind "/run/var-tmp/$top" "/var/tmp/$top"; }
        done' - "$(realpath "$SOURCE")" "$(realpath "$PMON_BUILD")" "$(realpath "$BATS_RUN_TMPDIR")"
}

# Retries a command for up to 30 s. Tests wait for what they need and never for a fixed time.
eventually() {
    local deadline=$((SECONDS + 30))
    until "$@" >/dev/null 2>&1; do
        ((SECONDS < deadline)) || { "$@" && return; } || return
        sleep 0.05
    done
}

is_gone() {
    ! kill -0 "$1" 2>/dev/null
}

# holds FILE JQ-CONDITION
holds() {
    local document
    document=$(cat "$1")
    jq -e "$2" <<<"${document:-nothing}" >/dev/null || { echo "does not hold: $2" && jq -c . <<<"$document" && return 1; }
}

contains() {
    [[ $1 == *"$2"* ]] || { echo "no \"$2\" in: $1" && return 1; }
}

# Debian 12's bats cannot skip from setup_file. That gives the reason here, and setup calls skip_with_file.
skip_file() {
    export FILE_SKIPPED=$1
}

skip_with_file() {
    [[ -z ${FILE_SKIPPED:-} ]] || skip "$FILE_SKIPPED"
}

need_root() {
    ((EUID == 0)) || skip "needs root"
}

need_shared_data() {
    DATA=$SOURCE/../shared/data
    [[ -d $DATA ]] || skip "needs ../shared/data"
}

# Copies the programs to where other users can run them, and goes there.
enter_public_directory() {
    PUBLIC=$(mktemp -d /tmp/pmon-public-XXXXXX)
    cp -r "$PMON_BUILD"/{bin,lib} "$PUBLIC"
    cp "$PMON_BUILD"/tests/support/{pmond_client,pvm_job,stuck_pvm} "$PUBLIC/bin"
    chmod -R a+rX "$PUBLIC"
    chmod 1777 "$PUBLIC"
    PATH=$PUBLIC/bin:$PATH
    cd "$PUBLIC" || return
}

leave_public_directory() {
    [[ -z ${PUBLIC:-} ]] || rm -rf "$PUBLIC"
}

as_user() {
    setpriv --reuid "$1" --regid "$1" --clear-groups env HOME=/tmp "${@:2}"
}

# Runs a job on n1. It leaves job.run, the job's "output", what pmon "said", and tally.json.
trace() {
    rm -rf job.run
    on n1 pmon run -o job.run -- "$@" >output 2>said <"${INPUT:-/dev/null}" || { cat said && return 1; }
    pmon tally job.run --json >tally.json
}

# On a busy machine any launcher may be slow enough to earn a note.
JOB_NOTES='[.notes[] | select(startswith("The command took") | not)]'

is_sound() {
    holds <(jq "{complete, unmatched: .messages.unmatched, backwards: .messages.backwards, missized_messages, notes: $JOB_NOTES}" tally.json) \
        '.complete and .unmatched == 0 and .backwards == 0 and .missized_messages == 0 and .notes == []'
}

# Compares the lines of "output" with each task's messages and bytes, sent and received.
has_the_known_counts() {
    diff <(sort output) <(jq -r '.tasks[] | "\(.sent.messages) \(.sent.bytes) \(.received.messages) \(.received.bytes)"' tally.json | sort)
}

count_of() {
    echo "([.calls[] | select(.name == \"$1\").${2:-count}] | add)"
}

svg_text() {
    xmllint --xpath '//*[local-name() = "text"]/text()' "$1"
}

page_data() {
    grep -oE '[A-Za-z0-9+/=]{200,}' "$1" | tail -n 1 | base64 -d | python3 -c 'import sys, zlib; sys.stdout.buffer.write(zlib.decompress(sys.stdin.buffer.read(), 47))'
}
