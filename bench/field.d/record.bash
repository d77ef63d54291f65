# shellcheck shell=bash
# bench/field record. DIR gets each run, and a line for it in cases.json.
# shellcheck disable=SC2154 # from bench/field
# shellcheck source=bench/field.d/programs.bash
source "$parts/programs.bash"
all_faults=(cpu link loss commands delay suspend traffic quota memory)
all_rates=(100M 1G unshaped)
read_options half=development seed=1 daemons=yes launcher=mpirun programs= "rates=${all_rates[*]}" "faults=${all_faults[*]}" "each=${#all_faults[@]}" -- "$@"
among half development aside
among daemons yes no
among launcher mpirun srun
among programs "${!programs[@]}"
among rates "${all_rates[@]}"
among faults "${all_faults[@]}"
[[ ${option[each]} =~ ^[1-9]$ ]] || usage
half="${option[half]}[*]"
IFS=", " read -ra chosen <<<"${option[programs]:-${!half}}"
# shellcheck source=bench/scenes.bash
source "$parts/../scenes.bash"
# shellcheck source=tests/slurm.bash
source "$source_tree/tests/slurm.bash"

daemons=${option[daemons]}
quiet_s=3 limit_s=150 faulty_between_quiet=2

# Each busy host has a core. The idle ones let an uplink be told from a host's link.
write_lab() {
    local shaping=rate=$1
    [[ $1 != unshaped ]] || shaping=
    cat >"$1.lab" <<END_OF_LAB
switch a
switch b on a $shaping
host n1 on a $shaping cpus=0
host n2 on b $shaping cpus=1
host n3 on a $shaping
host n4 on b $shaping
END_OF_LAB
}

as_user=()
open_lab() {
    use_lab "$rate"
    [[ ${option[launcher]} == srun ]] || return 0
    chmod a+rwx . "$kept"
    as_user=(setpriv --reuid nobody --regid nogroup --clear-groups env HOME="$PWD")
    start_slurm "$peers" 'n[1-2]'
    disown -a
}

# The time, n1's bytes and frames each way, and the idle ticks of the two cores.
counters() {
    pmon lab exec n1 cat /proc/net/dev /proc/stat | awk -v now="$EPOCHREALTIME" '
        $1 == "eth0:" { net = $2 "," $10 "," $3 "," $11 }
        /^cpu[01] / { idle = idle "," $5 + $6 }
        END { print "[" now "," net idle "]" }'
}

