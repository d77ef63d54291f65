#!/usr/bin/env bats
# Traces in and out, judged by other tools' readers.
# shellcheck disable=SC2016,SC2154
# bats file_tags=sturdy

load ../helpers
load mpi

setup_file() {
    lab_up <<<$'switch s\nhost n1 n2 n3 n4 on s'
    write_rsh
    write_mpich_fix
    mpicc.openmpi -g -O1 -w -pthread -I"$SOURCE/trace/api" "$SOURCE/tests/support/mpi_job.c" "${LINKED[@]}" -o "$BATS_FILE_TMPDIR/job"
    on n1 netprobe map --hosts 'n[1-4]' -o "$BATS_FILE_TMPDIR/map.json"
}

teardown_file() {
    lab_down
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

# All that a tally counts and times. No format tells sleep from computing.
essence() {
    pmon tally "$@" --json 2>/dev/null | jq -S --argjson lost "$([[ $1 == job.run ]] && echo "${LOST_RECEIVES:-0}" || echo 0)" '.messages.matched -= $lost | {wall_s, messages, marks, counters, sizes, durations,
        tasks: [.tasks[] | {name, host, start_s, end_s, outside_ns: ((.busy_s + .sleep_s) * 1e9 | round), send_s, receive_s, collective_s, pack_s, manage_s, file_s, unrecorded_s, sent, received}],
        sites: [.sites[] | {call, source, count, bytes, inclusive_s, exclusive_s}] | sort, matrix: [.matrix[] | {from, to, messages, bytes}] | sort}'
}

imports() {
    rm -rf in.run
    pmon import "$@" -o in.run 2>said
    pmon tally in.run --json >tally.json 2>/dev/null
}

is_read_by_otf2_print() {
    otf2-print -A -Werror "$1" >printed 2>warnings
    [[ ! -s warnings ]] || { cat warnings && return 1; }
}

# Each host's busy share, each time that it changes.
load_of() {
    pmon export "$1" --table load -o - 2>/dev/null | sort -s -t, -k1,1 | cut -d, -f1,5 | uniq
}

# keeps essence|load_of: the imported run has that of the original.
keeps() {
    "$1" job.run >original
    [[ -s original ]]
    diff -u original <("$1" in.run) || { cat said && return 1; }
}

comes_back_whole() {
    local format
    rm -rf out out.*
    for format in otf2 paje sddf; do
        pmon export job.run --format $format -o out.$format 2>/dev/null
        imports out.$format
        keeps essence
        keeps load_of
    done
    is_read_by_otf2_print out.otf2
    pj_dump out.paje >dumped
}

@test "export and import keep every count, byte and time of seeded random runs" {
    local seed
    for seed in 3 4; do
        traced openmpi n1,n2,n3,n4 "$BATS_FILE_TMPDIR/job" random $seed
        comes_back_whole
        holds tally.json ".messages.matched == $(grep -c '^Link' dumped) and .messages.matched == $(grep -cE '^MPI_I?SEND ' printed)"
        trace pvm_random $seed
        comes_back_whole
    done
}

@test "so they do of collectives, threads, polls, marks, pauses and a crash" {
    local scene
    for scene in collectives threads polling notes; do
        traced openmpi n1,n2 "$BATS_FILE_TMPDIR/job" $scene
        comes_back_whole
    done
    # No format has a receive with no time.
    traced openmpi n1,n2 "$BATS_FILE_TMPDIR/job" awkward
    contains "$(pmon export job.run -o freed.paje 2>&1)" "receives whose request was freed (1)"
    LOST_RECEIVES=1 comes_back_whole
    rm -rf job.run
    make_run job.run 4 2 "=a,<b> #é\\" 6 crash
    comes_back_whole
    holds tally.json '[.tasks[].finished] == [true, false, true, true]'
}

