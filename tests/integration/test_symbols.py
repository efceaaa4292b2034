"""Frames and locks get their right names, or none."""

import contextlib
import http.server
import os
import re
import select
import shutil
import socket
import struct
import threading
from pathlib import Path

import pytest
from harness import PROGRAMS, ROOT, Trace, build, functions, record, run, scratch
from puppet import AS_NOBODY, needs_root, open_directory, public_tree

INLINED = "symbols/inlined.c"
CHAIN = ["inner", "middle", "outer", "main"]
NO_BUILD_ID = "-Wl,--build-id=none"
BLOCK_SYMBOLS = 4


def stack_of(trace, *options, size=1001, **run_options):
    sites = trace.json("heap", "--top", "0", *options, **run_options)["sites"]
    [site] = [site for site in sites if site["allocated_bytes"] == size]
    return site["stack"]


def warnings_of(trace, *options, **run_options):
    return " ".join(trace.json("heap", *options, **run_options)["warnings"])


def assert_whole_chain(stack):
    lines = (PROGRAMS / INLINED).read_text().splitlines()
    assert functions(stack)[:4] == CHAIN
    for frame in stack[:4]:
        assert frame["file"].endswith(INLINED)
        assert lines[frame["line"] - 1].endswith("mark: " + frame["function"])


def private_copy(program):
    return Path(shutil.copy(program, scratch()))


def split(program):
    """Returns a stripped copy of a program, and its debug file in another directory."""
    stripped, debug = private_copy(program), scratch() / "program.debug"
    run("objcopy", "--only-keep-debug", stripped, debug)
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", stripped)
    return stripped, debug


def build_id(program):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", program).stdout)[1]


def place(file, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(file, path)


def without_names(trace):
    """Returns a copy of a trace that lacks its symbol blocks, as if its collector had died."""
    data = trace.path.read_bytes()
    kept, position = [data[:16]], 16
    while position < len(data):
        kind, size = struct.unpack_from("<4xH2xI", data, position)
        if kind != BLOCK_SYMBOLS:
            kept.append(data[position:position + 24 + size])
        position += 24 + size
    path = scratch() / "bare.holdup"
    path.write_bytes(b"".join(kept))
    assert path.stat().st_size < len(data)
    return Trace(path)


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", []), ("gcc", ["-gdwarf-4", "-no-pie"]), ("gcc", ["-flto"]), ("gcc", ["-gz"]),
    ("gcc", ["-gsplit-dwarf"]), ("gcc", ["-Wl,--compress-debug-sections=zstd"]),
    ("clang", []), ("clang", ["-gline-tables-only"]),
])
def test_an_inlined_allocation_has_its_chain_and_lines(compiler, flags):
    assert_whole_chain(stack_of(record(build(INLINED, *flags, compiler=compiler))))


def test_debug_information_that_dwz_has_shared_is_followed():
    program, twin = private_copy(build(INLINED)), private_copy(build(INLINED, "-O1"))
    common = scratch() / "common.debug"
    run("dwz", "-m", common, program, twin)
    assert_whole_chain(stack_of(record(program)))
    common.unlink()
    trace = record(program)
    assert functions(stack_of(trace))[:2] == ["outer", "main"]
    assert "supplement" in warnings_of(trace)


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_cxx_names_are_whole_and_text_leads_with_the_caller(compiler):
    trace = record(build("symbols/scoped.cc", compiler=compiler))
    names = functions(stack_of(trace))
    load = names.index("void store::load<unsigned int>(unsigned int)")
    assert names[load - 1].startswith("store::(anonymous namespace)::Page::fill")
    assert all("std::" in name for name in names[:load - 1])
    text = trace.text("heap")
    assert "store::Page::fill (scoped.cc:" in text and "allocator<" not in text


@pytest.mark.skipif(not shutil.which("rustc"), reason="needs rustc")
@pytest.mark.parametrize("flags", [[], ["-Csymbol-mangling-version=v0"], ["-Cstrip=debuginfo"]])
def test_rust_names_are_readable(flags):
    trace = record(build("symbols/boxed.rs", *flags))
    names = functions(stack_of(trace))
    assert "boxed::store::fill" in names
    assert not [name for name in names if name and re.match("_R|_ZN|.*::h[0-9a-f]{16}", name)]


