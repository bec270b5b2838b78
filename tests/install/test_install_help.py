"""The installed man page and completions say what the command's own --help says."""

import os
import re
import shlex
import shutil
import subprocess

import pytest

BASH = r"""
source "$1"/share/bash-completion/completions/tenure
shift
COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
_tenure tenure "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
printf '%s\n' "${COMPREPLY[@]}"
"""

# zsh completes only on a terminal. The candidates are caught on their way to compadd.
ZSH = r"""
zmodload zsh/zpty
zpty shell zsh -fi
zpty -w shell "fpath=(${(q)1}/share/zsh/site-functions \$fpath); autoload compinit; compinit -uD"
zpty -w shell 'compadd() { local -a found; builtin compadd -O found "$@"
    ((${#found})) && print -l -- "" "found="$^found; builtin compadd "$@" }'
zpty -w shell 'finish() { print "the""end"; exit }; comppostfuncs=(finish)'
shift
zpty -w -n shell "$*"$'\t'
zpty -r shell output '*theend*'
print -r -- $output | sed -n 's/^found=//p'
"""

FISH = """
source $argv[1]/share/fish/vendor_completions.d/tenure.fish
complete -C "$argv[2..]" | cut -f 1
"""

SHELLS = {
    "bash": ["bash", "-c", BASH, "bash"],
    "zsh": ["zsh", "-fc", ZSH, "zsh"],
    "fish": ["fish", "--no-config", "-c", FISH, "--"],
}


def output_of(*command, **options):
    return subprocess.run(
        command, stdout=subprocess.PIPE, text=True, check=True, timeout=120, **options
    ).stdout


@pytest.fixture(scope="module")
def options(prefix):
    """The options of each subcommand, with the names of their values."""
    command = prefix / "bin/tenure"
    subcommands = re.findall(r"^  (\w+)", output_of(command, "--help"), re.MULTILINE)
    found = {
        name: re.findall(r"^  (--\S+(?: \S+)?)", output_of(command, name, "--help"), re.MULTILINE)
        for name in subcommands
    }
    assert "--limit SIZE|auto" in found["run"]
    return found


@pytest.fixture(params=SHELLS)
def complete(request, prefix, tmp_path):
    if not shutil.which(request.param):
        pytest.skip(f"needs {request.param}")
    environment = {"PATH": f"{prefix}/bin:{os.environ['PATH']}", "HOME": str(tmp_path)}
    shell = SHELLS[request.param]
    return lambda *words: set(output_of(*shell, prefix, "tenure", *words, env=environment).split())


def test_completion_offers_every_subcommand_and_option(complete, options):
    assert complete("") >= set(options)
    for subcommand, own in options.items():
        names = {option.split()[0] for option in own}
        assert complete(subcommand, "--") | {"--help"} == names | {"--help"}


def test_completion_after_run_offers_programs(complete):
    assert "tenure" in complete("run", "--limit", "1G", "--", "tenu")
    assert "--no-ort-arena" not in complete("run", "--", "true", "--no-o")


def test_completion_after_compare_offers_programs(complete):
    assert "tenure" in complete("compare", "--rounds", "3", "--", "tenu")
    assert "--no-warm-up" not in complete("compare", "--", "true", "--no-w")


def test_the_man_page_lists_exactly_the_options_of_each_subcommand(prefix, options):
    page = (prefix / "share/man/man1/tenure.1").read_text().replace(r"\-", "-")
    sections = re.findall(r"^\.SS tenure (\w+)(.*?)(?=^\.S[HS])", page, re.MULTILINE | re.DOTALL)
    tags = re.compile(r"^\.TP\n\.BI? (--.*)", re.MULTILINE)
    listed = {
        name: sorted("".join(shlex.split(tag)) for tag in tags.findall(text))
        for name, text in sections
    }
    assert listed == {name: sorted(own) for name, own in options.items()}


@pytest.mark.skipif(not shutil.which("mandoc"), reason="needs mandoc")
def test_the_man_page_is_well_formed(prefix):
    assert output_of("mandoc", "-Tlint", "-Wwarning", prefix / "share/man/man1/tenure.1") == ""
