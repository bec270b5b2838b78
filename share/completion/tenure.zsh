#compdef tenure
# Completion of tenure for zsh. Subcommands and options come from its --help.

local tenure=${~words[1]} line help
local -a entries match mbegin mend

if ((CURRENT == 2)); then
  for line in ${(f)"$($tenure --help 2>/dev/null)"}; do
    [[ $line == (#b)'  '([a-z]##)' '##([^ ]*) ]] && entries+=("$match[1]:$match[2]")
  done
  _describe subcommand entries || compadd -- --help --version
  return
fi

for line in ${(f)"$($tenure $words[2] --help 2>/dev/null)"}; do
  [[ $line == (#b)'  '(--[^ ]##)' '([^ ]#)' '##([^ ]*) ]] || continue
  help="[${${match[3]//\[/(}//\]/)}]"
  if [[ -n $match[2] ]]; then
    entries+=("*$match[1]=$help:${match[2]//:/\\:}:_files")
  else
    entries+=("$match[1]$help")
  fi
done

shift words
((CURRENT--))
if [[ $words[1] == (run|compare) ]]; then
  _arguments -S $entries '--help[show the options]' '(-)*::command:_normal'
else
  _arguments -S $entries '--help[show the options]' '*:file:_files'
fi
