#!/usr/bin/env bats
# What a run keeps beside its streams, and pmond's later files, as each version stored them.
# bats file_tags=sturdy

load ../pmond/daemons

FIXTURES=$SOURCE/tests/fixtures

map_text() {
    loadview "$@" --view cluster -o map.svg 2>/dev/null
    xmllint --xpath '//*[local-name() = "text"]/text()' map.svg
}

@test "a stored run has its last look, its sources and its links' load" {
    local run
    for run in "$FIXTURES"/v{1,3}/stuck.run; do
        holds <(pmon tally "$run" --json 2>/dev/null) '.messages.matched == 40 and all(.tasks[]; .sent.bytes == 1000000)'
        holds <(pmon explain "$run" --json 2>/dev/null) '.hangs[0] | .tasks == [0, 1] and any(.details[]; contains("MPI_Recv at swap.c:16 for tag 2"))'
        loadview "$run" --view source -o source.svg 2>/dev/null
        grep -qF 'MPI_Recv(in, 1,' source.svg
        # 30 Mbit/s went from n3 to n4, across the link between the switches.
        map_text "$run" --at 4 >"$(basename "$(dirname "$run")")"
    done
    [[ $(grep -cE '^(2[6-9]|3[01])%$' v1) == 1 && $(grep -cE '^(2[6-9]|3[01])%$' v3) == 1 ]]
    # The map has only the job's part.
    run ! grep -x n3 v1 v3
    loadview "$run" -o page.html
    holds <(page_data page.html) '.metadata.topology | (.nodes | map(keys) | unique) == [["id", "kind"]] and (.links | length) > 0'
}

@test "a summary of version 1, which has no totals over time, has its counts" {
    holds <(pmon tally "$FIXTURES/v1/summary.run" --json 2>/dev/null) "$(count_of MPI_Sendrecv) == 40 and all(.tasks[]; .sent == {messages: 20, bytes: 1000000})"
    run -1 grep -x idle <(map_text "$FIXTURES/v1/summary.run")
}

@test "a stored history of a link, and a log that counts processes, open whole" {
    local stored=$FIXTURES/v1/later-state logged_s=1798748597 last=1798748257
    mkdir -p 1/state
    cp "$stored/busy.log" 1/state
    rrdtool restore <(zcat "$stored/link-n1--sw1.xml.gz") 1/state/link-n1--sw1.rrd
    configure 1
    launch 1 "${WITH_FAKE_CLOCK[@]}" FAKETIME="$(printf %+d $((logged_s + 60 - EPOCHSECONDS)))"
    at 1 loadmon fetch link.delay:n1--sw1 --from $((last - 20)) --to $last --step 1 --json >history.json
    holds history.json '[.hosts[0].series[][] | values] | length > 10 and all(. >= 0)'
    holds <(at 1 loadmon who --at $logged_s --json) 'any(.hosts[0].processes[]; .name == "sha256sum" and .count == 3)'
    logged 1 damaged 0
}

@test "a stored run on an imported fabric has its cables and its ports' counters" {
    holds <(pmon explain "$FIXTURES/v3/fabric.run" --json) '[.network, .findings[0].cause, .findings[0].link] == ["infiniband", "slow-link", "n7--leaf2:3"]'
    cp -r "$FIXTURES/v3/fabric.run" .
    loadview fabric.run --view cluster -o map.svg
    [[ $(xmllint --xpath '//*[local-name() = "text"]/text()' map.svg | grep -cE '^(spine|leaf)[0-9]$') == 6 ]]
}

@test "samples that were stored at a program's exit have their own times" {
    tally() { pmon tally "$FIXTURES/v3/sampled.run" --json "$@" 2>/dev/null; }
    holds <(tally) '[.lines[] | [.source, .samples]] == [["spin.c:7", 49], ["spin.c:13", 49]]'
    holds <(tally --to 0.19) '[.lines[] | [.function, .samples]] == [["main", 47]]'
    holds <(tally --from 0.21) '[.lines[] | [.function, .samples]] == [["work", 47]]'
}