@test "an export's counted calls do not come back as computing, nor its hang as messages" {
    on n1 pmon run --max-size 16K -o job.run -- mpirun.openmpi --oversubscribe -n 2 shaped_mpi solver rounds=3000 ms=0.05 </dev/null
    holds <(pmon tally job.run --json) '.calls[] | select(.name == "MPI_Waitall") | .untimed_count > 0 and (.mean_s * .count / .inclusive_s - 1 | fabs) < 0.01'
    pmon export job.run -o counted.paje
    imports counted.paje
    holds tally.json "all(.tasks[]; .unrecorded_s > 0) and .efficiency.parallel == null and $(count_of MPI_Waitall untimed_count) > 0"
    pmon export "$SOURCE/tests/fixtures/v3/stuck.run" --format otf2 -o stuck
    imports stuck/traces.otf2
    holds tally.json 'all(.tasks[]; .finished | not)'
    holds <(pmon explain in.run --json) 'all(.findings[]; .cause != "communication")'
}

@test "load that becomes unknown does not keep its last value" {
    make_run whole.run 2 2 - 20
    pmon export whole.run -o whole.sddf 2>/dev/null
    # n1's busy share is unknown for one sample, and n2 has no samples from 0.1 s on.
    sed -E '/^"load" . 0, (50000000, .*"n1".*busy_share|[0-9]{9}, .*"n2")/ s/[^ ]+ };;$/nan };;/' whole.sddf >lapsed.sddf
    pmon import lapsed.sddf -o job.run 2>/dev/null
    table() { pmon export "$1" --table load -o - 2>/dev/null; }
    [[ $(table job.run | awk -F, '$1 == "n1" && $5 == "" { print $2, $3 }') == "0.050000000 0.100000000" ]]
    [[ $(table job.run | awk -F, '$1 == "n2" { to = $3 } END { print to }') == 0.100000000 ]]
    local format
    for format in otf2 paje sddf; do
        pmon export job.run -o out.$format 2>/dev/null
        imports out.$format
        keeps table
    done
    is_read_by_otf2_print out.otf2
    pj_dump -q out.paje
    for format in paje pftrace json; do
        contains "$(pmon export job.run -o out.$format 2>&1)" "unknown load, in which the value before holds on (2)"
    done
}

@test "an export to standard output keeps what the file holds" {
    local run=$SOURCE/tests/fixtures/v3/mpi.run
    echo before >log
    { pmon export "$run" --format csv --table messages -o - && echo after; } >>log
    pmon export "$run" --format csv --table messages -o alone.csv
    diff log <(echo before && cat alone.csv && echo after)
}

@test "OTF2 has the map as its system tree, source lines, collectives and load" {
    on n1 pmon run -o job.run -- cg 2>/dev/null
    run -0 pmon export job.run --format otf2 -o archive
    contains "$output" "Not carried over: "
    is_read_by_otf2_print archive/traces.otf2
    grep -qE '^SYSTEM_TREE_NODE .*Name: "n3".*Class: "node".*Parent: "(switch|unresolved)::' printed
    grep -qE '^REGION .*Name: "pvm_recv".*cg\.c.*Begin: [1-9]' printed
    grep -qE '^MPI_COLLECTIVE_END .*BARRIER' printed
    grep -qE '^METRIC .*host_cpu_busy_share' printed
    run -1 pmon export job.run --format otf2 -o archive
    contains "$output" "never overwritten"
}

@test "filters choose what tally counts, and what they leave is well formed" {
    make_run job.run 6 3 - 20
    local filter words format
    for filter in "--from 0.03 --to 0.09" "--task 1,4" "--host n2" "--call pvm_recv" "--tag 7 --to 0.1"; do
        read -ra words <<<"$filter"
        rm -rf out out.*
        for format in otf2 paje sddf; do
            pmon export job.run "${words[@]}" -o out.$format 2>/dev/null
            imports out.$format
            holds tally.json ".messages.backwards == 0 and .messages.unmatched == 0 and $(count_of pvm_recv) > 0 and $(count_of pvm_recv) == $(pmon tally job.run "${words[@]}" --json | jq "$(count_of pvm_recv)")"
        done
        is_read_by_otf2_print out.otf2
        pj_dump -q out.paje
    done
    run -2 pmon export job.run --task 99 -o out.csv
    run -2 pmon export job.run -o out.what
}

