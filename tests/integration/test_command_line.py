"""The command line: help, wrong calls, variables, man pages and completions."""

import re
import shlex

import pytest

from harness import HOLDUP, PREFIX, background, holdup, run, wait_for

pytestmark = pytest.mark.library

PROMISED = ("record start stop snapshot top summary heap locks zones frames cycles histogram plots "
            "messages samples gpu fibers system flame dump check export report diff").split()
BASH_COMPLETION = PREFIX / "share/bash-completion/completions/holdup"
ZSH_FUNCTIONS = PREFIX / "share/zsh/site-functions"


def options_in(text):
    return set(re.findall(r"^ {2}(?:-\w, | {4})(--[\w-]+)", text, re.MULTILINE))


def test_the_overview_lists_every_command():
    listed = re.findall(r"^  (\w+)  ", holdup("--help").stdout, re.MULTILINE)
    assert set(PROMISED) <= set(listed)
    assert re.fullmatch(r"holdup \d+\.\d+\.\d+\n", holdup("--version").stdout)


@pytest.mark.parametrize("command", PROMISED)
def test_help_has_examples_whose_options_exist(command):
    text = holdup(command, "--help", env={"COLUMNS": 80}).stdout
    assert text == holdup("help", command, env={"COLUMNS": 80}).stdout
    prose, examples = text.split("\nExamples:\n")
    assert max(map(len, prose.splitlines())) <= 80
    lines = re.findall(rf"^  holdup {command} (.*)", examples, re.MULTILINE)
    assert lines
    for line in lines:
        words = shlex.split(line) + ["--"]
        used = {word.split("=")[0] for word in words[:words.index("--")] if word.startswith("--")}
        assert used <= options_in(text)


@pytest.mark.parametrize("command", [None, *PROMISED])
def test_the_man_page_renders_and_has_every_option(command):
    page = PREFIX / "share/man/man1" / (f"holdup-{command}.1" if command else "holdup.1")
    rendered = run("groff", "-man", "-ww", "-Tascii", "-P-cbou", page)
    assert rendered.stderr == ""
    expected = options_in(holdup(command, "--help").stdout) if command else ["EXIT STATUS"]
    assert all(word in rendered.stdout for word in [*expected, "EXAMPLES"])


@pytest.mark.parametrize("arguments, status, message", [
    ("", 2, "a command is missing"),
    ("sumary x", 2, "did you mean 'summary'?"),
    ("flamegraph x", 2, "did you mean 'flame'?"),
    ("xyzzy", 2, "see 'holdup --help'"),
    ("summary", 2, "usage: holdup summary [OPTION...] FILE"),
    ("summary a b", 2, "unexpected argument 'b'"),
    ("summary x --timspan 1-2", 2, "did you mean '--timespan'?"),
    ("summary x -top 3", 2, "did you mean '--top'?"),
    ("summary x --top", 2, "--top needs a value"),
    ("summary x --top -1", 2, "cannot be negative"),
    ("summary x -f jsno", 2, "did you mean 'json'?"),
    ("summary x -fsvg", 2, "expected one of text, json, csv"),
    ("summary x -t 0-1,000ms", 2, "'0-1,000ms': it is ambiguous"),
    ("summary x --match (", 2, "--match '('"),
    ("heap x --sort=leaked_byte", 2, "did you mean 'leaked_bytes'?"),
    ("flame x --metric wait", 2, "did you mean 'wait_ns'?"),
    ("dump x --type aloc", 2, "did you mean 'alloc'?"),
    ("summary /no/such.holdup", 2, "/no/such.holdup"),
    ("record --light -- true", 125, "did you mean '--mode light'?"),
    ("summary x --json", 2, "did you mean '--format json'?"),
    ("record --mdoe light -- true", 125, "did you mean '--mode'?"),
    ("record --flight 1,000k -- true", 125, "ambiguous"),
    ("record", 125, "usage: holdup record"),
])
def test_a_wrong_call_names_its_cause(arguments, status, message):
    assert message in holdup(*arguments.split(), status=status).stderr


def test_a_variable_stands_in_for_an_option_that_is_not_given(tmp_path):
    call = ["record", "-o", tmp_path / "trace"]
    wrong = {"HOLDUP_MAX_DEPTH": "deep"}
    assert "HOLDUP_MAX_DEPTH='deep'" in holdup(*call, "true", env=wrong, status=125).stderr
    holdup(*call, "--max-depth", "9", "true", env=wrong)


def test_options_after_the_program_are_the_programs(tmp_path):
    result = holdup("record", "-o", tmp_path / "trace", "echo", "-o", "--help")
    assert result.stdout == "-o --help\n"


@pytest.mark.parametrize("words, expected", [
    (["su"], ["summary"]),
    (["flame", "--me"], ["--metric"]),
    (["flame", "--metric", "le"], ["leaked_bytes"]),
    (["flame", "--format", "="], ["svg", "folded"]),
    (["record", "--mode", "=", "l"], ["light"]),
    (["heap", "a "], ["a trace.holdup"]),
])
def test_bash_completes(tmp_path, words, expected):
    (tmp_path / "a trace.holdup").touch()
    script = ('source "$0"; COMP_WORDS=(holdup "$@"); COMP_CWORD=$#; _holdup; '
              'printf "%s\\n" "${COMPREPLY[@]}"')
    result = run("bash", "-c", script, BASH_COMPLETION, *words, cwd=tmp_path)
    assert (result.stdout.splitlines(), result.stderr) == (expected, "")


def test_zsh_completes_in_a_terminal(tmp_path):
    typed = {"su\t": "summary", "flame --me\tle\t": "flame --metric=leaked_bytes",
             "record --mode l\t": "record --mode light"}
    typed |= {f"{command} --hel\t": f"{command} --help" for command in PROMISED}
    log = tmp_path / "lines"
    (tmp_path / ".zshrc").write_text(
        f"fpath=({ZSH_FUNCTIONS} $fpath); autoload compinit; compinit -u -D\n"
        f'holdup() {{ echo "$@" >>{log} }}; : >{log}\n')
    driver = ('zmodload zsh/zpty; zpty shell zsh -d -i; zpty -r shell line "*ready*"; '
              'for keys; do zpty -w shell "holdup $keys"; zpty -r shell line "*\n*ready*"; done; '
              'read')
    env = {"ZDOTDIR": tmp_path, "PS1": "ready", "TERM": "vt100"}
    with background("zsh", "-f", "-c", "export PS1=ready; " + driver, HOLDUP, *typed, env=env):
        wait_for(lambda: log.exists() and log.read_text().count("\n") == len(typed))
    assert log.read_text().splitlines() == list(typed.values())
