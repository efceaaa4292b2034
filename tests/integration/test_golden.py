"""Stored traces read as they did when they were made. Reports may gain fields, but not lose any."""

import json
import re
import struct

import pytest

from harness import ROOT, Trace

GOLDEN = ROOT / "tests/golden"
TRACES = sorted(GOLDEN.glob("*.holdup"))
EXPECTED = {trace.stem: json.loads(trace.with_suffix(".json").read_text()) for trace in TRACES}
FILE_HEADER_BYTES, BLOCK_HEADER_BYTES = 16, 24


def differences(expected, actual, path=""):
    if isinstance(expected, dict) and isinstance(actual, dict):
        for key, value in expected.items():
            yield from differences(value, actual.get(key, "(missing)"), f"{path}.{key}")
    elif isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        for index, pair in enumerate(zip(expected, actual)):
            yield from differences(*pair, f"{path}[{index}]")
    elif actual != (pytest.approx(expected, 1e-9) if isinstance(expected, float) else expected):
        yield f"{path}: {actual!r:.200} was {expected!r:.200}"


@pytest.mark.parametrize("name, command",
                         [(name, command) for name in EXPECTED for command in EXPECTED[name]])
def test_report_is_as_expected(name, command):
    report = Trace(f"{name}.holdup").json(command, cwd=GOLDEN)
    assert list(differences(EXPECTED[name][command], report)) == []


def test_traces_hold_every_event():
    table = (ROOT / "runtime/shared/wire/event_table.h").read_text()
    seen = {event["type"] for trace in TRACES for event in Trace(trace).json("dump")["events"]}
    assert seen == set(re.findall(r"EVENT\(\d+, \w+, (\w+),", table))


def test_traces_hold_interpreted_frames():
    site = max(Trace(GOLDEN / "interpreted.holdup").json("heap")["sites"],
               key=lambda site: site["allocated_bytes"])
    assert [(frame["function"], frame["line"]) for frame in site["stack"]
            if frame.get("kind") == "interpreted"] == [("pages", 10), ("keep", 15)]


def block_kinds(trace):
    data, at = trace.read_bytes(), FILE_HEADER_BYTES
    while at < len(data):
        _, kind, _, stored_size = struct.unpack_from("<IHHI", data, at)
        yield kind
        at += BLOCK_HEADER_BYTES + stored_size


def test_traces_hold_every_kind_of_block():
    source = (ROOT / "runtime/shared/wire/format.h").read_text()
    kinds = re.search(r"enum block_kind {(.*?)};", source, re.DOTALL)[1]
    assert {kind for trace in TRACES for kind in block_kinds(trace)} == {
        int(number) for number in re.findall(r"= (\d+),", kinds)}
