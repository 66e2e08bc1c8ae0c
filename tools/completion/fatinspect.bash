# shellcheck shell=bash
# Completion for fatinspect and fatinspect-smoke. Commands and options are read from --help.

_fatinspect()
{
    local program=${1/#\~\//$HOME/} word=$2 before=$3 help commands argument
    help=$("$program" --help 2>/dev/null) || return
    commands=$(sed -nE '/^Commands/,/^$/s/^  ([a-z][a-z-]*) .*/\1/p' <<<"$help")
    if ((COMP_CWORD > 1)) && grep -qxF -- "${COMP_WORDS[1]}" <<<"$commands"; then
        help=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null)
    fi

    # A line for each spelling of an option, with the name of its argument if it takes one.
    local options
    options=$(sed -nE 's/^  ((-[A-Za-z]), )?(--[a-z0-9-]+)( [A-Z]+)?( .*)?$/\3\4\n\2\4/p' <<<"$help")
    [[ $before == = ]] && before=${COMP_WORDS[COMP_CWORD - 2]}
    argument=$(awk -v option="$before" '$1 == option { print $2; exit }' <<<"$options")

    # With nothing in COMPREPLY, bash offers file names.
    COMPREPLY=()
    if [[ $argument ]]; then
        [[ $argument =~ FILE|FOLDER|PATH ]] || compopt +o default
    elif [[ $word == -* ]]; then
        mapfile -t COMPREPLY < <(compgen -W "$(grep -o '^--[^ ]*' <<<"$options")" -- "$word")
    elif ((COMP_CWORD == 1)); then
        mapfile -t COMPREPLY < <(compgen -W "$commands" -- "$word" && compgen -f -- "$word")
    fi
}

complete -o default -o filenames -F _fatinspect fatinspect fatinspect-smoke
