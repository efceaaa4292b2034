"""Sick and healthy services, and what `holdup summary` says of each.

A program in tests/incidents has a line in its opening comment for each run:

    Expect: [RECORD OPTIONS] -- [ARGUMENTS] => KIND[|KIND] WORD[|WORD]...

One of the first three findings is of that kind, and its text has each word. `=> none` asks for no
finding at all, and `=> not KIND...` for none of those kinds.
"""

import re
import shlex
import sys

import pytest

from harness import ROOT, build, record, run, scratch

pytestmark = pytest.mark.library

HEAVY = (".rs", ".java", ".js")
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
    return [build(source, *(["-std=c++20"] if source.suffix == ".cc" else []))]


def findings_of(trace):
    """Returns each finding's kind, and the text that a user reads for it."""
    kinds = [finding["kind"] for finding in trace.json("summary")["findings"]]
    text = trace.text("summary", "--top", "0", env={"COLUMNS": 400})
    section = re.search(r"^Findings\n(.*?)(?=^\S|\Z)", text, re.M | re.S)[1]
    return list(zip(kinds, re.split(r"^ +\d+\. ", section, flags=re.M)[1:], strict=True))


@pytest.mark.parametrize("source, options, arguments, expected", RUNS)
def test_summary_names_the_cause(source, options, arguments, expected):
    trace = record(*command_of(source), *shlex.split(arguments), options=shlex.split(options),
                   status=None, cwd=scratch())
    findings = findings_of(trace)
    kinds, *words = expected.split()
    if kinds in ("none", "not"):
        assert [text for kind, text in findings if kinds == "none" or kind in words] == []
    else:
        assert [text for kind, text in findings[:3] if kind in kinds.split("|")
                and all(re.search(word, text) for word in words)], findings
