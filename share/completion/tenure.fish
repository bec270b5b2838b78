# Completion of tenure for fish. Subcommands and options come from its --help.

function __tenure_complete
    set -l words (commandline -opc)
    set -l tenure (string replace -r '^~/' $HOME/ -- $words[1])
    if test (count $words) -eq 1
        $tenure --help 2>/dev/null | string replace -rf '^  ([a-z]+) +' '$1\t'
        printf '%s\n' --help --version
    else if set -l end (contains -i -- -- $words); and contains -- $words[2] run compare
        set -l program (string escape -- $words[(math $end + 1)..]) (commandline -ct)
        complete -C "$program"
    else if string match -q -- '-*' (commandline -ct)
        $tenure $words[2] --help 2>/dev/null | string replace -rf '^  (--\S+) \S* +' '$1\t'
        printf '%s\n' --help
    end
end

complete -c tenure -n __fish_is_first_arg -f
complete -c tenure -a '(__tenure_complete)'
