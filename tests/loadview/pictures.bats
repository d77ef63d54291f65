#!/usr/bin/env bats
# bats file_tags=sturdy

load ../helpers

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    make_run job.run 4 4 backup
}

teardown() {
    [[ -z ${server:-} ]] || kill "$server" 2>/dev/null || true
}

is_png() {
    [[ $(head -c 4 "$1" | tail -c 3) == PNG ]]
}

@test "configview draws every node, with text that stays text" {
    sed 's|"n2"|"<b>\&é"|' job.run/topology.json >map.json
    for type in png PDF svg; do
        configview map.json -o "map.$type"
    done
    is_png map.png
    contains "$(pdftotext map.PDF -)" "<b>&é"
    contains "$(svg_text map.svg)" "4 hosts on 1 switch"
    [[ $(xmllint --xpath 'count(//*[local-name() = "b"])' map.svg) == 0 ]]
}

@test "a bad map or an unknown type leaves the old picture alone" {
    echo old >map.png
    echo '{"format": "pmon-topology", "version": 1, "nodes": [{}]}' >bad.json
    run -1 configview bad.json -o map.png
    contains "$output" "bad.json: nodes[0]"
    run -2 configview job.run/topology.json -o map.bmp
    run -1 loadview job.run -o nowhere/job.png
    [[ $(cat map.png) == old ]]
}

@test "an interruption leaves the old picture, report or page alone" {
    for type in png pdf html; do
        echo old >"out.$type"
        # The signal comes just as it has begun to catch them.
        run -1 env --default-signal=INT strace -qq -o /dev/null -e inject=rt_sigaction:signal=INT:when=6+ loadview job.run -o "out.$type"
        contains "$output" interrupted
        [[ $(cat out."$type"*) == old ]]
    done
}

@test "a chart of tasks that sent each other nothing shows their calls, and says what it lacks" {
    loadview job.run --view scatter --task 3 -o one.svg
    contains "$(svg_text one.svg)" calls
    loadview job.run --view matrix --task 3 --measure wait -o one.svg
    contains "$(svg_text one.svg)" "No waits"
}

@test "the report has the diagnosis on page one, then the views and tables under bookmarks" {
    make_run solver.run 4 4 - 30
    loadview solver.run -o job.pdf
    page() { pdftotext -f "$1" -l "$1" job.pdf -; }
    contains "$(page 1)" "n4 was busy"
    contains "$(page 1)" "Try: leave n4 out"
    contains "$(page 2)" "The cluster at"
    for word in memory paging network "task 3" "held up by n4" "critical path"; do
        contains "$(page 3)" "$word"
    done
    contains "$(pdftotext -layout -f 11 -l 11 job.pdf - | tr -s ' ')" "pvm_send 120 24 ms 24 ms 200 µs"
    [[ $(pdftohtml -xml -stdout -i job.pdf | sed -n 's/<item page="\([0-9]*\)">\(.*\)<.*/\1 \2/p' | xargs) == \
        "1 Diagnosis 2 Map 3 Timeline 4 Overview 5 Load 6 Profile 7 Messages 8 Durations 9 Source 10 Tasks 11 Calls and regions" ]]
}

@test "in a PDF of frames, the caption waits for its moment" {
    loadview job.run -o job.pdf --animate
    contains "$(pdfinfo job.pdf | tr -s ' ')" "Pages: 24"
    page() { pdftotext -f "$1" -l "$1" job.pdf -; }
    [[ $(page 5) != *"is holding up"* ]]
    contains "$(page 6)" "n4 is holding up the job"
    contains "$(page 24)" "“backup” on n4 cost the job 400 ms"
}

@test "an animation has the size and speed asked for" {
    loadview job.run -o job.gif --size 640x480 --speed 2 --fps 10
    contains "$(giftext job.gif)" "Width = 640, Height = 480"
    [[ $(giftext job.gif | grep -c '^Image #') == 7 ]]
}

