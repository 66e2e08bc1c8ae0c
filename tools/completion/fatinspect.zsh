#compdef fatinspect fatinspect-smoke
# Commands and options, with their descriptions, are read from --help.

local program=${(Q)words[1]/#\~\//$HOME/} help line name text value
local -a described names specs match mbegin mend
local MATCH MBEGIN MEND

help=$($program --help 2>/dev/null) || return 1
described=(${(f)"$(sed -nE '/^Commands/,/^$/s/^  ([a-z][a-z-]*) +/\1:/p' <<<$help)"})
names=(${described%%:*})

if ((CURRENT > 2 && ${names[(Ie)${words[2]}]})); then
    help=$($program $words[2] --help 2>/dev/null)
    shift words
    ((CURRENT--))
    names=()
fi

for line in ${(f)help}; do
    [[ $line =~ '^  ((-[A-Za-z]), )?(--[a-z0-9-]+)( ([A-Z]+))? +(.*)$' ]] || continue
    text=${match[6]//(#m)[\]\\]/\\$MATCH}
    case $match[5] in
    '') value= ;;
    FOLDER) value=':folder:_files -/' ;;
    FILE | PATH) value=':file:_files' ;;
    *) value=":${(L)match[5]}: " ;;
    esac
    for name in $match[2] $match[3]; do
        specs+=("*${name}[$text]$value")
    done
done

if ((CURRENT == 2 && $#names)) && [[ $PREFIX != -* ]]; then
    _alternative 'commands:command:{_describe command described}' 'files:file:_files'
else
    _arguments -S $specs '*:file:_files'
fi
