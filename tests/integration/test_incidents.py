"""Sick and healthy services, and what `holdup summary` says of each.

A program in tests/incidents has a line in its opening comment for each run:

    Expect: [RECORD OPTIONS] -- [ARGUMENTS] => KIND[|KIND] WORD[|WORD]...

One of the first three findings is of that kind, and its text has each word. `=> none` asks for no
finding at all, and `=> not KIND...` for none of those kinds. A shell script stages a real program,
which it starts under $WRAP. A line with `Flags:` gives options to the compiler.
"""

import re
import shlex
import sys

import pytest

from harness import HOLDUP, ROOT, Trace, build, record, run, scratch

pytestmark = pytest.mark.library

HEAVY = (".rs", ".java", ".js", ".sh")
RUNNERS = {
    ".py": [sys.executable],
    ".js": ["node", "--perf-basic-prof", "--interpreted-frames-native-stack"],
}
JAVA = ["java", "-XX:+PreserveFramePointer", "-XX:+UnlockDiagnosticVMOptions",
        "-XX:+DumpPerfMapAtExit"]
RUNS = [pytest.param(source, *run, id=" ".join(filter(None, (source.stem, *run[:2]))),
                     marks=[pytest.mark.heavy] if source.suffix in HEAVY else [])
        for source in sorted((ROOT / "tests/incidents").iterdir()) if source.is_file()
        for run in re.findall(r"Expect: (.*?) ?--(?: (.*?))? => (.*)", source.read_text())]


def command_of(source):
    if source.suffix == ".java":
        classes = scratch()
        run("javac", "-d", classes, source)
        return [*JAVA, "-cp", classes, source.stem]
    if source.suffix in RUNNERS:
        return [*RUNNERS[source.suffix], source]
    flags = " ".join(re.findall(r"Flags: (.*)", source.read_text())).split()
    return [build(source, *flags, *(["-std=c++20"] if source.suffix == ".cc" else []))]


def trace_of(source, options, arguments):
    folder = scratch()
    if source.suffix != ".sh":
        return record(*command_of(source), *arguments, options=options, status=None, cwd=folder)
    trace = Trace(folder / "trace.holdup")
    wrap = " ".join(map(str, [HOLDUP, "record", "-o", trace, *options, "--"]))
    run("bash", source, *arguments, env={"WRAP": wrap}, status=None, cwd=folder)
    return trace


def findings_of(trace):
    """Returns each finding's kind, and the text that a user reads for it."""
    kinds = [finding["kind"] for finding in trace.json("summary")["findings"]]
    text = trace.text("summary", "--top", "0", env={"COLUMNS": 400})
    section = re.search(r"^Findings\n(.*?)(?=^\S|\Z)", text, re.M | re.S)[1]
    return list(zip(kinds, re.split(r"^ +\d+\. ", section, flags=re.M)[1:], strict=True))


@pytest.mark.parametrize("source, options, arguments, expected", RUNS)
def test_summary_names_the_cause(source, options, arguments, expected):
    findings = findings_of(trace_of(source, shlex.split(options), shlex.split(arguments)))
    kinds, *words = expected.split()
    if kinds in ("none", "not"):
        assert [text for kind, text in findings if kinds == "none" or kind in words] == []
    else:
        assert [text for kind, text in findings[:3] if kind in kinds.split("|")
                and all(re.search(word, text) for word in words)], findings


def findings_of_one_cause(scenario):
    return record(build("one_cause.c"), scenario).json("summary")["findings"]


def test_blocks_that_pile_up_in_step_are_one_finding():
    table, log = (finding for finding in findings_of_one_cause("table")
                  if finding["kind"] == "steady_growth")
    assert "add_value" in table["text"] and "add_line" in log["text"]
    assert "add_key" in table["evidence"] and "add_node" in table["evidence"]


def test_hold_that_is_long_for_lack_of_cpus_is_part_of_that_finding():
    (finding,) = findings_of_one_cause("crowd")
    assert finding["kind"] == "cpu_starvation" and "holds the lock 'lock'" in finding["evidence"]


def test_little_growth_comes_after_much_waiting():
    kinds = [finding["kind"] for finding in findings_of_one_cause("trickle")]
    assert kinds.index("long_hold") < kinds.index("steady_growth")
