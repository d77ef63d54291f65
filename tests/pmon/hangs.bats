#!/usr/bin/env bats
# Each kind of hang is named, while the job runs and after it was killed.
# shellcheck disable=SC2016
# bats file_tags=serial

load ../helpers
load ../trace/mpi
load watch

setup_file() {
    lab_up <<<$'switch s\nhost n1 n2 n3 on s'
    build_stuck_jobs
}

teardown_file() {
    lab_down
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

# names SCENE FINDING [RUNTIME...]: the first finding meets that condition, live and afterwards.
# It waits for any verdict, and not for the right one, so that a wrong one gets no second try.
names() {
    local runtime runtimes=("${@:3}")
    (($# > 2)) || runtimes=(pvm openmpi)
    for runtime in "${runtimes[@]}"; do
        start "$runtime" "$1"
        eventually shows "any(.findings[]; .certain) and ([.tasks[].quiet_s | values] | min) > ${QUIET:-1}"
        holds look.json "(.findings[0] | $2) and ${STATUS:-.state == \"stalled\" and .cycle == []}"
        end_job
        holds <(pmon explain job.run --json) ".healthy == false and .stuck_s > 0.5 and (.hangs[0] | $2)
            and (.time | length) == 6 and ((.time | add) - .wall_s | fabs) < 0.001"
        holds <(watch --once --json) '.state == "ended"'
    done
}

mentions() {
    echo "(.details | join(\" \") | contains(\"$1\"))"
}

@test "a cycle of receives is a deadlock, with its calls, tags and lines" {
    STATUS=".state == \"deadlocked\" and .cycle == [0, 1, 2] and [.tasks[].waiting_for] == [[1], [2], [0]] and
        [.tasks[].host] == [\"n1\", \"n2\", \"n3\"] and all(.tasks[]; .source == \"$(line ring)\" and (.call | test(\"^(pvm_r|MPI_R)ecv$\")))" \
        names ring ".cause == \"deadlock\" and .certain and $(mentions "$(line ring) for tag 7 from task 2")" pvm openmpi mpich
    contains "$(pmon explain job.run)" "Deadlock: tasks 0, 1 and 2 wait for each other."
    holds <(pmon tally job.run --json) '[.tasks[].receive_s > 1] == [true, true, true]'
    loadview job.run -o job.png
}

@test "so are two large sends to each other" {
    STATUS='.state == "deadlocked" and .cycle == [0, 1]' names large-sends ".cause == \"deadlock\" and $(mentions "$(line 'large send')")" openmpi
}

@test "a wrong tag is shown as a near miss" {
    names wrong-tag ".cause == \"unmatched-receive\" and .near_miss == {from: 0, to: 1, tag: 5, source: \"$(line 'wrong send')\"} and
        $(mentions "$(line 'wrong receive') for tag 6") and $(mentions 'right sender, wrong tag')"
}

@test "a wildcard with no sender left" {
    names never-sent ".cause == \"unmatched-receive\" and .tasks == [0] and $(mentions "$(line 'never sent')")"
}

@test "a collective that one task skipped" {
    names skipped ".cause == \"skipped-collective\" and .tasks == [2] and .waiting_tasks == [0, 1] and (.evidence | contains(\"$(line skipped)\"))"
}

@test "a collective that one task called differently" {
    names different ".cause == \"mismatched-collective\" and .tasks == [0, 2] and $(mentions "$(line 'different sum')") and $(mentions "$(line 'different meeting')")"
}

@test "a dead task" {
    QUIET=2 LAUNCH_MORE=--enable-recovery names dead ".cause == \"dead-task\" and .tasks == [1] and $(mentions "$(line 'last words')") and $(mentions "$(line 'for the dead')")"
}

@test "tasks that poll for each other may be deadlocked, and are not killed for it" {
    start pvm polling --on-hang kill --hang-after 500ms
    eventually grep -q "seems to hang" said
    eventually shows ".state == \"stalled\" and .findings[0].cause == \"possible-deadlock\" and .tasks[0].source == \"$(line polling)\""
    kill -0 "$JOB"
    end_job
}

# bats test_tags=alone
@test "one long computation behind a wildcard is slow, then starved, then stopped, and never deadlocked" {
    local runtime hog
    for runtime in pvm openmpi; do
        start $runtime long-work --on-hang kill --hang-after 500ms
        eventually shows ".state == \"stalled\" and .findings[0].tasks == [2] and .tasks[0].waiting_for == [1, 2] and .tasks[0].source == \"$(line wildcard)\" and .findings[0].cause == \"slow-task\""
        pmon lab fault cpu n3 --name backup --workers 6 3>&- &
        hog=$!
        eventually shows '.findings[0] | .cause == "starved-task" and .tasks == [2] and .process == "backup" and .host == "n3"'
        kill $hog
        watch --tasks 2 --stop
        eventually shows '.findings[0].cause == "stopped-task" and .tasks[2].state == "stopped"'
        watch --continue
        finish
        run -1 grep -i hang said
        [[ ! -e job.run/last-look.json ]]
    done
}

# is_spared RUNTIME SCENE
is_spared() {
    start "$1" "$2" --on-hang kill --hang-after 500ms
    eventually shows '([.tasks[].quiet_s | values] | min) > 1.5 and all(.findings[]; .certain | not)'
    finish
    run -1 grep killed said
}

@test "a wait for neighbours, for a callback of MPI_Finalize or for a notice is not killed" {
    is_spared openmpi neighbours
    is_spared openmpi late-callback
    rm stop
    on n1 stuck_pvm outside 1 >outsider 3>&- &
    eventually test -s outsider
    is_spared pvm notice
}

# bats test_tags=alone
@test "a message on a slow link is under way, and never deadlocked" {
    local runtime fault
    for runtime in pvm openmpi; do
        pmon lab fault link n2 s 1Mbit 3>&- &
        fault=$!
        start $runtime transfer --on-hang kill --hang-after 500ms
        eventually shows ".state == \"stalled\" and .findings[0].cause == \"slow-transfer\" and .tasks[1].source == \"$(line transfer)\" and .tasks[1].pending[0].tag == 1"
        kill $fault
        wait $fault || true
        finish
        run -1 grep -i hang said
    done
}

@test "--on-hang reports once, or kills every task" {
    start pvm ring --on-hang report --hang-after 500ms
    eventually grep -q Deadlock said
    eventually shows '.tasks[0].quiet_s > 2'
    [[ $(grep -c "the job hangs" said) == 1 ]]
    end_job
    local runtime
    for runtime in pvm openmpi; do
        start $runtime ring --on-hang kill --hang-after 500ms
        eventually is_gone "$JOB"
        status=0
        wait "$JOB" || status=$?
        [[ $status == 143 || ($runtime == openmpi && $status != 0) ]] # mpirun catches the signal
        contains "$(cat said)" "is being killed"
        holds <(pmon explain job.run --json) '.hangs[0].cause == "deadlock"'
        eventually none_runs '^stuck_'
    done
}

@test "a host that is cut off" {
    local runtime
    for runtime in openmpi pvm; do
        start $runtime steady
        eventually shows '.tasks[2].sent.messages > 0'
        on s ip link set port2b nomaster
        shows '.state == "stalled" and (.findings[0] | .cause == "lost-host" and .host == "n3" and .tasks == [2] and (.waiting_tasks | index(0))) and .tasks[0].waiting_for == [2]'
        on s ip link set port2b master switch0
        finish
        cp look.json job.run/last-look.json
        holds <(pmon explain job.run --json) '.verdict == "cluster"'
    done
}
