#!/usr/bin/env bats
# shellcheck disable=SC2154
# bats file_tags=serial

load ../helpers

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
    lab_down
    leave_public_directory
}

# A command and, as its help lists them, all below it.
commands_under() {
    echo "$*"
    "$@" --help | awk '/^Commands/ { on = 1; next } /^$/ { on = 0 } on && /^  [a-z]/ { print $1 }' |
        while read -r name; do commands_under "$@" "$name"; done
}

@test "every command has help with examples, a version, a man page, and exit 2 for wrong usage" {
    local program command count=0
    for program in pmon pmond netprobe loadmon configview loadview; do
        while read -ra command; do
            contains "$("${command[@]}" --help)" "Examples:"
            [[ $("${command[@]}" --version) == "$program "[0-9]* ]]
            grep -qx ".B ${command[*]}" "$PMON_BUILD/man/$program.1"
            run -2 --separate-stderr "${command[@]}" --no-such-option
            [[ -z $output && -n $stderr ]]
            count=$((count + 1))
        done < <(commands_under "$program")
    done
    ((count >= 17))
}

@test "a bad value is refused with its option's name, and --host and --task take a plural" {
    make_run job.run 4 2 hog
    local line words option
    while read -r line; do
        read -ra words <<<"${line%:*}"
        for option in ${line#*:}; do
            run "${words[@]}" "--$option" '[bad' </dev/null
            ((status == 1 || status == 2))
            contains "${lines[0]}" "--$option"
            contains "${lines[0]}" '[bad' # so it is not the option that was refused
        done
    done <<END
pmon tally job.run: from to task host tag
pmon predict job.run: bandwidth latency grain host-count
pmon watch job.run: interval patience task
pmon import nothing -o new.run: time-unit start
pmon lab fault cpu n1: after for workers size
loadview job.run -o job.gif: from to task host duration fps at port max-size shift size speed
loadmon fetch: from to step
loadmon who: at from to
loadmon top: interval
netprobe load: seconds
END
    pmon tally job.run --host n1 --task 0 >singular
    diff singular <(pmon tally job.run --hosts n1 --tasks 0)
    run -2 pmon export job.run --format otf2 -o -
    run -2 pmon run --max-size 5G -o new.run -- true
    run -2 loadview job.run --view matrix --measure size,count -o job.png
}

@test "a result that cannot be written is a failure" {
    make_run job.run 2 2 hog
    run -1 sh -c 'pmon tally job.run >/dev/full'
    contains "$output" "cannot write"
}

@test "an installation works from any prefix, even one with a space" {
    make -s -C "$PMON_BUILD" install DESTDIR="$PWD/my root"
    PATH="$PWD/my root/usr/local/bin:/usr/bin:/bin"
    lab_up <<<$'switch s\nhost n1 n2 on s'
    on n1 pmon run -o job.run -- master1
    holds <(pmon tally job.run --json) '.complete and (.tasks | length) == 7'
    [[ -s "my root/usr/local/share/man/man1/pmond.1" ]]
}

@test "an ordinary user with no pmond traces, explains and draws from an installation of their own" {
    need_root
    PUBLIC=$(mktemp -d /tmp/pmon-public-XXXXXX)
    make -s -C "$PMON_BUILD" install DESTDIR="$PUBLIC"
    chown -R 4242 "$PUBLIC"
    cd "$PUBLIC"
    mine() { as_user 4242 env PATH="$PUBLIC/usr/local/bin:/usr/bin:/bin" PMON_RUN_DIR=/nowhere TMPDIR="$PUBLIC" "$@"; }
    mine pmon run -o job.run -- mpirun.openmpi -n 2 --oversubscribe usr/local/lib/pmon/examples/stencil.openmpi 100 20 </dev/null
    holds <(mine pmon tally job.run --json) '.complete and (.tasks | length) == 2 and .messages.matched > 0'
    mine pmon explain job.run
    mine loadview job.run -o job.png
}

@test "a program builds with the installed pkg-config file, and runs traced or not" {
    local flags
    make -s -C "$PMON_BUILD" install DESTDIR="$PWD/root"
    read -ra flags < <(PKG_CONFIG_SYSROOT_DIR=$PWD/root PKG_CONFIG_LIBDIR=root/usr/local/lib/pkgconfig pkg-config --cflags --libs pmon)
    printf '#include <pmon.h>\nint main(void) { pmon_begin("mine"); pmon_end(); return 0; }\n' >own.c
    cc own.c "${flags[@]}" -o own
    ./own
    pmon run -o own.run -- ./own
    holds <(pmon tally own.run --json) '[.calls[] | [.name, .count]] == [["mine", 1]]'
}

@test "the trace library needs only libc and exports only wrappers" {
    local library=$PMON_BUILD/lib/pmon/libpmon-trace.so
    readelf -d "$library" | grep NEEDED >needed
    run -1 grep -vE 'lib(c|dl|pthread)\.so|ld-linux' needed
    nm -D --defined-only "$library" >exported
    grep -q ' MPI_Send$' exported
    nm -D --defined-only "$(cc -print-file-name=libc.so.6)" | sed 's/.* //; s/@.*//' >in_libc
    run -1 grep -viE ' (GOMP_|ompt_start_tool$|pvm_|p?mpix?_|pmon_trace_(note|construct|reference|block|yield)$|__cyg_profile_func_(enter|exit)$)' <(grep -vwFf in_libc exported)
}

# bats test_tags=alone
@test "the demo leaves its diagnosis, the map, the animation and the PDF" {
    run -0 "$SOURCE/scripts/demo" out
    contains "$output" "n4 was busy: “backup”"
    holds out/topology.json '[.nodes[].kind] | group_by(.) | map(length) == [6, 3]'
    holds <(pmon explain out/cg.run --json) '.findings[0] | .cause == "cpu-contention" and .host == "n4" and .process == "backup" and .waiting_tasks == [0, 1, 2, 4, 5]'
    [[ -s out/map.png && -s out/cg.png ]]
    (($(giftext out/cg.gif | grep -c '^Image #') >= 96))
    contains "$(pdftotext out/cg.pdf -)" "n4 is holding up the job"
    [[ -z $(find /tmp -maxdepth 1 -name 'pmon-demo-*') ]]
    run -1 "$SOURCE/scripts/demo" .
    contains "$output" "holds other files"
}

@test "stored data of format version 1 opens whole" {
    local fixtures=$SOURCE/tests/fixtures/v1
    diff <(pmon tally "$fixtures/master1.run" --json | jq -c '.wall_s, .messages, [.tasks[] | .host, .sent.bytes]') "$fixtures/master1.txt"
    diff <(pmon tally "$fixtures/mpi.run" --json | jq -c '.wall_s, .messages, .marks, .counters, ([.sites[] | [.call, .source, .count]] | sort), [.calls[] | [.name, .count, .bytes]]') "$fixtures/mpi.txt"
    configview "$fixtures/master1.run/topology.json" -o map.svg
    loadview "$fixtures/master1.run" -o run.svg
    grep -q '>n4<' map.svg
    grep -q '>n4<' run.svg
    # Three ranks, and three parts of 40 bytes. Version 1 stored one part.
    holds <(pmon tally "$fixtures/bytes.run" --json) "$(count_of MPI_Alltoall bytes) == 360 and $(count_of MPI_Ireduce_scatter_block bytes) == 360"
}

@test "stored data of format versions 2 and 3 opens whole" {
    local fixtures
    for fixtures in "$SOURCE"/tests/fixtures/v{3,2}; do
        pmon tally "$fixtures/mpi.run" --json >tally.json
        diff <(jq -c '.wall_s, .complete, .messages, [.tasks[].sent.messages], ([.calls[] | [.name, .count, .bytes]] | sort)' tally.json) "$fixtures/mpi.txt"
    done
    holds tally.json '.notes | join(" ") | test("callback.*max-size")'
    pmon explain "$SOURCE/tests/fixtures/v3/mpi.run" --json | holds - '.findings[0] | [.cause, .host, .process] == ["cpu-contention", "n2", "backup"]'
    holds <(pmon tally "$SOURCE/tests/fixtures/v3/node.run" --json) '[.threads[] | .kind, .cpus] == ["openmp", "0"] and any(.files[]; .name == "out.0" and .written_bytes == 100000)'
    holds <(pmon explain "$SOURCE/tests/fixtures/v3/node.run" --json) '(.steps | length) == 2 and any(.findings[]; .cause == "binding")'
    holds <(pmon explain "$SOURCE/tests/fixtures/v3/killed.run" --json) '.findings[0] | .process == "backup" and (.lost_s - 0.96 | fabs) < 0.02'
}

# What bash offers for the end of a line.
completions_of() {
    bash -c 'source /usr/share/bash-completion/bash_completion; source "$1"; COMP_LINE=$2 COMP_POINT=${#2}
        read -ra COMP_WORDS <<<"$2"; [[ $2 != *" " ]] || COMP_WORDS+=(""); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        _pmon_complete 2>/dev/null; echo "${COMPREPLY[*]}"' - "$PMON_BUILD/etc/completions/${1%% *}" "$1"
}

@test "bash completes subcommands, options and files" {
    cd "$BATS_TEST_TMPDIR"
    mkdir cg.run
    [[ $(completions_of 'pmon ex') == 'explain export' && $(completions_of 'pmon lab f') == fault ]]
    [[ $(completions_of 'pmon run --ha') == --hang-after && $(completions_of 'pmon run --out') == --output ]]
    [[ $(completions_of 'pmon explain c') == cg.run && $(completions_of 'pmon run --last c') == '' ]]
    [[ $(completions_of 'pmon run -o c') == cg.run && $(completions_of 'pmon run -- netpro') == netprobe* ]]
    [[ $(completions_of 'netprobe m') == map && $(completions_of 'loadmon w') == who ]]
    local command
    for command in pmond configview loadview; do
        [[ $(completions_of "$command --vers") == --version ]]
    done
}
