# shellcheck shell=bash
# Commands and options come from the program's own help.

_pitwall() {
    local word=${COMP_WORDS[COMP_CWORD]} commands command choices
    commands=$(pitwall --help | sed -nE 's/^  ([a-z]+( [a-z]+)?) +[A-Z].*/\1/p')
    command=$(grep -xF -e "${COMP_WORDS[1]}" -e "${COMP_WORDS[*]:1:2}" <<<"$commands")
    if [[ " ${COMP_WORDS[*]:1:COMP_CWORD-1} " == *" -- "* ]]; then
        return
    elif ((COMP_CWORD == 1)); then
        choices=$(cut -d' ' -f1 <<<"$commands" | uniq)
    elif [[ $command == jobs && ${COMP_WORDS[COMP_CWORD-1]} == --state ]]; then
        # After a comma, each choice continues what has been typed.
        choices=$(pitwall jobs --help | sed -n 's/.*these states: //p' | tr -s ', ' '\n' |
            typed=${word%"${word##*,}"} awk '{ print ENVIRON["typed"] $0 }')
    elif [[ -n $command && $word == -* ]]; then
        # shellcheck disable=SC2086 # A command may be two words.
        choices=$(pitwall $command --help | grep -oE '^  (-.,)?--[a-z-]+' | grep -oE -e '--.*')
    elif ((COMP_CWORD == 2)); then
        choices=$(awk -v group="${COMP_WORDS[1]}" '$1 == group { print $2 }' <<<"$commands")
    fi
    mapfile -t COMPREPLY < <(compgen -W "${choices:-}" -- "$word")
}

complete -o default -F _pitwall pitwall
