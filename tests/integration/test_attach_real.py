"""Real servers are attached to under load, give sensible reports, and answer every request."""

import contextlib
import itertools
import os
import platform
import shutil
import socket
import sys
import threading

import pytest

from attached import attach, children_of, is_attached
from harness import background, functions, run, wait_for
from puppet import open_directory

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="loads only on x86-64")


@contextlib.contextmanager
def under_load(ask):
    """Calls `ask` without a pause, and fails if any call does."""
    failures, answers, is_over = [], itertools.count(), threading.Event()

    def load():
        try:
            while not is_over.is_set():
                ask(next(answers))
        except Exception as failure:
            failures.append(failure)

    client = threading.Thread(target=load)
    client.start()
    try:
        yield
    finally:
        is_over.set()
        client.join()
    assert not failures and next(answers) > 1


def connect(path):
    def attempt():
        connection = socket.socket(socket.AF_UNIX)
        return connection if connection.connect_ex(str(path)) == 0 else connection.close()

    return wait_for(attempt, "the server's socket")


def attach_thrice(pid, ask, *options):
    """Returns the last trace, which is exact, and the functions in its heap's stacks."""
    with under_load(ask):
        for mode in "light", "light", "exact":
            trace = attach(pid, "--mode", mode, *options, duration="500ms")
            assert "attached to" in trace.stderr and not is_attached(pid), trace.stderr
    heap = trace.json("heap", "--top", "0")
    assert heap["errors"] == [] and trace.json("summary")["dropped_events"] == 0
    return trace, {name for site in heap["sites"] for name in functions(site["stack"])}


def test_redis_on_jemalloc(tmp_path):
    def ask(number):
        client.sendall(b"SET key %d\r\nGET key\r\n" % number)
        assert [replies.readline() for _ in range(3)][2] == b"%d\r\n" % number

    with background("redis-server", "--port", "0", "--unixsocket", tmp_path / "socket",
                    "--save", "", "--dir", tmp_path) as server:
        with connect(tmp_path / "socket") as client, client.makefile("rb") as replies:
            trace, names = attach_thrice(server.pid, ask)
    heap = trace.json("summary")["heap"]
    assert "readQueryFromClient" in names and heap["leaked_bytes"] < heap["allocated_bytes"] / 10


def test_nginx_and_its_workers():
    def ask(_):
        with connect(folder / "socket") as client:
            client.sendall(b"GET / HTTP/1.0\r\n\r\n")
            assert client.recv(999, socket.MSG_WAITALL).endswith(b"hello")

    folder = open_directory()
    paths = "".join(f"{kind}_temp_path {folder}/temporary;"
                    for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "nginx.conf").write_text(
        f"daemon off; worker_processes 2; pid {folder}/pid; events {{}} http {{ access_log off;"
        f"{paths} server {{ listen unix:{folder}/socket; location / {{ return 200 hello; }} }} }}")
    with background("/usr/sbin/nginx", "-e", "stderr", "-c", folder / "nginx.conf") as server:
        wait_for(lambda: len(children_of(server.pid)) == 2, "the workers")
        workers = children_of(server.pid)
        trace, names = attach_thrice(server.pid, ask, "--children")
        assert children_of(server.pid) == workers and not any(map(is_attached, workers))
    assert len(trace.json("summary")["processes"]) == 3 and "ngx_create_pool" in names


def doubling(process):
    def ask(number):
        print(number, file=process.stdin, flush=True)
        assert process.stdout.readline() == f"{2 * number}\n"

    ask(0)
    return ask


def test_python():
    script = """
import concurrent.futures, sys
def double(line): return len(bytes(4000)) * int(line) // 2000
with concurrent.futures.ThreadPoolExecutor(2) as pool:
    for line in sys.stdin: print(pool.submit(double, line).result(), flush=True)"""
    with background(sys.executable, "-c", script) as server:
        _, names = attach_thrice(server.pid, doubling(server))
    assert "double" in names


@pytest.mark.heavy
def test_jvm(tmp_path):
    (tmp_path / "Main.java").write_text("""
        public class Main {
            public static void main(String[] arguments) {
                for (var in = new java.util.Scanner(System.in); in.hasNextLong(); )
                    System.out.println(
                        java.nio.ByteBuffer.allocateDirect(2000).capacity() * in.nextLong() / 1000);
            }
        }""")
    with background("java", tmp_path / "Main.java") as server:
        trace, _ = attach_thrice(server.pid, doubling(server))
    assert trace.json("summary")["heap"]["allocated_bytes"] > 20000


@pytest.mark.heavy
def test_mariadb(tmp_path):
    def ask(_):
        result = run("mariadb-slap", *client, "--auto-generate-sql", "--concurrency=4",
                     "--number-of-queries=200")
        assert result.stderr == ""

    data = ["--no-defaults", f"--datadir={tmp_path}/data"]
    data += ["--user=root"] if os.geteuid() == 0 else []
    client = ["--no-defaults", f"--socket={tmp_path}/socket", "--user=root"]
    run("mariadb-install-db", *data, "--auth-root-authentication-method=normal")
    with background(shutil.which("mariadbd", path="/usr/sbin"), *data, "--skip-networking",
                    client[1]) as server:
        wait_for((tmp_path / "socket").exists, "MariaDB's socket")
        trace, names = attach_thrice(server.pid, ask)
    assert "my_malloc" in names and trace.json("summary")["locks"]["acquisitions"] > 100
