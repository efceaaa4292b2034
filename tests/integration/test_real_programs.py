"""Real programs behave under holdup as they do without it, and leave whole traces."""

import os
import re
import shutil
import sys

import pytest

from harness import (ANY_STATUS, HOLDUP, ROOT, TIMEOUT_SECONDS, Trace, background, build, record,
                     rows_in, run, total, wait_for)

REAL_LOADS = ROOT / "tests/bench/real.sh"


def whole_summary(trace):
    summary = trace.json("summary")
    assert (summary["dropped_events"], summary["complete"]) == (0, True), summary["warnings"]
    return summary


def record_load(load, folder):
    path = folder / "load.holdup"
    run(REAL_LOADS, load, env={"SCALE": 3, "WRAP": f"{HOLDUP} record -o {path} --"})
    return Trace(path)


@pytest.mark.parametrize("load, least_allocations, least_holds, processes", [
    ("redis", 100000, 0, 1),
    ("memcached", 100, 500000, 1),
    ("nginx", 2400, 0, 3),
    ("rocksdb", 20000, 5000, 1),
    ("python", 30000, 0, 1),
    ("sqlite", 50000, 100000, 1),
])
def test_real_load_is_recorded_whole(load, least_allocations, least_holds, processes, tmp_path):
    trace = record_load(load, tmp_path)
    summary = whole_summary(trace)
    assert summary["heap"]["allocations"] >= least_allocations
    assert summary["locks"]["acquisitions"] >= least_holds
    assert len(summary["processes"]) >= processes
    assert trace.json("heap")["errors"] == []


@pytest.mark.library
def test_workers_of_nginx_appear_with_their_requests(tmp_path):
    trace = record_load("nginx", tmp_path)
    master, *workers = whole_summary(trace)["processes"]
    assert [worker["parent"] for worker in workers] == [master["pid"]] * 2
    assert sum(trace.json("summary", "--pid", worker["pid"])["heap"]["allocations"]
               for worker in workers) >= 2400


@pytest.mark.library
@pytest.mark.parametrize("load", ["redis", "sqlite"])
def test_allocation_count_agrees_with_heaptracks(load, tmp_path):
    run(REAL_LOADS, load, env={"SCALE": 3, "WRAP": f"heaptrack -o {tmp_path}/theirs"})
    report = run("heaptrack_print", "-f", next(tmp_path.glob("theirs.*")), "-a0", "-p0", "-T0")
    theirs = int(report.stdout.split("calls to allocation functions: ")[1].split()[0])
    ours = record_load(load, tmp_path).json("summary")["heap"]["allocations"]
    assert ours == pytest.approx(theirs, rel=0.01)


@pytest.mark.library
@pytest.mark.parametrize("command", [
    ["sh", "-c", "ldd /bin/sh | sed 's/ (0x.*//' | grep -v libholdup"],
    ["bash", "-c", "seq 5000 | sort -r | head -3; echo ${PIPESTATUS[*]:0:1} >&2; exit 3"],
    ["sh", "-c", "yes | head -1; ls /proc/self/fd; ulimit -a; umask; trap; kill -TERM $$"],
    ["sh", "-c", "grep -E '^(Sig(Blk|Ign|Cgt)|Threads|NoNewPrivs)' /proc/self/status"],
    [sys.executable, "-c", "import subprocess as s; print(s.run(['env', '-i', 'env']).returncode)"],
], ids=["ldd", "pipeline", "shell state", "signal state", "subprocess"])
def test_everyday_script_gives_the_same_output_and_status(command, recorder):
    native = run(*command, status=ANY_STATUS)
    trace = recorder(*command, status=ANY_STATUS, env={"HOLDUP_QUIET": "1"})
    stderr = re.sub(r"holdup: env was started with a cleared environment.*\n", "", trace.stderr)
    assert (trace.stdout, stderr) == (native.stdout, native.stderr)
    assert trace.status in (native.returncode, 128 - min(native.returncode, 0))


