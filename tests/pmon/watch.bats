#!/usr/bin/env bats
# Watching, steering and debugging a job that runs.
# shellcheck disable=SC2016,SC2154
# bats file_tags=serial

load ../helpers
load ../background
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

teardown() {
    touch stop
    tmux -S "$BATS_TEST_TMPDIR/tmux" kill-server 2>/dev/null || true
    leave_public_directory
}

is_going() {
    eventually shows '.state == "running" and (.tasks | length) == 3 and all(.tasks[]; .sent.messages_per_s > 0)'
}

# Until the token has gone round that often since the last look.
goes_on() {
    eventually shows ".tasks[2].sent.messages > $(jq ".tasks[2].sent.messages + $1" look.json)"
}

@test "a job is seen from any of its hosts, even one that cannot see its run" {
    start pvm steady
    is_going
    holds look.json '[.hosts[].cpu_share >= 0] == [true, true, true] and .tasks[1].last_source != null'
    FROM=n3 shows '[.tasks[].host] == ["n1", "n2", "n3"]'
    run -0 on n2 unshare -m sh -c 'mount -t tmpfs none "$PWD" && cd / && pmon watch job.run --once --json'
    holds <(echo "$output") '[.tasks[].host] == ["n1", "n2", "n3"] and .state == "running"'
    contains "$(on n2 pmon watch --sort host --filter N3)" "3 tasks on 3 hosts"
    holds <(watch --once --json --filter N3) '[.tasks[].id] == [2]'
    run -1 on n2 pmon watch other.run
    run -2 watch --sort nothing
    watch --json --interval 200ms --log log.csv >lines.json 3>&- &
    local watcher=$!
    eventually awk 'END { exit NR < 7 }' log.csv
    finish
    wait $watcher
    holds <(jq -s . lines.json) '.[0].state == "running" and .[-1].state == "ended"'
    contains "$(head -1 log.csv)" "time_s,job_state,id,host,state"
    is_whole pvm
    run -1 watch --pause
    contains "$output" "has ended"
}

# bats test_tags=alone
@test "a hog is named within three refreshes" {
    start pvm busy
    is_going
    watch --json >lines.json 3>&- &
    eventually awk 'END { exit NR < 2 }' lines.json
    pmon lab fault cpu n2 --name backup --workers 4 3>&- &
    local hog=$! before
    eventually on n2 pgrep -x backup
    before=$(wc -l <lines.json)
    eventually awk "END { exit NR < $before + 3 }" lines.json
    kill $hog
    holds <(sed -n "$((before + 3))p" lines.json) '(.findings[0] | .cause == "cpu-contention" and .host == "n2" and .process == "backup") and
        [.hosts[] | select(.busiest.name == "backup").id] == ["n2"]'
    finish
}

