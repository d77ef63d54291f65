# shellcheck shell=bash
# Completion for pmon's commands. Subcommands and options are read from their --help.

_pmon_complete() {
    # shellcheck disable=SC2034 # _init_completion sets them all
    local cur prev words cword split
    _init_completion -s || return
    local command=("${words[0]}") help subcommands at=1
    while help=$("${command[@]}" --help 2>/dev/null) || return
        subcommands=$(awk '/^Commands/ { on = 1; next } !NF { on = 0 } on && /^  [a-z]/ { print $1 }' <<<"$help")
        ((at < cword)) && grep -qxFe "${words[at]}" <<<"$subcommands"; do
        command+=("${words[at++]}")
    done
    local i
    for ((i = 1; i < COMP_CWORD; i++)); do
        if [[ ${COMP_WORDS[i]} == -- ]]; then
            _command_offset $((i + 1))
            return
        fi
    done
    local options value
    options=$(sed -nE '/^Options:/,/^$/ s/^  ((-., )?--[a-z0-9-]+( [A-Z][^ ]*)?).*/\1/p' <<<"$help")
    value=$(awk -v prev="$prev" '$1 == prev "," { print $3 } $1 == prev || ($1 ~ /,$/ && $2 == prev) { print $1 == prev ? $2 : $3 }' <<<"$options")
    if [[ $prev == --hosts || $value == HOST ]]; then
        _known_hosts_real -- "$cur"
    elif [[ $value ]]; then
        [[ ! $value =~ FILE|PATH|RUN|DIR|OUT ]] || _filedir
    elif [[ $cur == -* ]]; then
        mapfile -t COMPREPLY < <(compgen -W "$(grep -oE -e '--[a-z0-9-]+' <<<"$options")" -- "$cur")
    elif [[ $subcommands ]]; then
        mapfile -t COMPREPLY < <(compgen -W "$subcommands" -- "$cur")
    else
        _filedir
    fi
} && complete -F _pmon_complete pmon pmond loadmon netprobe configview loadview
