# Completion of tenure for bash. Subcommands and options come from its --help.
# shellcheck shell=bash disable=SC2207

_tenure() {
  local tenure=${1/#\~\//$HOME/} word=$2 previous=$3 subcommand=${COMP_WORDS[1]} help at
  if [ "$COMP_CWORD" -eq 1 ]; then
    help=$("$tenure" --help 2>/dev/null | awk '/^  [a-z]/ { print $1 }')
    COMPREPLY=($(compgen -W "$help --help --version" -- "$word"))
    return
  fi
  help=$("$tenure" "$subcommand" --help 2>/dev/null)

  # Finds the first word that is neither an option nor an option's value.
  for ((at = 2; at < COMP_CWORD; at++)); do
    if [ "${COMP_WORDS[at]}" = -- ]; then
      ((at++))
      break
    elif [ "${COMP_WORDS[at + 1]}" = = ]; then
      ((at += 2))
    elif [[ $help == *"  ${COMP_WORDS[at]} "[A-Z]* ]]; then
      ((at++))
    elif [[ ${COMP_WORDS[at]} != -* ]]; then
      break
    fi
  done

  local takes_program=
  [[ $subcommand == run || $subcommand == compare ]] && takes_program=1
  COMPREPLY=()
  if [[ $word == -* && $previous != -- && (-z $takes_program || $at -eq $COMP_CWORD) ]]; then
    help=$(awk '/^  --/ { print $1 }' <<<"$help")
    COMPREPLY=($(compgen -W "$help --help" -- "$word"))
  elif [[ -n $takes_program && $at -le $COMP_CWORD ]]; then
    if declare -F _command_offset >/dev/null; then
      _command_offset "$at"
    elif [ "$at" -eq "$COMP_CWORD" ]; then
      COMPREPLY=($(compgen -c -- "$word"))
    fi
  fi
}

complete -o default -F _tenure tenure
