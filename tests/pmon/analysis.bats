#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2154
# The analyses as commands, on a run that is known beforehand: a hog on n4 costs 0.4 s of 1.4 s.
# bats file_tags=sturdy

load ../helpers

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    make_run ring.run 8 4 '=hog,"x"'
}

@test "tally prints every table as text and as CSV with the same rows" {
    contains "$(pmon tally ring.run)" "task 7 computing before pvm_barrier"
    for table in task host call site region pair host-pair link size duration wait path; do
        pmon tally ring.run --by $table >text
        pmon tally ring.run --by $table --csv >csv
        (($(wc -l <text) > 1 && $(wc -l <text) == $(wc -l <csv)))
        (($(awk -F, '{ print NF }' csv | sort -u | wc -l) == 1))
    done
    [[ $(pmon tally ring.run --csv --task 7 --from 0.3 --to 1100ms | tail -n 1) == 7,job,n4,0.8,* ]]
}

@test "a wrong filter or change is explained" {
    wrong() {
        run "-$1" --separate-stderr pmon "${@:3}" ring.run
        contains "$stderr" "$2"
        [[ -z $output ]]
    }
    wrong 2 "one of task, host" tally --by colour
    wrong 2 "--task" tally --task 3-8
    wrong 2 "no such task ran on n9" tally --host n9
    wrong 2 'no call or region "MPI_Send"' tally --call MPI_Send
    wrong 2 "past the end" tally --from 2
    wrong 2 "is not ID=RATE" predict --link 1G
    wrong 2 "not a factor" predict --cpu-speed n1=0
    wrong 2 "NAME=FROM:TO" predict --sweep colour=1:2
    wrong 2 "-o is for" predict -o plot.png
    wrong 1 'no link "n1-n2"' predict --link n1-n2=1G
    wrong 1 "no task 8" predict --place 8=n1
    wrong 1 'a host "n9"' predict --place 1=n9
    PMON_RUN_DIR=$PWD/none wrong 1 "cannot reach pmond" predict --suggest
}

@test "predict combines changes, and sweeps one into a plot" {
    holds <(pmon predict ring.run --json) '.measured_s == 1.4 and (.predicted_s - 1.4 | fabs) < 0.001 and .safe'
    holds <(pmon predict ring.run --quiet-hosts --cpu-speed 2 --json) '(.predicted_s - 0.5 | fabs) < 0.002 and .utilisation > .replayed_utilisation'
    holds <(pmon predict ring.run --hosts 'm[1-8]' --json) '.placement[7] == "m8" and (.predicted_s - 1 | fabs) < 0.01'
    holds <(pmon predict ring.run --latency 10ms --grain 2 --json) '(.safe | not) and .predicted_s > 1.5'
    pmon predict ring.run --quiet-hosts --sweep host-count=1:8:4 -o hosts.svg --json >sweep.json
    holds sweep.json '[.sweep[].host_count] == [1, 2, 4, 8] and .sweep[0].predicted_s > 2 * .sweep[3].predicted_s'
    grep -q 'With hosts from 1 to 8' hosts.svg
}

@test "compare finds what one run had and the other not, and how runs scale" {
    make_run other.run 8 4 other
    make_run small.run 2 2 hog
    holds <(pmon compare ring.run other.run --json) '.difference_s == 0 and ([.reasons[] | [.process, (.difference_s * 10 | round)]] | sort) == [["=hog,\"x\"", -4], ["other", 4]]'
    holds <(pmon compare ring.run small.run --json) '.scaled and .against == "small.run" and [.runs[].efficiency] == [0.25, 1] and .reasons[0].cause == "computation"'
    contains "$(pmon compare small.run ring.run)" "longer than a perfect speed-up of small.run"
    run -2 pmon compare ring.run
}