@test "a GIF and PNG frames have as many frames as asked for, all different" {
    loadview job.run -o job.gif --duration 2 --fps 5
    [[ $(giftext job.gif | grep -c '^Image #') == 10 ]]
    loadview job.run -o 'frames/%04d.png' --duration 2 --fps 5
    is_png frames/0009.png
    [[ $(md5sum frames/* | cut -d' ' -f1 | sort -u | wc -l) == 10 ]]
}

@test "an MP4 is made by ffmpeg, and its absence is explained" {
    run -1 env PATH="$PMON_BUILD/bin" loadview job.run -o job.mp4
    contains "$output" "needs ffmpeg"
    [[ $(ls) == job.run ]]
    command -v ffprobe || skip "needs ffmpeg"
    loadview job.run -o job.mp4 --duration 1 --fps 5
    [[ $(ffprobe -v error -show_entries stream=nb_frames -of csv=p=0 job.mp4) == 5 ]]
}

VIEWS=(combined timeline cluster overview matrix histogram profile scatter surface "surface --3d" source counters memory)

@test "every view draws 2 to 1,000 tasks, a crashed run, no map, and an empty window" {
    make_run 2.run 2 1 - 12
    make_run 1000.run 1000 250 - 24
    make_run crashed.run 8 4 "узел 計算" 12 crash
    rm 2.run/topology.json
    for view in "${VIEWS[@]}"; do
        read -ra words <<<"--view $view"
        for run in 2 1000 crashed; do
            PATH=$([[ $run == 1000 ]] || echo "${PMON_SANITIZED:-}/bin:")$PATH ASAN_OPTIONS=detect_leaks=0 loadview $run.run "${words[@]}" -o $run.svg
            contains "$(svg_text $run.svg)" solver
        done
        contains "$(svg_text crashed.svg)" "did not finish"
        loadview 2.run "${words[@]}" --from 159.9ms --to 1 -o empty.svg
        run -1 grep -wE "nan|inf" empty.svg
    done
}

@test "each chart's title states what it found" {
    make_run solver.run 4 2 - 30
    title() { loadview solver.run --view "$@" -o view.svg && svg_text view.svg | head -1; }
    contains "$(title matrix --measure count)" "4 pairs had even shares of the 120 messages"
    contains "$(title histogram --call pvm_send)" "100% of the 120 calls took from 131 µs to 262 µs"
    contains "$(title profile --task 3)" "relax took 78% of the tasks' time"
    contains "$(title source --task 3)" "relax at solver.c:6 took 78%"
    contains "$(svg_text view.svg)" "pvm_recv(left, EDGE);"
    contains "$(title surface)" "n2 had the most"
    contains "$(title scatter --measure cpu,duration --call relax --task 3)" "Duration rises with CPU load of the host, in 30 calls"
    contains "$(title matrix --to 1ms)" "No messages"
    contains "$(title overview --hide waiting)" "less those that are hidden"
    [[ $(title overview --highlight messages) == "$(title overview)" ]]
}

@test "a subtitle that is too long loses whole sentences, and keeps what the run lacks" {
    make_run crashed.run 4 2 nightly-backup 30 crash
    loadview crashed.run -o view.svg
    local subtitle
    subtitle=$(svg_text view.svg | sed -n 2p)
    [[ $subtitle == "solver took "*"did not finish; it was last seen in pvm_recv at solver.c:10." ]]
    [[ $subtitle != *@(…|The cluster slowed it)* ]]
}

@test "rows are chosen, ordered, shifted and hidden" {
    make_run solver.run 4 2 - 30
    rows() { loadview solver.run --view timeline "$@" -o view.svg && svg_text view.svg | grep -E '^(task [0-9]|CPU [0-9]|[0-9] tasks)' | xargs; }
    [[ $(rows --task 3,0,2) == "task 3 task 2 task 0" ]]
    [[ $(rows --task 3,0,2 --hide load) == "task 3 task 0 task 2" ]]
    [[ $(rows --host n2,n1 --shift n1=-5ms) == "task 2 task 3 task 0* task 1*" ]]
    [[ $(rows --sort computing) == "task 3 "* ]]
    [[ $(rows --rows host) == "2 tasks 2 tasks" ]]
    [[ $(rows --rows cpu --host n2) == "CPU 0 CPU 1" ]]
    rows --hide waiting,messages,path --highlight 'pvm_b*'
    contains "$(svg_text view.svg)" highlighted
    [[ $(svg_text view.svg) != *@(waiting for|message|critical|collective)* ]]
}

@test "the strip of memory reaches what the hosts have, and not what they use" {
    make_run solver.run 4 2 - 30
    loadview solver.run --view timeline -o view.svg
    contains "$(svg_text view.svg)" "memory, to 954 MiB"
}

@test "the key accounts for the messages that have no arrow, and for the map's dots" {
    make_run solver.run 4 2 - 600
    key() { loadview solver.run "$@" -o view.svg && svg_text view.svg; }
    [[ $(key) =~ only\ [0-9.k]+\ of\ 2.4k\ messages ]]
    contains "$(svg_text view.svg)" "messages under way, or sent in the last"
    contains "$(key --rows host --to 0.1)" "20 more stay within a row"
    contains "$(key --task 1 --to 0.1)" "to or from a task not shown"
    contains "$(key --view cluster --shift n2=1s)" "n2*"
}

@test "an option that the kind of file has no use for is mentioned" {
    for idle in "report.pdf --size 640x480" "view.svg --duration 2" "view.svg --speed 2" "page.html --fps 5" \
        "view.svg --max-size 1M" "view.svg --port 80"; do
        read -ra words <<<"$idle"
        run -0 loadview job.run -o "${words[@]}"
        contains "$output" "${words[1]} has no effect here"
    done
    run -0 loadview job.run -o view.svg --size 640x480
    [[ $output != *"no effect"* ]]
}

@test "wrong options are named" {
    for wrong in "--view nope" "--rows rack" "--size 10x10" "--speed 0" "--view matrix --measure cpu" "--view scatter --measure size" \
        "--measure size" "--to 1 --from 2" --animate --serve; do
        read -ra words <<<"$wrong"
        run -2 loadview job.run "${words[@]}" -o view.svg
        last=${wrong##*--}
        contains "${lines[0]}" "--${last% *}"
    done
    for wrong in "--from 1h" "--task 4" "--host n9" "--hide nope" "--shift n9=1s" "--call nope" "--at 5"; do
        read -ra words <<<"$wrong"
        run -1 loadview job.run "${words[@]}" -o view.svg
        contains "$output" "${words[0]}"
    done
    run -2 loadview job.run --view matrix -o view.gif
    [[ $(ls) == job.run ]]
}

@test "a region's name is only text in every output" {
    make_run odd.run 2 2 '</script><b>' 6
    for view in timeline profile source; do
        loadview odd.run --view $view -o odd.svg
        contains "$(svg_text odd.svg)" '&lt;/script&gt;&lt;b&gt;'
        [[ $(xmllint --xpath 'count(//*[local-name() = "b"])' odd.svg) == 0 ]]
    done
    loadview odd.run -o odd.pdf
    contains "$(pdftotext odd.pdf -)" '</script><b>'
    loadview odd.run -o odd.html
    run -1 grep -F '<b>' odd.html
}

@test "a large run keeps its index, which serves without the events and is made anew if they change" {
    make_run big.run 4 2 - 6000
    loadview big.run -o first.svg
    cp -r big.run moved.run
    for stream in moved.run/streams/*; do # the same sizes, but nothing to read
        head -c "$(stat -c %s "$stream")" /dev/zero >blank && mv blank "$stream"
    done
    loadview moved.run -o moved.svg
    diff <(svg_text first.svg) <(svg_text moved.svg)

    sed -i 's/"n2"/"m2"/' big.run/{manifest,topology}.json
    loadview big.run -o renamed.svg
    contains "$(svg_text renamed.svg)" "m2 was busy"

    dd if=/dev/zero of=big.run/index bs=1k seek=1 count=$(($(stat -c %s big.run/index) / 2048)) conv=notrunc status=none
    run -1 loadview big.run -o damaged.svg
    contains "$output" "big.run/index is damaged. Remove it"
    [[ ! -e damaged.svg ]]
    truncate -s 100 big.run/index
    loadview big.run -o mended.svg
    diff <(svg_text renamed.svg) <(svg_text mended.svg)
}

@test "an index of an older version is made anew, in memory if the run is read-only" {
    make_run big.run 4 2 backup 6000
    loadview big.run -o first.svg
    printf '\001' | dd of=big.run/index bs=1 seek=8 conv=notrunc status=none
    cp big.run/index old

    chmod -R a-w big.run
    unshare --user loadview big.run -o read-only.svg # there, not even root may write to it
    chmod -R u+w big.run
    cmp first.svg read-only.svg
    cmp old big.run/index

    loadview big.run -o renewed.svg
    cmp first.svg renewed.svg
    run -1 cmp -n 16 old big.run/index
}

@test "a big run's page is reduced to the size asked for, and says so" {
    make_run big.run 4 2 - 6000
    run -0 loadview big.run -o big.html --max-size 300K
    contains "$output" "is reduced to stay under 300 KiB"
    (($(stat -c %s big.html) <= 300 * 1024))
    run -1 loadview big.run -o tiny.html --max-size 10K
    contains "$output" "Raise --max-size"
}

@test "the server answers only on loopback and behind its token" {
    loadview job.run --serve >address 2>/dev/null 3>&- &
    server=$!
    eventually grep -q http address
    url=$(cat address)
    status() { curl --noproxy '*' -s -o answer -w '%{http_code}' "$1"; }
    [[ $url =~ ^http://127\.0\.0\.1:([0-9]+)/[0-9a-f]{32}/$ ]]
    [[ $(ss -Hltn "sport = ${BASH_REMATCH[1]}" | awk '{ print $4 }') == 127.0.0.1:* ]]
    [[ $(status "$url") == 200 && $(status "${url%/*/}/") == 403 && $(status "${url%?/}x/slice") == 403 ]]
    [[ $(status "${url}slice?from_ns=0&to_ns=1000000000&columns=10&tasks=3") == 200 ]]
    holds answer '.tracks | has("calls 3") and (has("calls 2") | not)'
    for query in "" "from_ns=5&to_ns=5&columns=1" "from_ns=0&to_ns=9&columns=0" "from_ns=0&to_ns=9&columns=1&tasks=4" "%%&&="; do
        [[ $(status "${url}slice?$query") == 400 ]]
    done
    [[ $(status "${url}longest?sites=0&most=1") == 200 ]]
    for query in "" "sites=0" "sites=0&most=0" "sites=9999&most=1"; do
        [[ $(status "${url}longest?$query") == 400 ]]
    done
    kill "$server"
    wait "$server"
}

@test "a process's name is only text, in pictures and on the terminal" {
    make_run odd.run 2 2 $'<a>%s\033[2J\xff'
    loadview odd.run -o odd.svg
    contains "$(svg_text odd.svg)" '&lt;a&gt;%s\x1b[2J'
    run -0 pmon explain odd.run
    contains "$output" '<a>%s\x1b[2J'
    [[ $output != *$'\033'* ]]
    holds <(pmon explain odd.run --json) '.findings[0].process == "<a>%s\u001b[2J\ufffd"'
}