def test_a_stripped_function_does_not_get_its_neighbours_name():
    trace = record(build(INLINED, "-rdynamic", "-s", "-fno-toplevel-reorder"))
    stack = stack_of(trace, size=1002)
    assert functions(stack)[:3] == ["house_alloc", None, "main"]
    assert f"inlined+{stack[1]['offset']:#x}" in trace.text("heap")


def test_names_in_debians_sqlite_lie_within_their_symbols():
    sites = record("sqlite3", ":memory:", "select 1").json("heap", "--top", "0")["sites"]
    frames = [frame for site in sites for frame in site["stack"] if "sqlite3" in frame["module"]]
    assert any(frame["function"] is None for frame in frames)
    library = next(frame["module"] for frame in frames if "libsqlite3" in frame["module"])
    rows = (line.split() for line in run("nm", "-DS", library).stdout.splitlines())
    extents = {row[3]: (int(row[0], 16), int(row[1], 16)) for row in rows if len(row) == 4}
    named = [frame for frame in frames if frame["module"] == library and frame["function"]]
    assert named
    for frame in named:
        start, size = extents[frame["function"]]
        assert start < frame["offset"] <= start + size


def test_the_user_can_add_wrappers():
    trace = record(build(INLINED))
    assert re.search(r"\bhouse_alloc \(", trace.text("heap"))
    text = trace.text("heap", "--wrapper", "house_*")
    assert "user_of_house_alloc (" in text and not re.search(r"\bhouse_alloc \(", text)


def test_a_100_kb_function_name_is_reported():
    name = "f" * 100_000
    source = scratch() / "long.cc"
    source.write_text(f"char *kept; void {name}() {{ kept = new char[1001]; }}\n"
                      f"int main() {{ {name}(); }}\n")
    assert functions(stack_of(record(build(source, "-O0"))))[0] == name + "()"


@pytest.mark.parametrize("flags", [[], [NO_BUILD_ID]])
def test_a_finished_trace_needs_no_binaries(flags):
    program = private_copy(build(INLINED, *flags))
    trace = record(program)
    before = trace.json("heap"), trace.json("locks")
    assert "table+32" in [lock["name"] for lock in before[1]["locks"]]
    program.unlink()
    elsewhere = "--sysroot", scratch()
    assert (trace.json("heap", *elsewhere), trace.json("locks", *elsewhere)) == before
    assert_whole_chain(stack_of(trace))