@pytest.mark.library
def test_parallel_make_builds_a_program_and_every_compiler_appears(recorder, tmp_path):
    for name in "abc":
        (tmp_path / f"{name}.c").write_text(f"int {name}(void) {{ return {ord(name) - 96}; }}\n")
    (tmp_path / "main.c").write_text("int a(), b(), c(); int main() { return a() + b() + c(); }\n")
    (tmp_path / "Makefile").write_text("main: main.o a.o b.o c.o\n")
    trace = recorder("make", "-s", "-j2", "CC=/usr/bin/gcc", cwd=tmp_path)
    run(tmp_path / "main", status=6)
    commands = [str(process["command"]) for process in whole_summary(trace)["processes"]]
    # One temporary file in 62 has a name that begins with cc1 too.
    assert sum("/cc1 " in command for command in commands) == 4


@pytest.mark.library
def test_node_runs_workers_and_generated_code(recorder):
    script = """
        const { Worker } = require("worker_threads");
        const work = "let n = 0; for (let i = 0; i < 2e4; i++) n += Buffer.alloc(9000).length;";
        new Worker(work, { eval: true }).on("exit", (status) => console.log("ok", status));"""
    trace = recorder("node", "-e", script)
    assert trace.stdout == "ok 0\n"
    assert whole_summary(trace)["heap"]["allocated_bytes"] > 20000 * 9000


@pytest.mark.heavy
def test_jvm_compiles_and_runs_threads(recorder, tmp_path):
    (tmp_path / "Main.java").write_text("""
        public class Main {
            public static void main(String[] arguments) {
                System.out.println(java.util.stream.IntStream.range(0, 20000).parallel()
                    .mapToLong(i -> java.nio.ByteBuffer.allocateDirect(5000).capacity()).sum());
            }
        }""")
    trace = recorder("java", tmp_path / "Main.java")
    assert trace.stdout == "100000000\n"
    summary = whole_summary(trace)
    assert summary["heap"]["allocated_bytes"] > 100000000
    assert summary["locks"]["acquisitions"] > 1000


@pytest.mark.heavy
def test_rust_program_has_exact_counts_and_still_unwinds(recorder):
    trace = recorder(build("rust_threads.rs"), env={"RUST_BACKTRACE": 1})
    assert trace.stdout == "ok\n"
    sites = rows_in(trace.json("heap", "--top", "0")["sites"], "rust_threads::make_boxes")
    assert (total(sites, "allocations"), total(sites, "allocated_bytes")) == (4000, 16000000)


@pytest.mark.heavy
def test_mariadb_serves_concurrent_clients(tmp_path):
    socket, trace = tmp_path / "socket", Trace(tmp_path / "mariadb.holdup")
    data = ["--no-defaults", f"--datadir={tmp_path}/data"]
    data += ["--user=root"] if os.geteuid() == 0 else []
    client = ["--no-defaults", f"--socket={socket}", "--user=root"]
    run("mariadb-install-db", *data, "--auth-root-authentication-method=normal")
    with background(HOLDUP, "record", "-o", trace, "--", shutil.which("mariadbd", path="/usr/sbin"),
                    *data, "--skip-networking", f"--socket={socket}") as server:
        wait_for(socket.exists, "MariaDB's socket")
        run("mariadb-slap", *client, "--auto-generate-sql", "--concurrency=8",
            "--number-of-queries=2000")
        assert run("mariadb", *client, "-Ne", "select 6 * 7").stdout == "42\n"
        run("mariadb-admin", *client, "shutdown")
        assert server.wait(TIMEOUT_SECONDS) == 0
    summary = whole_summary(trace)
    assert summary["heap"]["allocations"] > 10000 and summary["locks"]["acquisitions"] > 20000
    assert trace.json("heap")["errors"] == []


@pytest.mark.parametrize("seed", range(1, 7))
def test_program_that_scribbles_on_the_region_cannot_crash_the_collector(seed):
    trace = record(build("scribbler.c"), seed)
    assert trace.stdout == "ok\n"
    summary = trace.json("summary")
    assert summary["heap"]["allocations"] >= 20000 or not summary["complete"]