@test "a pause is a gap, and counts go on where events do not" {
    local runtime
    for runtime in pvm mpich; do
        start $runtime steady
        is_going
        watch --counts --tasks 0,1
        watch --off send --tasks 2
        goes_on 20
        holds look.json '[.tasks[].recording] == ["counts", "counts", "full"]'
        watch --resume --on all
        finish
        pmon tally job.run --json >tally.json
        holds tally.json ".complete and .messages.unmatched == 0 and .messages.backwards == 0 and .messages.matched < 3 * $(cat output) and
            .tasks[1].sent.messages == $(cat output) and .tasks[2].sent.messages == $(cat output) and
            ([.calls[] | select(.name | test(\"_send$\"; \"i\")).count] | add) == 3 * $(cat output)"
    done
    start openmpi steady
    is_going
    watch --pause --tasks 1
    goes_on 50
    watch --resume
    goes_on 5
    finish
    holds <(pmon tally job.run --json) ".messages.unmatched == 0 and .messages.backwards == 0 and .tasks[1].unrecorded_s > 0 and .tasks[0].unrecorded_s == 0 and .tasks[1].sent.messages < $(cat output) - 40"
    holds <(pmon explain job.run --json) '.healthy != true and any(.notes[]; contains("paused on 1 task"))'
    loadview job.run -o job.png
}

@test "steering within regions loses no time, and counts none twice" {
    cat >nested.c <<'END'
#include <mpi.h>
#include <pmon.h>
#include <unistd.h>
int main(void)
{
    MPI_Init(NULL, NULL);
    for (int goes_on = 1, turn = 0; goes_on; turn++) {
        pmon_begin("outer");
        for (int i = 0; i < 5; i++) {
            pmon_begin("inner");
            usleep(5000);
            pmon_end();
            goes_on = access("stop", F_OK);
            MPI_Bcast(&goes_on, 1, MPI_INT, 0, MPI_COMM_WORLD);
            MPI_Sendrecv_replace(&turn, 1, MPI_INT, 0, 0, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
        }
        pmon_end();
    }
    return MPI_Finalize();
}
END
    mpicc.openmpi -I"$SOURCE/trace/api" nested.c "$PMON_BUILD/lib/libpmon.a" -o "$BATS_FILE_TMPDIR/stuck_nested"
    launcher openmpi n1,n2,n3
    pmon lab exec n1 pmon run -o job.run -- "${LAUNCH[@]}" "$BATS_FILE_TMPDIR/stuck_nested" </dev/null 3>&- &
    JOB=$!
    is_going
    watch --off outer
    goes_on 60
    watch --on all --pause
    goes_on 60
    watch --resume
    goes_on 10
    finish
    holds <(pmon tally job.run --json) '(.calls | INDEX(.name)) as $call | ([.tasks[].unrecorded_s] | add) as $gaps |
        ($call["(not recorded)"].exclusive_s - $gaps | fabs) < 0.001 and $call.outer.exclusive_s < 0.2 * $call.outer.inclusive_s'
}

@test "--summary keeps counts, and --last the latest events, for a snapshot or after a crash" {
    start pvm steady --summary
    is_going
    goes_on 100
    finish
    holds <(pmon tally job.run --json) "$(count_of pvm_send) == 3 * $(cat output) and .tasks[1].received.bytes > 8 * $(cat output) and .messages.matched == 0"
    (($(cat job.run/streams/*.events | wc -c) < 4 * 20000)) # each task's 512 steps, at most

    start openmpi steady --last 300ms --no-source
    is_going
    goes_on 300
    FROM=n2 watch --snapshot now.run
    holds <(pmon tally now.run --json) '(.complete | not) and .wall_s >= 0.3 and .wall_s < 2 and .messages.matched > 0 and .messages.backwards == 0'
    [[ ! -e now.run/sources.json ]]
    run -1 pmon gather now.run
    on n2 kill -SEGV "$(jq '.tasks[1].pid' look.json)"
    ends_with 139 "$JOB"
    holds <(pmon tally job.run --json) ".tasks[0].sent.messages < $(jq '.tasks[0].sent.messages' look.json) and .messages.matched > 0 and .messages.unmatched <= 1 and .messages.backwards == 0"
    contains "$(pmon explain job.run 2>&1)" "Only the latest events"
}

@test "stacks are grouped, a break holds a task, and gdb can attach" {
    start openmpi steady
    is_going
    watch --break mpi_send --tasks 0
    eventually shows '.tasks[0].state == "break" and .tasks[0].call == "MPI_Send" and .state == "stalled" and .tasks[2].quiet_s > 0.5'
    local sent
    sent=$(jq '.tasks[0].sent.messages' look.json)
    watch --stacks --json >stacks.json
    holds stacks.json "[.stacks[].tasks] == [[0], [1, 2]] and (.stacks[1].frames | [.[0:3][].function] == [\"MPI_Recv\", \"go_round\", \"steady\"] and .[1].source == \"$(line token)\")"
    contains "$(watch --stacks --tasks 2)" "go_round at $(line token)"
    watch --continue
    eventually shows ".tasks[0].state == \"break\" and .tasks[0].sent.messages == $sent + 1"
    contains "$(watch --gdb --tasks 2)" "n3 gdb -p $(jq '.tasks[2].pid' look.json)"
    contains "$(on n1 sh -c "$(watch --gdb --tasks 2 | cut -d'#' -f1) -batch -ex bt" 2>&1)" "$(line token)"
    watch --break none
    goes_on 5
    finish
    is_whole openmpi
}

@test "pending messages are listed" {
    start pvm wrong-tag
    eventually shows '.tasks[1].pending | length == 1'
    contains "$(watch --pending)" "1 unreceived message from task 0, tag 5 (pvm_send at $(line 'wrong send'))"
    end_job
}

@test "a second user is refused, and root is not" {
    need_root
    enter_public_directory
    launcher openmpi n1
    cp "$BATS_FILE_TMPDIR/stuck_openmpi" .
    local user=(setpriv --clear-groups --regid 60001 --reuid)
    pmon lab exec n1 "${user[@]}" 60001 env HOME="$PUBLIC" TMPDIR="$PUBLIC" bin/pmon run -o job.run -- mpirun.openmpi --oversubscribe -n 3 ./stuck_openmpi steady >output 2>said 3>&- &
    JOB=$!
    is_going
    holds <(on n1 "${user[@]}" 60001 bin/pmon watch --once --json) '(.tasks | length) == 3'
    local action id
    for action in --once --pause --stop --stacks; do
        run -1 on n1 "${user[@]}" 60002 bin/pmon watch job.run $action
        contains "$output" "Only a job's owner and root"
    done
    run -1 on n1 "${user[@]}" 60002 bin/pmon watch
    # Nor do the daemons believe one who names another's run as their own.
    mkdir -m 777 mine.run
    cp job.run/manifest.json mine.run
    chown -R 60002 mine.run
    holds <(on n1 "${user[@]}" 60002 bin/pmon watch mine.run --once --json) '.tasks == []'
    id=$(jq -r .id job.run/manifest.json)
    for action in run.look run.read run.steer; do
        run -1 on n1 "${user[@]}" 60002 bin/pmond_client "{\"op\": \"$action\", \"run\": \"$id\", \"owner\": 60001}"
        contains "$output" "only a job's owner and root"
    done
    watch --counts
    eventually shows '[.tasks[].recording] == ["counts", "counts", "counts"]'
    finish
}

screen() {
    LC_ALL=C.UTF-8 tmux -u -S "$BATS_TEST_TMPDIR/tmux" "$@"
}

sees() {
    screen capture-pane -p >screen.txt
    grep -qE "$1" screen.txt || { cat screen.txt && return 1; }
}

press() {
    screen send-keys "${@:1:$#-1}"
    eventually sees "${*: -1}"
}

@test "the screen at 80x24: sort, filter, details, stacks, steering and a deadlock" {
    start pvm steady
    is_going
    screen new-session -d -x 80 -y 24 "pmon lab exec n1 pmon watch job.run --interval 300ms --patience 500ms; echo left with \$?; sleep 60" 3>&-
    eventually sees "job.run: running. 3 tasks on 3 hosts, .* messages/s"
    sees "^TASK +HOST +STATE +CALL +SOURCE +FOR .*SENT/S .*LOAD +BUSIEST$"
    press s r "1-3 of 3 by host"
    eventually sh -c "tmux -S tmux capture-pane -p | grep -m1 -E '^ +[0-9] n' | grep n3"
    press / n2 Enter "1-1 of 1 by host /n2"
    press p "1 not fully recorded"
    press f "messages/s$"
    press x "^ +1 n2 +stopped"
    press Enter "^debugger .* n2 gdb -p"
    press k "go_round at stuck_job.c"
    press Left "1-1 of 1"
    press g "job.run: running"
    press '?' "break before a call"
    screen resize-window -x 150 -y 40
    press Left Left "RECV/S +BYTES/S +CPU +DELAY +RECORDS"
    finish
    eventually sees "job.run: ended"
    press q "left with 0"
    screen kill-server

    start pvm ring
    eventually shows '.cycle != []'
    eventually screen new-session -d -x 80 -y 24 "pmon lab exec n1 pmon watch job.run" 3>&-
    eventually sees "job.run: deadlocked"
    sees "Deadlock: tasks 0, 1 and 2 wait for each other"
    sees "^ +2 n3 +waiting +pvm_recv +$(line ring)"
    end_job
}

@test "loadview --serve follows the job to its end" {
    start pvm steady
    is_going
    pmon lab exec n1 loadview job.run --serve >address 2>/dev/null 3>&- &
    local server=$!
    eventually test -s address
    has_news() { on n1 curl -s "$(cat address)news?follows=1" | jq -e "$1" >/dev/null; }
    eventually has_news '.edition >= 2 and .live'
    finish
    eventually has_news '(.live | not) and .trouble == null'
    kill $server
    is_whole pvm
}

@test "killing the watcher and restarting pmonds leave the job and its trace whole" {
    start pvm steady
    is_going
    pmon lab exec n1 sh -c 'echo $$ >watcher; exec pmon watch job.run --json --interval 200ms' >lines.json 3>&- &
    eventually test -s lines.json
    restart_pmond KILL n2
    restart_pmond TERM n1
    is_going
    restart_pmond KILL n2
    is_going
    : >lines.json
    eventually grep -aq '"state":"running".*"id":2,"host":"n3","state":"[acw]' lines.json
    on n1 kill -KILL "$(cat watcher)"
    finish
    is_whole pvm
    holds <(pmon explain job.run --json) 'all(.notes[]; contains("lacks the samples") | not)'
    eventually none_runs pmon-keeper
}

@test "with no pmond, the tasks whose streams can be read are watched and steered" {
    local host
    for host in n1 n2 n3; do signal_pmond TERM $host; done
    eventually none_runs '^pmond$'
    start pvm steady
    is_going
    holds look.json '[.hosts[].cpu_share] == [null, null, null]'
    watch --counts
    eventually shows '[.tasks[].recording] == ["counts", "counts", "counts"]'
    watch --snapshot now.run
    finish
    start pvm ring
    eventually shows '.state == "deadlocked" and .cycle == [0, 1, 2] and ([.tasks[].quiet_s] | min) > 2'
    watch --snapshot stuck.run
    holds <(pmon tally stuck.run --json) '[.tasks[].receive_s > 1] == [true, true, true]'
    end_job
    holds <(pmon tally job.run --json) '[.tasks[].receive_s > 1] == [true, true, true]'
    start openmpi ring
    eventually shows '.state == "deadlocked" and .cycle == [0, 1, 2] and ([.tasks[].quiet_s] | min) > 2'
    end_job
    holds <(pmon tally job.run --json) '[.tasks[].receive_s > 1] == [true, true, true]'
    jq '.findings[0] += {cause: "slow-task", certain: false, evidence: "The job waits for task 1."}' job.run/last-look.json >doubt.json
    mv doubt.json job.run/last-look.json
    rm -f job.run/index
    loadview job.run -o job.svg
    [[ $(svg_text job.svg | head -1) == "The job waits for task 1" ]]
}
