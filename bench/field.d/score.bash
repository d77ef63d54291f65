# shellcheck shell=bash
# bench/field score.
# shellcheck disable=SC2154 # from bench/field

# judge DIR LINE: adds what explain says to a line of cases.json. A simulated trace is imported anew.
judge() {
    local run said
    run=$1/$(jq -r .run <<<"$2")
    if [[ $run == *.trace ]]; then
        pmon import "$run" -o "$imports/$BASHPID.run" --topology "$1/$(jq -r .map <<<"$2")" \
            --hosts "$(jq -r '.rate | "n[0-\((split(" ")[0] | tonumber) - 1)]"' <<<"$2")" 2>/dev/null || true
        run=$imports/$BASHPID.run
    fi
    # An untraced job has no run, and so its answer is kept.
    said=$(cat "$1/$(jq -r '"\(.program)-\(.run)"' <<<"$2").json" 2>/dev/null || pmon explain "$run" --json 2>/dev/null) || true
    [[ $run != "$imports"/* ]] || rm -rf "$run"
    jq -c --argjson case "$2" '$case + {said: {verdict, findings: [.findings[]? | {cause, host, hosts, process, link, links, lost_s, lost_low_s, lost_high_s}]}}' <<<"${said:-"{}"}"
}

imports=$(mktemp -d /var/tmp/pmon-bench-XXXXXX)
trap 'rm -rf "$imports"' EXIT
export imports
export -f judge
as_json=false directories=()
for word; do
    if [[ $word == --json ]]; then as_json=true; else directories+=("$word"); fi
    [[ $word == --json || -e $word/cases.json ]] || { echo "bench/field: nothing was recorded in $word" >&2 && exit 1; }
done
command -v pmon >/dev/null || { echo "bench/field: there is no pmon on the PATH" >&2 && exit 1; }
for directory in "${directories[@]}"; do
    xargs -d '\n' -n 1 -P "$(nproc)" bash -c 'judge "$@"' - "$directory" <"$directory/cases.json"
done | jq -rs --argjson as_json "$as_json" -f "$parts/score.jq"
