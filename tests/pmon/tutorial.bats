#!/usr/bin/env bats
# shellcheck disable=SC2016

load ../helpers

teardown() {
    lab_down
}

@test "the tutorial's commands run, and find what it says" {
    cd "$BATS_TEST_TMPDIR"
    export PMON_LAB_DIR=$PWD/lab
    sed -n '/^```sh$/,/^```$/ { /^```/d; p }' "$SOURCE/docs/tutorial.md" >tutorial.sh
    bash -e tutorial.sh </dev/null 3>&-
    holds <(pmon explain quiet.run --json) '.findings[0].cause == "imbalance"'
    holds <(pmon explain busy.run --json) '.findings[0] | .cause == "cpu-contention" and .host == "n4" and .process == "backup"'
    holds <(pmon explain cable.run --json) '.findings[0] | .cause == "slow-link" and (.link | test("n3"))'
    contains "$(cat night.txt)" 'n4 was busy: “updatedb”'
    [[ -s night.pdf && -s map.png && -s busy.html && -s cable.png ]]
}
