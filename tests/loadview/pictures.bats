#!/usr/bin/env bats

load ../helpers

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    make_run job.run 4 4 backup
}

is_png() {
    [[ $(head -c 4 "$1" | tail -c 3) == PNG ]]
}

svg_text() {
    xmllint --xpath '//*[local-name() = "text"]/text()' "$1"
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

@test "the PDF is the overview and then frames, in which the caption waits for its moment" {
    loadview job.run -o job.pdf
    contains "$(pdfinfo job.pdf | tr -s ' ')" "Pages: 25"
    page() { pdftotext -f "$1" -l "$1" job.pdf -; }
    for word in "n4 was busy" memory paging network "task 3" "waiting because of n4"; do
        contains "$(page 1)" "$word"
    done
    [[ $(page 3) != *"is holding up"* ]]
    contains "$(page 13)" "n4 is holding up the job"
    contains "$(page 25)" "“backup” on n4 cost the job 400 ms"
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

@test "every view draws 2 to 1,000 tasks, a window, and a run with no map" {
    make_run 2.run 2 1 hog
    make_run 1000.run 1000 250 hog
    rm 2.run/topology.json
    for view in combined timeline cluster; do
        for size in 2 1000; do
            loadview $size.run --view $view --from 200ms --to 1.2 -o view.svg
            contains "$(svg_text view.svg)" "“hog” cost the job"
        done
    done
    run -2 loadview job.run --view nope -o view.svg
    run -1 loadview job.run --from 1h -o view.svg
}

@test "a process's name is only text, in pictures and on the terminal" {
    make_run odd.run 2 2 $'<a>%s\033[2J\xff'
    loadview odd.run -o odd.svg
    contains "$(svg_text odd.svg)" '&lt;a&gt;%s\x1b[2J'
    [[ $(pmon explain odd.run) != *$'\033'* ]]
    holds <(pmon explain odd.run --json) '.findings[0].process == "<a>%s\u001b[2J\ufffd"'
}
