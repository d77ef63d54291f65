#!/usr/bin/env bats
# bats file_tags=sturdy

load ../helpers

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

# racks COUNT HOSTS-IN-EACH: a map under one core switch, in which n2's link is slow.
racks() {
    jq -n --argjson racks "$1" --argjson size "$2" '
        def link($a; $b; $bps): {id: "\($a)--\($b)", $a, $b, capacity_bps: $bps, latency_s: 2e-6};
        {format: "pmon-topology", version: 1,
         nodes: [(range($racks * $size) | {id: "n\(. + 1)", kind: "host", addresses: ["10.1.\(. / 250 | floor).\(. % 250 + 1)"]}),
                 (range($racks) | {id: "sw\(. + 1)", kind: "switch"}), {id: "core", kind: "router"}],
         links: [(range($racks * $size) | link("n\(. + 1)"; "sw\(. / $size + 1 | floor)"; if . == 1 then 1e8 else 1e9 end)),
                 (range($racks) | link("sw\(. + 1)"; "core"; 1e10))]}'
}

# Prints each two words of a PDF that overlap, and each that leaves the page.
collisions() {
    pdftotext -bbox "$1" - | awk -F'"' '
        /<page/ { width = $2; height = $4 }
        /<word/ { n++; left[n] = $2 + 0; top[n] = $4 + 2; right[n] = $6 + 0; bottom[n] = $8 - 2; word[n] = $9 }
        END {
            if (n < 5) print "no text"
            for (i = 1; i <= n; i++) {
                if (left[i] < 0 || right[i] > width || bottom[i] > height) print word[i]
                for (j = 1; j < i; j++)
                    if (left[i] < right[j] && left[j] < right[i] && top[i] < bottom[j] && top[j] < bottom[i]) print word[i], word[j]
            }
        }'
}

@test "no label overlaps another or is cut short, from 2 to 1,000 hosts" {
    for shape in "1 2" "2 4" "4 16" "40 3" "25 40" "1 1000"; do
        # shellcheck disable=SC2086
        racks $shape >map.json
        jq '.links[1].capacity_bps = 1e9' map.json >old.json
        for overlay in --path=n1,n2 --diff=old.json; do
            configview map.json $overlay -o map.pdf
            [[ -z $(collisions map.pdf) ]] || { collisions map.pdf && return 1; }
            run -1 grep -q "…" <(pdftotext map.pdf -)
        done
    done
}

@test "the title states the finding" {
    racks 2 4 >map.json
    jq '.links[0] |= (.b = "sw2")' map.json >old.json
    title() { configview map.json "$@" -o map.pdf && pdftotext map.pdf - | head -n 1; }
    [[ $(title) == "The link n2–sw1 is slow, at 100 Mbit/s" ]]
    [[ $(title --path n1,10.1.0.8) == "From n1 to n8: 4 links, 1 Gbit/s at the narrowest" ]]
    [[ $(title --diff old.json) == "1 change since the earlier map" ]]
    contains "$(pdftotext map.pdf -)" "was on sw2"
    run -1 configview map.json --path n1,n9 -o map.png
    contains "$output" 'the map has no "n9"'
    run -2 configview map.json --path n1 -o map.png
    echo 'SwitchName=s Nodes=n[1-2]' >topology.conf
    netprobe import topology.conf --network infiniband -o fabric.json
    run -1 configview fabric.json --diff old.json -o map.png
    contains "$output" "old.json has no"
    run -1 netprobe import <(cat topology.conf)
    contains "$output" "is a pipe"
    echo '{"format": "pmon-link-load", "version": 1, "span_s": 1, "links": []}' >load.json
    jq '.links[].capacity_bps = null' map.json >unmeasured.json
    configview unmeasured.json --load load.json -o map.pdf
    contains "$(pdftotext map.pdf -)" "How full the links are is unknown"
    run -2 configview map.json --live --diff old.json -o map.png
}

@test "Graphviz reads the DOT, and names stay text" {
    racks 2 4 | sed 's|"n3"|"a\\"] \\\\N \&amp; <b>\\\\"|; s|"router"|"unresolved"|' >map.json
    configview map.json -o map.dot
    dot -Tjson map.dot >graph.json
    holds graph.json '(.objects | length) == 11 and (.edges | length) == 10 and ([.edges[] | select(.style == "dashed")] | length) == 2'
    holds graph.json 'any(.objects[]._ldraw_[]; .text == "a\"] \\N &amp; <b>\\")'
}

@test "in topology.conf a switch holds either nodes or switches, and every host once" {
    racks 3 4 | jq '.links[0].b = "core"' | sed 's|"sw3"|"top of rack #3"|' >map.json
    configview map.json -o topology.conf
    diff <(grep -v '^#' topology.conf | sort) - <<'END'
SwitchName=core Switches=core-hosts,sw1,sw2,top_of_rack__3
SwitchName=core-hosts Nodes=n1
SwitchName=sw1 Nodes=n[2-4]
SwitchName=sw2 Nodes=n[5-8]
SwitchName=top_of_rack__3 Nodes=n[9-12]
END
    sed -i 's|"n2"|"n2 Switches=x"|' map.json
    run -1 configview map.json -o topology.conf
    contains "$output" "cannot be a node's name in Slurm"
}

@test "odd maps are drawn in every form" {
    racks 2 2 >base.json
    for edit in '.nodes = [] | .links = []' '.links = []' '.links += [{a: "sw1", b: "sw2"}, {a: "n1", b: "n3"}]' \
        '.links[].capacity_bps = null' '.links[].capacity_bps = 0' '.nodes = .nodes[:2] | .links = [{a: "n1", b: "n2"}]'; do
        jq "$edit" base.json >map.json
        for type in svg dot conf; do
            ASAN_OPTIONS=detect_leaks=0 "${PMON_SANITIZED:-$PMON_BUILD}/bin/configview" map.json --diff base.json -o map.$type
        done
        dot -Tsvg map.dot >/dev/null
    done
}