@test "Perfetto's packets have balanced slices, paired flows and counter tracks" {
    make_run job.run 4 2 '"</b>' 6
    pmon tally job.run --json >tally.json
    pmon export job.run --format perfetto -o out.pftrace
    protoc --decode_raw <out.pftrace >decoded
    local begun messages
    begun=$(grep -c '^    9: 1$' decoded) messages=$(jq .messages.matched tally.json)
    holds tally.json "([.calls[].count] | add) == $begun and $begun == $(grep -c '^    9: 2$' decoded)"
    diff <(sed -n 's/^    47: //p' decoded | sort -u) <(sed -n 's/^    48: //p' decoded | sort)
    [[ $(grep -c '^    47: ' decoded) == "$messages" ]]
    grep -q '2: "host_cpu_busy_share"' decoded
    grep -q '^    44: ' decoded
    pmon export job.run --format perfetto -o out.json
    holds out.json ".traceEvents | (map(.ph) | group_by(.) | map({(.[0]): length}) | add | .B == $begun and .E == $begun and .s == $messages and .f == $messages and .C > 0) and any(.name == \"\\\"</b>\")"
}

@test "CSV has each event's load, and a name that begins with = stays text" {
    make_run job.run 4 2 '=SUM(1,"2")' 6
    pmon tally job.run --json >tally.json
    rows() {
        pmon export job.run --format csv --table "$1" -o - 2>/dev/null | python3 -c 'import csv, json, sys; print(json.dumps(list(csv.DictReader(sys.stdin, restkey="extra"))))'
    }
    holds <(rows events) "all(length == 24 and .host_cpu_throttled_share != null) and any(.name == \"'=SUM(1,\\\"2\\\")\") and
        (map(select(.event == \"leave\")) | length == $(jq '[.calls[].count] | add' tally.json) and all(.host_cpu_busy_share != \"\"))"
    holds <(rows messages) "all(length == 32) and length == $(jq .messages.matched tally.json) and (map(.bytes | tonumber) | add) == $(jq '[.tasks[].sent.bytes] | add' tally.json)"
    holds <(rows load) 'all(length == 15) and (map(.host) | unique | length == 2 and all(.[1:2] == "="))'
}

# The count and the seconds of each state, from lines of "name<tab>seconds".
has_states() {
    jq -Rs --slurpfile tally tally.json -e --argjson slack "${2:-0}" '[split("\n")[] | select(. != "") | split("\t")] | group_by(.[0]) | map({name: .[0][0], count: length, s: (map(.[1] | tonumber) | add)}) as $theirs
        | ($tally[0].calls | map(select(.name != "(not recorded)")) | sort_by(.name)) as $ours | ($theirs | map([.name, .count])) == ($ours | map([.name, .count])) and
        ([$theirs, $ours] | transpose | all((.[0].s - .[1].inclusive_s | fabs) <= 2e-9 * .[0].count + $slack))' "$1"
}

matches_otf2_print() {
    local ticks
    ticks=$(otf2-print -G "$1" 2>/dev/null | sed -n 's/.*Ticks per Seconds: \([0-9]*\).*/\1/p')
    otf2-print "$1" 2>/dev/null >printed
    awk -F'"' -v ticks="$ticks" '{ split($1, w, " ") } w[1] == "ENTER" { t[w[2], ++d[w[2]]] = w[3] } w[1] == "LEAVE" { printf "%s\t%.12f\n", $2, (w[3] - t[w[2], d[w[2]]--]) / ticks }' printed >states
    has_states states "$2"
    holds tally.json "[.tasks[].sent.messages] | add == $(grep -cE '^MPI_I?SEND ' printed)"
    holds tally.json "[.tasks[].received.messages] | add == $(grep -cE '^MPI_I?RECV ' printed)"
}

works_with_everything() {
    pmon explain in.run 2>&1 | grep -q "This run was imported from"
    pmon predict in.run --cpu-speed 2 >/dev/null 2>&1
    local view
    for view in "${@:-combined}"; do
        loadview in.run --view "$view" -o "$view.png" 2>/dev/null
    done
}

@test "every Pajé sample has the counts and times of pj_dump" {
    need_shared_data
    local file
    for file in "$DATA"/paje/*.trace; do
        imports "$file"
        # pj_dump gives up on one, where a variable goes back in time. It is compared up to there.
        if ! pj_dump -n -l 9 "$file" >dumped 2>&1; then
            head -n $(($(sed -n 's/.*not time-ordered in (Line: \([0-9]*\).*/\1/p' dumped) - 1)) "$file" >part.trace
            pj_dump -n -l 9 part.trace >dumped
            imports part.trace
        fi
        awk -F', ' '$1 == "State" { print $8 "\t" $6 }' dumped >states
        has_states states
        holds tally.json ".messages.matched == $(grep -c ^Link dumped) and ([.marks[].count] | add // 0) == $(grep -c ^Event dumped) and ([.counters[].count] | add // 0) == $(grep -c ^Variable dumped)"
        diff <(awk -F', ' '$1 == "Link" { print $4 "," $5 }' dumped | sort) <(pmon export in.run --table messages -o - 2>/dev/null | tail -n +2 | cut -d, -f1,4 | sort)
        works_with_everything
    done
}

@test "the Score-P sample has those of otf2-print, and every view shows it" {
    need_shared_data
    imports "$DATA/otf2/ping-pong"
    matches_otf2_print "$DATA/otf2/ping-pong/traces.otf2" 0
    holds tally.json '.messages.matched == 16 and all(.tasks[]; .host == "quartz10" and .sent.bytes == 4177920) and any(.sites[]; .source == "ping-pong.c:5")'
    works_with_everything combined timeline cluster overview matrix histogram profile scatter surface source
    loadview in.run -o in.html 2>/dev/null
    loadview in.run -o in.pdf 2>/dev/null
}

# fetch_busy HOST SECOND: its CPU's busy percentage in that second, to HOST.busy. It fails until history has that.
fetch_busy() {
    on n1 loadmon fetch cpu.busy --hosts "$1" --from "$2" --to $(($2 + 1)) --step 1 --csv | tail -1 | grep -oE '[^,]+$' >"$1.busy"
}

@test "so has EZTrace's trace of hpcc, beneath which the hosts' history is laid" {
    sed 's/^1000  *Ns/100 Ns/' /usr/share/doc/hpcc/examples/_hpccinf.txt >hpccinf.txt
    on n1 mpirun.openmpi --oversubscribe --mca mpi_yield_when_idle 1 -x OPENBLAS_NUM_THREADS=1 -n 4 eztrace -t openmpi hpcc >/dev/null 2>&1 </dev/null
    imports hpcc_trace
    # Its ranks' clocks differ a little, and an event that would precede its cause is moved.
    matches_otf2_print hpcc_trace/eztrace_log.otf2 "$(jq '.clock | .corrected * .largest_correction_s' tally.json)"
    contains "$(cat said)" "the tasks' hosts"
    run -1 on n1 pmon import hpcc_trace -o loaded.run --load
    contains "$output" "--hosts"
    local host ended_s
    ended_s=$(stat -c %Y hpcc_trace)
    for host in n1 n2; do
        eventually fetch_busy $host "$ended_s"
    done
    on n1 pmon import hpcc_trace -o loaded.run --load --hosts n1,n2 --topology "$BATS_FILE_TMPDIR/map.json"
    for host in n1 n2; do
        holds <(pmon export loaded.run --table load -o - | grep ^$host | tail -1 | cut -d, -f5) "$(cat $host.busy) as \$busy | 100 * . - \$busy | fabs <= \$busy / 1000"
    done
    holds <(pmon tally loaded.run --json) '[.tasks[].host] == ["n1", "n1", "n2", "n2"] and (.links | length) > 0'
    loadview loaded.run -o loaded.png
}

@test "PVM's tracer file has the messages that the program counted" {
    mkfifo commands
    pmon lab exec n1 tracer -T pvm.sddf <commands >tracer.log 2>&1 3>&- &
    exec 4>commands
    eventually grep -q "Tracer connected" tracer.log
    eventually sh -c 'pmon lab exec n1 master1 && sleep 0.2 && grep -q newtask pvm.sddf'
    echo quit >&4
    wait $! || true # as it always does
    imports pvm.sddf
    holds tally.json "$(count_of pvm_recv) == $(grep -c '^"recv(0.0)" {' pvm.sddf) and .messages.matched == $(grep -c '^"recv(1.1)" {' pvm.sddf) and .messages.unmatched == 0 and
        ([.tasks[].host] | unique) == [\"n1\", \"n2\", \"n3\", \"n4\"] and any(.tasks[]; .name == \"slave1\" and .sent.bytes == 12)"
    contains "$(cat said)" 'Not carried over: records "host_sync(0)" (3)'
    works_with_everything
    eventually on n1 pmon import pvm.sddf -o loaded.run --load
}

@test "a mapping file gives other SDDF its meaning" {
    cat >old.sddf <<'END'
SDDFA
/* "Origin" "a test" */ ;;
#7:
// "what" "a burst"
"Burst" { double "Begin"; double "Length"; int "Node"; char "Kind"[]; int "Grid"[][]; };;
#8: "Message" { double "Begin"; int "Node"; int "To"; int "Size"; };;
#9: "Arrival" { double "Begin"; int "Node"; int "From"; };;
#10: "Noise" { int "Node"; };;
%3: ;;
"Burst" { 0.5, 1.5e0, 0, [6] { "solve" }, [2][2] { { 1, 2 }, { 3, 4 } } };;
"Message" { 1.0, 0, 1, 640E-1 };; "Noise" { 1 };;
"Arrival" { 1.25, 1, 0 };;
END
    run -1 pmon import old.sddf -o in.run
    contains "$output" "--mapping FILE"
    cat >old.map <<'END'
defaults seconds=Begin task=Node   # of all
record Burst state name=Kind other-seconds=Length
record Message send peer=To bytes=Size
record Arrival receive peer=From bytes=64
END
    imports old.sddf --mapping old.map
    holds tally.json '.wall_s == 1.5 and .calls[0].name == "solve" and .messages.matched == 1 and .tasks[0].sent.bytes == 64 and .tasks[1].received.bytes == 64 and any(.notes[]; contains("\"Noise\" (1)"))'
    sed -i s/=To/=Too/ old.map
    run -1 pmon import old.sddf --mapping old.map -o bad.run
    contains "$output" 'old.sddf:11: "Message" has no number "Too", which old.map:3 takes as its peer'
}

@test "whole states that begin or end together nest by their lengths, in any order" {
    printf '%s\n' SDDFA '#1: "S" { int "At"; int "For"; char "Name"[]; };;' '"S" { 5, 1000000000, [5] { "next" } };;' \
        '"S" { 1, 1000000000, [6] { "inner" } };;' '"S" { 1, 2000000000, [6] { "outer" } };;' '"S" { 3, 2000000000, [6] { "later" } };;' >states.sddf
    echo 'record S state task=0 seconds=At name=Name other-nanoseconds=For' >states.map
    imports states.sddf --mapping states.map
    holds tally.json '[.calls[] | [.name, .inclusive_s]] | sort == [["inner", 1], ["later", 2], ["next", 1], ["outer", 2]]'
    loadview in.run --view timeline --rows cpu --from 1s -o rows.svg
    contains "$(svg_text rows.svg)" "any CPU"
}

@test "text reads the same however it was saved" {
    make_run job.run 3 2 'two wörds' 4
    local format change
    for format in paje sddf; do
        pmon export job.run -o plain.$format 2>/dev/null
        for change in "sed 's/\$/\r/'" "printf '\357\273\277'; cat" "sed -E 's/^([^\"]*) /\1\t /; s/^/\t/'" "sed '1~3i # a remark\n'" "head -c -1" "tr '\n' '\r'" \
            "iconv -t UTF-16" "iconv -t LATIN1" "sed -E '/^[0-9]+ [0-9.]+ t/s/ (t[0-9]+) / \"\1\" /'"; do
            LC_ALL=C.UTF-8 sh -c "$change" <plain.$format >saved
            imports saved
            keeps essence
        done
    done
}

refuses() {
    run -1 pmon import "$1" -o bad.run
    [[ $output =~ $2 ]] || { echo "$output" && return 1; }
    [[ -z $(compgen -G 'bad.run*') ]]
}

@test "a truncated or damaged file gets its place and cause, and leaves no run" {
    make_run job.run 3 2 - 40
    local format
    for format in paje sddf otf2; do pmon export job.run -o whole.$format 2>/dev/null; done
    head -n 300 whole.paje >short
    refuses short "short:300: the file is truncated"
    { head -n 299 whole.paje && printf '12 0.5'; } >short
    refuses short "short:300: event 12 has 3 fields, but this line has 1"
    head -n 3 whole.paje >short
    refuses short "short:3: the file ends inside a definition"
    sed '300s/ [0-9.]* / 1.2.3 /' whole.paje >bad
    refuses bad 'bad:300: "1.2.3" is not a time'
    sed '300s/.*/12 9.0 nobody S/' whole.paje >bad
    refuses bad 'bad:300: there is no container "nobody"'
    sed '300s/ /\x0/' whole.paje >bad
    refuses bad "bad:300: there is a zero byte"
    head -n 300 whole.sddf >short
    refuses short "short:300: the file is truncated"
    head -n 300 whole.sddf | head -c -5 >short
    refuses short "short:300: the file ends where there should be"
    sed '300s/,/;/' whole.sddf >bad
    refuses bad 'bad:300: there should be ","'
    { head -n 300 whole.paje && head -c 2000000 /dev/zero | tr '\0' x; } >bad
    refuses bad "bad:301: the line is longer than the limit"
    { head -n 300 whole.paje && yes '10 9 t0 S s0' | head -n 70000; } >bad
    refuses bad "limit of 65,536 states within each other"
    : >empty
    refuses empty "empty is empty"
    refuses job.run/manifest.json "not a trace that pmon reads"
    refuses nothing "cannot read nothing"
    truncate -s -300 whole/1.evt
    refuses whole.otf2 "whole/1.evt is truncated or damaged at event [0-9]+"
    truncate -s 200 whole.def
    refuses whole.otf2 "whole.def is missing, truncated or damaged"
    run -1 pmon import whole.paje -o job.run
    contains "$output" "never overwritten"
}

paje_definition() {
    echo "%EventDef $1 $2" && printf '%% %s string\n' "${@:3}" && echo %EndEventDef
}

# Imports these events of the containers a, b and c, written as SimGrid would.
imports_paje() {
    {
        paje_definition PajeDefineContainerType 0 Alias Type Name
        paje_definition PajeDefineStateType 1 Alias Type Name
        paje_definition PajeDefineLinkType 2 Alias Type StartContainerType EndContainerType Name
        paje_definition PajeCreateContainer 3 Time Alias Type Container Name
        paje_definition PajePushState 4 Time Type Container Value
        paje_definition PajePopState 5 Time Type Container
        paje_definition PajeStartLink 6 Time Type Container Value StartContainer Key
        paje_definition PajeEndLink 7 Time Type Container Value EndContainer Key
        paje_definition PajeDefineVariableType 8 Alias Type Name
        paje_definition PajeSetVariable 9 Time Type Container Value
        printf '%s\n' '0 R 0 MPI' '1 S R STATE' '2 L 0 R R LINK' '8 V R speed' '3 0 c R 0 cable' '3 0 a R 0 alpha' '3 0 b R 0 beta' "$@"
    } >simgrid.trace
    imports simgrid.trace
}

# shown VIEW [OPTION]...: the text of that picture of the imported run.
shown() {
    loadview in.run --view "$@" -o view.svg 2>/dev/null
    xmllint --xpath '//*[local-name() = "text"]/text()' view.svg
}

LATE_SENDER=('4 1 S a PMPI_Wait' '4 3 S b PMPI_Send' '6 3 L 0 PTP b k' '5 3 S b' '5 3 S a' '7 3 L 0 PTP a k')

@test "a link that ends as its wait is popped, as in SimGrid's traces, was waited for" {
    imports_paje "${LATE_SENDER[@]}"
    holds tally.json '[.waits[] | [.call, .wait_s]] == [["PMPI_Wait", 2]]'
}

@test "messages that have only one end are not priced as the job's own" {
    imports_paje '4 1 S a PMPI_Send' '6 1 L 0 PTP a k' '5 8 S a' '4 8 S b PMPI_Wait' '5 9 S b'
    holds <(pmon explain in.run --json) '.verdict == "unknown" and all(.findings[]; .cause != "communication")'
}

@test "collectives that are only states are matched where all ranks made them alike" {
    imports_paje '4 1 S a PMPI_Allreduce' '4 4 S b PMPI_Allreduce' '5 4 S a' '5 4 S b' '4 5 S a PMPI_Allreduce' '4 8 S b PMPI_Allreduce' '5 8 S a' '5 8 S b'
    holds tally.json '[.waits[] | [.call, .count, .wait_s]] == [["PMPI_Allreduce", 2, 6]] and any(.notes[]; contains("2 collectives of them all"))'
    holds <(pmon explain in.run --json) '.findings[0] | .cause == "imbalance" and .tasks == [1]'
    # One barrier is left before the other is entered, and only one rank broadcasts.
    imports_paje '4 1 S a PMPI_Barrier' '5 2 S a' '4 3 S b PMPI_Barrier' '4 3 S a PMPI_Bcast' '5 4 S b' '5 4 S a'
    holds tally.json '.waits == [] and any(.notes[]; contains("3 collective calls, so their waits are unknown"))'
}

@test "a part of SimGrid's platform, with only variables and wiring, is no task" {
    imports_paje '9 0 V c 100' '6 0 L 0 topology c w' '7 0 L 0 topology a w' "${LATE_SENDER[@]}"
    holds tally.json '[.tasks[] | .name, .rank] == ["alpha", 0, "beta", 1] and [.counters[] | .name, .last_value] == ["speed (cable)", 100]'
}

@test "links that may be old SimGrid's wiring are counted, and called doubtful" {
    imports_paje '6 0 L 0 G b w' '7 0 L 0 G a w' "${LATE_SENDER[@]}"
    holds tally.json '.messages.matched == 2 and any(.notes[]; startswith("Of its links, 1 may be cables"))'
}

@test "Score-P's meters and GPUs are neither tasks nor hosts, and each rank has its name" {
    # shellcheck disable=SC2046 # several words
    cc "$SOURCE/tests/support/scorep_locations.c" $(otf2-config --cflags --ldflags --libs) -o write
    ./write
    imports scorep
    holds tally.json '[.tasks[] | .name, .rank, .host, .busy_s] == ["MPI Rank 0", 0, "n1", 0.25, "MPI Rank 1", 1, "n1", 1] and .efficiency.load_balance == 0.625'
    holds tally.json '[.counters[] | .name, .count] == ["power", 3, "kernel (HIP[0:1])", 4]'
}

@test "a trace with no states has no computing" {
    imports_paje '6 1 L 0 PTP b k' '7 3 L 0 PTP a k'
    holds tally.json 'all(.tasks[]; .busy_s == 0 and .unrecorded_s == 3) and .efficiency.parallel == null and .messages.matched == 1
        and .waits == [] and .critical_stretches == []'
    holds <(pmon explain in.run --json) '.time.compute_s == 0 and .findings == []'
    local view
    for view in overview profile; do
        contains "$(shown $view)" "100% of the tasks' time was not recorded"
    done
    [[ $(shown combined) != *computing* ]]
    pmon export in.run -o out.paje 2>/dev/null
    imports out.paje
    holds tally.json 'all(.tasks[]; .busy_s == 0)'
}

@test "sizes, tags and faults that a trace lacks are unknown, in every output" {
    imports_paje "${LATE_SENDER[@]}"
    contains "$(cat said)" "the sizes of messages; the tags of messages"
    holds tally.json '.tasks[1] | .sent == {messages: 1, bytes: null} and .major_faults == null and .sleep_s == null'
    holds tally.json '.sizes == [] and .matrix[0].bytes == null and .matrix[0].latency_s == null'
    holds <(pmon tally in.run --tag 0 --json 2>/dev/null) '.messages.matched == 0'
    [[ $(pmon export in.run --table messages -o - 2>/dev/null | tail -1 | cut -d, -f2,5,7,8) == 1,0,, ]]
    pmon export in.run -o out.json 2>/dev/null
    holds out.json '[.traceEvents[] | select(.name == "send").args] == [{peer: 0}]'
    contains "$(pmon export in.run -o out.otf2 2>&1)" "unknown sizes of messages, which became 0 (1)"
    contains "$(shown histogram --measure size)" "sizes of messages are unknown"
    loadview in.run -o report.pdf 2>/dev/null
    run -1 grep -w "0 B" <(pdftotext report.pdf - && pmon tally in.run 2>&1)
}

@test "with no load and no map, nothing is healthy or idle, and containers keep their names" {
    imports_paje '4 0 S a work' '4 0 S b work' '5 1 S a' '5 1 S b'
    holds <(pmon explain in.run --json) '.verdict == "unknown" and .healthy == null and all(.checked[]; .status == "unknown")'
    run -1 grep -iwE "healthy|idle" <(pmon explain in.run 2>&1 && shown combined)
    [[ $(shown timeline | grep -xE 'alpha|beta|rank .' | xargs) == "alpha beta" ]]
    contains "$(shown profile)" beta
}