# trace RUN [FAULT'S WORD]...: runs $job, and fails if it or the fault did.
trace() {
    local status=0
    rm -rf "$1"
    if (($# > 1)); then
        pmon lab fault "${@:2}" &
        started=($!)
        [[ $* == *--after* ]] || sleep 0.3
    fi
    pmon lab exec n1 "${as_user[@]}" timeout -k 5 "$limit_s" pmon run -o "$1" -- "${job[@]}" </dev/null >said 2>&1 || status=$?
    if (($# > 1)); then
        kill "${started[0]}" 2>/dev/null || true
        wait "${started[0]}" || status=$?
        started=()
    fi
    ((status == 0)) || { echo "The job or its fault ended with $status." >&2 && lab_in_use= && open_lab; } # ranks may be left
    return "$status"
}

# note RUN [JSON]: keeps its line until the quiet runs after it are known.
note() {
    jq -c --arg run "${1##*/}" --arg program "$program" --arg rate "$rate" --arg seed "${option[seed]}" --argjson size "$size" \
        '{$run, $program, $rate, $seed, $size} + .' <<<"$2" | tee -a group.json |
        jq -r '"\(.program) \(.rate): \(.wall_s // "failed") s, \(.words // "quiet")"' >&2
}

# quiet RUN: sets $figures, from which levels are worked out.
quiet() {
    local before after
    before=$(counters)
    trace "$1"
    after=$(counters)
    figures=$(pmon tally "$1" --json | jq -c --argjson before "$before" --argjson after "$after" '
        ([$before, $after] | transpose | map(.[1] - .[0])) as $used
        | {wall_s, launch_s: (0.7 * ($used[0] - .wall_s)), bytes: ($used[1:3] | max), frames: ($used[3:5] | add),
           cpu_shares: [($used[0] - $used[5:][] / 100) / .wall_s | [., 1] | min],
           exchanges: ((.messages.matched + ([0, (.calls[] | select(.name | test("reduce|bcast|barrier|gather|alltoall"; "i")).count)] | add)) / 2)}')
}

# Finds a $size at which a quiet run takes about $quiet_s, and leaves that run.
fit_size() {
    local tries next
    for tries in 1 2 3; do
        "job_$program" "$size"
        quiet "$1"
        next=$(jq --argjson size "$size" --argjson aim "$quiet_s" '
            if .wall_s > 0.75 * $aim and .wall_s < 1.35 * $aim then $size
            else $size * pow($aim / .wall_s; 1.1) | ceil end' <<<"$figures")
        [[ $program != hpcc && $next != "$size" && $tries != 3 ]] || break
        size=$next
    done
}

faulty() {
    local fault words link run=$prefix-$1.run
    fault=$(jq -c --arg kind "$1" --arg rate "$rate" --arg process "${facts[0]}" \
        --argjson draws "$(draws "$program" "$rate" "$1")" -f "$parts/fault.jq" <<<"$figures")
    read -ra words < <(jq -r .words <<<"$fault")
    if trace "$run" "${words[@]}"; then
        read -ra words < <(jq -r '.ends // [] | join(" ")' <<<"$fault")
        [[ ${#words[@]} == 0 || ${option[daemons]} == no ]] || link=$(link_between "$run" "${words[@]}")
        fault=$(jq -c --argjson wall_s "$(wall_s "$run")" --arg link "${link:-}" '. + {$wall_s} + if .ends == null then {} elif $link != "" then {$link}
            else {hosts: ["n1", "n2"], causes: (.causes + [select(.fault == "traffic") | "slow-link"])} end' <<<"$fault")
    fi
    note "$run" "$fault"
}

# One program at one rate.
record_group() {
    local kinds=() kind i prefix=$kept/$program-$rate-seed${option[seed]}
    [[ ! -e $prefix-quiet0.run ]] || { echo "$kept has $program at $rate with this seed already" >&2 && return; }
    read -ra facts <<<"${programs[$program]}"
    for i in "${!all_rates[@]}"; do [[ ${all_rates[i]} != "$rate" ]] || size=${facts[i + 1]}; done
    # Filling a faster link takes a whole core from the job, so the link would not be the true cause.
    for kind in ${option[faults]//,/ }; do [[ $kind == traffic && $rate != 100M ]] || kinds+=("$kind"); done
    ((${#kinds[@]} > 0)) || return 0
    : >group.json
    fit_size "$prefix-quiet0.run"
    note "$prefix-quiet0.run" "$figures"
    local count=$((option[each] < ${#kinds[@]} ? option[each] : ${#kinds[@]}))
    local stretches=$(((count + faulty_between_quiet - 1) / faulty_between_quiet))
    for ((i = 1; i <= count; i++)); do
        faulty "${kinds[turn++ % ${#kinds[@]}]}"
        ((i * stretches / count > (i - 1) * stretches / count)) || continue
        quiet "$prefix-quiet$i.run"
        note "$prefix-quiet$i.run" "$figures"
    done
    jq -cs 'def median: sort | (.[(length - 1) / 2 | floor] + .[length / 2 | floor]) / 2;
        to_entries | map(select(.value.fault | not)) as $quiet | .[] | .key as $at | .value
        | if .fault and .wall_s then .quiet_walls_s = ($quiet | sort_by(.key - $at | fabs)[:3] | map(.value.wall_s))
            | .quiet_s = (.quiet_walls_s | median) | .true_s = .wall_s - .quiet_s else . end' group.json >>"$kept/cases.json"
}

turn=$(draws turn | jq '.[0] * 1000 | floor')
declare -A is_warm
for rate in ${option[rates]//,/ }; do
    write_lab "$rate"
    open_lab
    [[ ${option[daemons]} == no ]] || jq -e '(.links | length) == 5' map.json >/dev/null || { echo "The map at $rate is not the lab's wiring." >&2 && exit 1; }
    for program in "${chosen[@]}"; do
        # Its test of the network has a fixed size: 20 s at 1G, and minutes at 100M.
        [[ $program != hpcc || $rate != 100M ]] || continue
        # Its first start reads libraries from disk.
        [[ -v is_warm[$program] || $program == hpcc ]] || { "job_$program" 1 && trace warm.run; }
        is_warm[$program]=yes
        record_group
    done
done