@pytest.mark.parametrize("flags", [[], [NO_BUILD_ID]])
def test_a_changed_binary_gives_a_warning_and_no_wrong_names(flags):
    program = private_copy(build(INLINED, *flags))
    trace = record(program)
    bare = without_names(trace)
    assert_whole_chain(stack_of(bare))
    assert warnings_of(trace) == warnings_of(bare) == ""

    times = program.stat()
    shutil.copy(build(INLINED, "-Douter=impostor", *flags), program)
    os.utime(program, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert_whole_chain(stack_of(trace))
    assert functions(stack_of(bare))[:2] == [None, None]
    assert f"{program} has changed" in warnings_of(trace)
    assert f"{program} has changed" in warnings_of(bare)

    program.unlink()
    os.mkfifo(program)
    assert f"{program} cannot be read" in warnings_of(bare)


@pytest.mark.parametrize("flags", [[], [NO_BUILD_ID]])
def test_a_debuglink_is_followed_only_to_the_right_file(flags):
    program, debug = split(build(INLINED, *flags))
    link = program.parent / ".debug" / debug.name
    place(split(build(INLINED, "-Douter=impostor", *flags))[1], link)
    assert functions(stack_of(record(program)))[0] is None
    place(debug, link)
    assert_whole_chain(stack_of(record(program)))


@pytest.fixture(scope="module")
def stripped():
    """A trace of a stripped program that is gone, the program's debug file, and its build id."""
    program, debug = split(build(INLINED))
    trace, identity = record(program), build_id(program)
    program.unlink()
    assert functions(stack_of(trace))[0] is None
    return trace, debug, identity


@pytest.mark.parametrize("option, layout", [
    ("--debug-dir", "any-name"),
    ("--debug-dir", ".build-id/{}/{}.debug"),
    ("--sysroot", "usr/lib/debug/.build-id/{}/{}.debug"),
])
def test_debug_files_improve_a_trace_later(stripped, option, layout):
    trace, debug, identity = stripped
    directory = scratch()
    place(debug, directory / layout.format(identity[:2], identity[2:]))
    assert_whole_chain(stack_of(trace, option, directory))
    locks = trace.json("locks", option, directory)["locks"]
    assert "table+32" in [lock["name"] for lock in locks]


def test_a_sysroot_supplies_the_binaries():
    program, root = private_copy(build(INLINED)), scratch()
    trace = without_names(record(program))
    place(program, root / program.relative_to("/"))
    program.unlink()
    assert_whole_chain(stack_of(trace, "--sysroot", root))


@contextlib.contextmanager
def debuginfod(identity, debug):
    """Serves one debug file on loopback. Yields the client's variables, and the paths asked for."""
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            body = debug.read_bytes() if self.path == f"/buildid/{identity}/debuginfo" else b""
            self.send_response(200 if body else 404)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield {"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}",
               "DEBUGINFOD_CACHE_PATH": scratch(), "no_proxy": "127.0.0.1"}, requests
        server.shutdown()


def test_debuginfod_serves_reports_but_never_a_recording(stripped):
    trace, debug, identity = stripped
    with debuginfod(identity, debug) as (variables, requests):
        record(split(build(INLINED))[0], env=variables)
        assert requests == []
        assert_whole_chain(stack_of(trace, env=variables))


def test_a_wrong_file_from_debuginfod_is_ignored(stripped):
    trace, _, identity = stripped
    with debuginfod(identity, build(INLINED, "-Douter=impostor")) as (variables, requests):
        assert functions(stack_of(trace, env=variables))[0] is None
        assert f"/buildid/{identity}/debuginfo" in requests


@pytest.mark.parametrize("names, expected", [
    (["JS:*render app.js:3"], "JS:*render app.js:3"),
    (["first", "second at the same address"], None),
])
def test_generated_code_is_named_by_its_perf_map(names, expected):
    trace = record(build("symbols/generated.c"), "/tmp", *names)
    os.unlink(trace.stdout.strip())
    assert functions(stack_of(trace))[0] == expected


def test_two_processes_name_one_address_each_by_its_own_map():
    trace = record(build("symbols/generated.c"), "/tmp", "parent", env={"CHILD_NAME": "child"})
    for path in trace.stdout.split():
        os.unlink(path)
    names = {site["allocated_bytes"]: functions(site["stack"])[0]
             for site in trace.json("heap")["sites"]}
    assert (names[1001], names[1002]) == ("parent", "child")


def test_a_perf_map_can_be_brought_later():
    directory = scratch()
    trace = record(build("symbols/generated.c"), directory, "compiled")
    assert functions(stack_of(trace))[0] is None
    assert functions(stack_of(trace, "--debug-dir", directory))[0] == "compiled"


def test_silent_debuginfod_server_is_given_up_on_and_offline_asks_none(stripped):
    trace = stripped[0]
    with socket.create_server(("127.0.0.1", 0)) as silent:
        variables = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{silent.getsockname()[1]}",
                     "DEBUGINFOD_CACHE_PATH": scratch(), "no_proxy": "127.0.0.1"}
        assert "DEBUGINFOD" not in trace.text("heap", "--offline", env=variables)
        assert not select.select([silent], [], [], 0)[0]
        assert "too slow" in trace.text("heap", env=variables, timeout=60)


@needs_root
def test_deleted_library_is_named_from_memory_without_privilege():
    tree, folder = public_tree(), open_directory()
    program = shutil.copy(build(ROOT / "tests/incidents/deleted_library.c"), folder)
    run(*AS_NOBODY, tree / "bin/holdup", "record", "--no-children", "-o", "trace", program,
        cwd=folder)
    assert "codec_open" in Trace(folder / "trace").text("summary")
