#compdef pitwall
# Commands and options come from the program's own help.

local -a commands=(${(f)"$(pitwall --help | sed -nE 's/^  ([a-z]+( [a-z]+)?) +[A-Z].*/\1/p')"})
local command=${commands[(re)${words[2]} ${words[3]}]:-${commands[(re)${words[2]}]}}

if ((CURRENT == 2)); then
    compadd -- ${commands%% *}
elif [[ -z $command ]]; then
    compadd -- ${${(M)commands:#${words[2]} *}#* }
elif [[ $command == jobs && ${words[CURRENT-1]} == --state ]]; then
    _values -s , state $(pitwall jobs --help | sed -n 's/.*these states: //p' | tr -d ,)
elif [[ $PREFIX == -* ]]; then
    compadd -- $(pitwall ${=command} --help | grep -oE '^  (-.,)?--[a-z-]+' | grep -oE -e '--.*')
else
    _files
fi
