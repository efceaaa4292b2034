"""--serve, with our own client and with Prometheus and `go tool pprof`. All stays on loopback."""

import concurrent.futures
import contextlib
import http.client
import json
import os
import platform
import re
import shutil
import signal
import socket
import time
import urllib.parse
from pathlib import Path

import pytest

from harness import (HOLDUP, LIBRARY, ROOT, TIMEOUT_SECONDS, Trace, background, build, holdup, run,
                     scratch, wait_for)
from profiles import Profile

KEPT_BYTES = 1000 * 1000
SECRET = "--password=hunter2"
EXAMPLES = ROOT / "docs/prometheus"
SAMPLE = re.compile(r'(holdup_\w+(?:\{(?:\w+="(?:[^"\\\n]|\\["\\])*",?)+\})?) ([\d.]+)')


class Client:
    """`address` is a socket's path, or a host and a port."""

    def __init__(self, address):
        self.address = address

    def connect(self):
        is_path = isinstance(self.address, str)
        connection = socket.socket(socket.AF_UNIX if is_path else socket.AF_INET)
        connection.settimeout(TIMEOUT_SECONDS)
        connection.connect(self.address)
        return connection

    def ask(self, path, method="GET"):
        with contextlib.closing(http.client.HTTPConnection("holdup")) as connection:
            connection.sock = self.connect()
            connection.request(method, path)
            response = connection.getresponse()
            response.body = response.read()
            return response

    def get(self, path):
        response = self.ask(path)
        assert response.status == 200, response.body
        return response.body


class Service(Client):
    """A run of served.c."""

    def __init__(self, process, directory, address):
        super().__init__(address)
        self.process, self.directory = process, directory
        self.pid = int(process.stdout.readline())

    def tell(self, steps):
        for step in steps:
            print(step, file=self.process.stdin, flush=True)
            assert self.process.stdout.readline() == f"{step}\n"

    def do(self, steps):
        """Returns when the served figures include the steps."""
        self.tell(steps)
        done = time.time()
        return self.metrics_once(lambda all: all.get("holdup_figures_time_seconds", 0) > done)

    def metrics(self):
        lines = [line for line in self.get("/metrics").decode().splitlines() if line[0] != "#"]
        samples = {match[1]: float(match[2]) for match in map(SAMPLE.fullmatch, lines)}
        assert len(samples) == len(lines)
        return samples

    def metrics_once(self, condition):
        return wait_for(lambda: condition(samples := self.metrics()) and samples)

    def profile(self, name):
        return Profile(self.get(f"/debug/pprof/{name}"))

    def server_pid(self):
        children = Path(f"/proc/{self.process.pid}/task/{self.process.pid}/children").read_text()
        return next(int(pid) for pid in children.split()
                    if Path(f"/proc/{pid}/comm").read_text() == "holdup-serve\n")

    def end(self):
        self.process.stdin.close()
        assert self.process.wait() == 0


@contextlib.contextmanager
def serving(*options, address="./holdup.sock", name=None):
    directory = scratch()
    with background(HOLDUP, "record", "--serve", address, *options, "--",
                    build("served.c", name=name), SECRET, cwd=directory) as process:
        told = re.search(r" at (?:http://(.*):(\d+)|(.*))", process.stderr.readline())
        yield Service(process, directory,
                      str(directory / told[3]) if told[3] else (told[1], int(told[2])))


def test_metrics_follow_the_heap():
    with serving() as service:
        before, kept, freed = service.do(""), service.do("k"), service.do("f")
        content_type = service.ask("/metrics").getheader("Content-Type")
    assert content_type.startswith("text/plain; version=0.0.4")
    assert kept["holdup_heap_live_bytes"] - freed["holdup_heap_live_bytes"] == KEPT_BYTES
    assert freed["holdup_heap_allocations_total"] - before["holdup_heap_allocations_total"] in (
        1000, 1001)  # stdin's buffer may come before or after.
    [site] = [value for name, value in kept.items() if 'site="keep_blocks (served.c:' in name]
    assert site == KEPT_BYTES
    assert kept["holdup_processes"] == 1 and kept["holdup_resident_bytes"] > 100_000
    assert not any(value for name, value in freed.items() if name.startswith("holdup_findings"))
    assert any(re.search(r'info\{program="served",build_id="[0-9a-f]{16}', name) for name in kept)


@pytest.mark.parametrize("mode", ["exact", "light"])
def test_a_wait_counts_while_it_lasts_and_enters_the_histogram_when_it_ends(mode):
    with serving("--mode", mode) as service:
        service.do("h")
        during = service.metrics_once(lambda all: all["holdup_lock_longest_open_wait_seconds"] > .3)
        wait_for(lambda: service.profile("goroutine").total("goroutine", "want_table") == 1)
        after = service.do("r")
        mutex, block = service.profile("mutex"), service.profile("block")
    assert during["holdup_lock_waiters"] == 1 and during["holdup_lock_wait_seconds_total"] > .3
    assert during["holdup_lock_wait_duration_seconds_count"] == after["holdup_lock_waiters"] == 0
    assert after["holdup_lock_wait_duration_seconds_count"] == 1
    assert after['holdup_lock_wait_duration_seconds_bucket{le="0.268435456"}'] == 0
    waited = after["holdup_lock_wait_seconds_total"]
    assert waited == after['holdup_top_lock_wait_seconds_total{lock="table_lock"}']
    assert waited == after["holdup_lock_wait_duration_seconds_sum"]
    assert after['holdup_findings{kind="long_hold"}'] == 1
    assert mutex.types == block.types == ["contentions", "delay"]
    assert block.total("delay", "want_table") == round(waited * 1e9)
    assert mutex.total("delay", "hold_table") > .3e9 and not mutex.total("delay", "want_table")


def test_a_stall_is_counted_once_and_an_idle_wait_is_not():
    with serving() as service:
        idle = service.do("i")
        first, second = service.do("p"), service.do("p")
        block = service.profile("block")
    assert idle["holdup_stall_seconds_total"] == idle["holdup_stall_duration_seconds_count"] == 0
    assert [each["holdup_stall_duration_seconds_count"] for each in (first, second)] == [1, 2]
    assert first["holdup_stall_seconds_total"] >= .2
    stalled = second["holdup_stall_seconds_total"]
    assert stalled == second["holdup_stall_duration_seconds_sum"]
    assert second["holdup_lock_wait_seconds_total"] == 0
    assert block.total("delay", "await_answer") == round(stalled * 1e9)
    assert not block.total("delay", "await_work")


def test_names_from_the_program_are_escaped_and_bounded_and_arguments_hidden():
    with serving() as service:
        samples = service.do("z")
        assert SECRET.encode() not in service.get("/metrics")
        assert SECRET not in str(service.profile("heap").message)
        assert service.ask("/debug/pprof/cmdline").status == 404
    counts = {name: value for name, value in samples.items() if "zone_duration_seconds_co" in name}
    assert len(counts) == 51 and sum(counts.values()) == 300
    assert counts[r'holdup_zone_duration_seconds_count{zone="a\"b\\c\\n\\xff} 0"}'] == 1
    assert counts['holdup_zone_duration_seconds_count{zone="[other]"}'] == 250
    [frames] = [value for name, value in samples.items() if "frame_duration_seconds_count" in name]
    assert frames == 299


def test_heap_profiles_have_the_shape_of_gos():
    with serving() as service:
        service.do("kfk")
        asked = time.time()
        heap, allocs = service.profile("heap?gc=1"), service.profile("allocs")
        assert service.ask("/debug/pprof/heap").getheader("Content-Type").endswith("octet-stream")
    assert heap.types == ["alloc_objects", "alloc_space", "inuse_objects", "inuse_space"]
    assert (heap.default_type, allocs.default_type) == ("inuse_space", "alloc_space")
    assert [heap.total(name, "keep_blocks") for name in heap.types] == [
        2000, 2 * KEPT_BYTES, 1000, KEPT_BYTES]
    assert heap.message["time_nanos"][0] / 1e9 == pytest.approx(asked, abs=60)
    addresses = [each["address"][0] for each in heap.message["location"]]
    assert len(set(addresses)) == len(addresses) and heap.samples == allocs.samples


def test_seconds_gives_the_change_over_that_time():
    with serving() as service, concurrent.futures.ThreadPoolExecutor() as pool:
        service.do("ks")
        pending = [pool.submit(service.profile, f"{name}?seconds=7")
                   for name in ("heap", "profile")]
        time.sleep(2)
        service.do("fs")
        change, cpu = (each.result() for each in pending)
        samples = service.metrics()
    assert [change.total(name, "keep_blocks") for name in change.types] == [
        0, 0, -1000, -KEPT_BYTES]
    assert change.message["duration_nanos"][0] > 6e9
    assert cpu.types == ["samples", "cpu"]
    assert .25e9 < sum(each["cpu"] for each in cpu.samples) < .85e9
    assert cpu.total("cpu", "spin") > .25e9 or "refused" in str(cpu.message["string_table"])
    assert .9 < samples["holdup_thread_cpu_seconds_total"] < 1.5
    assert samples["holdup_thread_off_cpu_seconds_total"] > 2


def test_wrong_requests_are_told_why():
    with serving("--only", "heap") as service:
        for path, status, words in [
                ("/", 200, b"/debug/pprof/heap"), ("/nothing", 404, b"/metrics"),
                ("/debug/pprof/heap?seconds=-1", 400, b"seconds"),
                ("/debug/pprof/heap?seconds=99999999999999999999", 400, b"seconds"),
                ("/debug/pprof/heap?debug=1", 400, b"debug"),
                ("/debug/pprof/mutex", 503, b"--only")]:
            response = service.ask(path)
            assert response.status == status and words in response.body
        assert service.ask("/metrics", "POST").status == 405
        assert service.ask("/metrics", "HEAD").status == 200
        assert "holdup_lock_wait_seconds_total" not in service.metrics()


def test_stuck_and_greedy_clients_cost_no_event():
    with serving("--buffer", "1M") as service, contextlib.ExitStack() as connections:
        before = service.do("k")
        for start in [b"", b"GET /metr", b"\0\xff\r\n\r\n", b"GET /metrics HTTP/1.0\r\n\r\n",
                      b"GET /debug/pprof/heap?seconds=3600 HTTP/1.0\r\n\r\n"] * 20:
            connections.enter_context(service.connect()).sendall(start)
        with concurrent.futures.ThreadPoolExecutor(8) as pool:
            scrapes = [pool.submit(service.metrics) for _ in range(40)]
            after = service.do("cc")
        assert all(scrape.result()["holdup_recording"] for scrape in scrapes)
        assert service.ask("/debug/pprof/heap?seconds=1").status == 429
        connections.close()
        assert service.ask("/debug/pprof/heap?seconds=1").status == 200
    assert after["holdup_heap_allocations_total"] - before["holdup_heap_allocations_total"] == 2e6
    assert after["holdup_dropped_events_total"] == after["holdup_gaps_total"] == 0


def test_a_server_that_falls_behind_says_so_and_recovers_every_block():
    with serving("--buffer", "4M") as service:
        before = service.do("k")
        os.kill(service.server_pid(), signal.SIGSTOP)
        service.tell("nk")
        os.kill(service.server_pid(), signal.SIGCONT)
        wait_for(lambda: b"\nholdup_feed_breaks_total 1" in service.ask("/metrics").body)
        after = service.do("")
    assert after["holdup_heap_live_bytes"] == before["holdup_heap_live_bytes"] + KEPT_BYTES
    assert after["holdup_dropped_events_total"] == after["holdup_gaps_total"] == 0


@pytest.mark.skipif(platform.machine() != "x86_64", reason="attach loads only on x86-64")
def test_an_attachment_serves():
    directory = scratch()
    with background(build("served.c")) as process:
        service = Service(process, directory, str(directory / "holdup.sock"))
        with background(HOLDUP, "attach", service.pid, "--mode", "exact", "--serve", "holdup.sock",
                        cwd=directory) as attachment:
            assert any("attached to" in line for line in attachment.stderr)
            assert service.do("k")["holdup_heap_live_bytes"] == KEPT_BYTES
            attachment.send_signal(signal.SIGINT)
            assert attachment.wait() == 0
        service.end()
    assert not list(directory.iterdir())


def test_the_recording_outlives_its_server():
    with serving("-o", "kept.holdup") as service:
        service.do("")
        os.kill(service.server_pid(), signal.SIGKILL)
        assert "has died" in service.process.stderr.readline()
        print("k", file=service.process.stdin)
        service.end()
    assert Trace(service.directory / "kept.holdup").json("heap")["complete"]
    # Its socket is left behind, and does not keep the next one out.
    holdup("record", "--serve", service.address, "--", "true")


def test_without_an_output_nothing_is_left_on_disk_but_snapshots_work():
    with serving() as service:
        service.do("k")
        snapshot = scratch() / "now.holdup"
        holdup("snapshot", service.pid, "-o", snapshot)
        service.end()
    assert not list(service.directory.iterdir())
    assert Trace(snapshot).json("summary")["heap"]["leaked_bytes"] == KEPT_BYTES


def test_serving_leaves_standby_alone_and_follows_start_and_stop():
    with serving("--standby") as service:
        assert service.metrics() == {"holdup_recording": 0}
        assert service.ask("/debug/pprof/heap").status == 503
        for _ in range(2):
            holdup("start", service.pid)
            service.do("")
            assert service.do("k")["holdup_heap_live_bytes"] == KEPT_BYTES
            holdup("stop", service.pid)
            service.metrics_once(lambda all: all == {"holdup_recording": 0})


def test_the_bare_preload_serves():
    directory = scratch()
    with background(build("served.c"), cwd=directory,
                    env={"LD_PRELOAD": LIBRARY, "HOLDUP_SERVE": "holdup.sock"}) as process:
        service = Service(process, directory, str(directory / "holdup.sock"))
        assert service.do("k")["holdup_heap_live_bytes"] >= KEPT_BYTES
        service.end()
    wait_for(lambda: not list(directory.iterdir()), "the socket's removal")


def test_a_port_is_on_loopback_and_a_wrong_address_starts_nothing():
    directory = scratch()
    (directory / "file").write_text("kept")
    with serving(address="0") as service:
        assert service.address[0] == "127.0.0.1" and service.metrics()["holdup_recording"]
        for address, words in [(service.address[1], "in use"), ("70000", "PORT"), ("web", "PORT"),
                               ("127.0.0.1:", "PORT"), ("./file", "in use"),
                               ("./no/such", "No such"), ("./" + "x" * 200, "at most")]:
            result = holdup("record", "--serve", address, "--", "echo", "ran", cwd=directory,
                            status=125)
            assert words in result.stderr and not result.stdout
    assert [path.read_text() for path in directory.iterdir()] == ["kept"]


@pytest.mark.heavy
def test_ended_workers_count_in_totals_but_not_as_live():
    with serving() as service:
        samples = service.do("w")
        heap = service.profile("heap")
        screen = holdup("top", service.pid, "--interval", "200ms", "--whole").stdout
    assert samples["holdup_heap_live_bytes"] < 1 << 20 and samples["holdup_processes"] == 1
    assert heap.total("alloc_space", "fork_workers") == 2500 << 20
    assert heap.total("inuse_space", "fork_workers") == 0
    assert "1 process," in screen and re.search(r"Heap +\S+ KiB in", screen)


@pytest.mark.heavy
def test_go_tool_pprof_merges_two_services():
    with serving(address="0", name="first") as first, serving(address="0", name="second") as second:
        first.do("k"), second.do("kk")
        urls = ["http://%s:%d/debug/pprof/heap" % each.address for each in (first, second)]
        pprof = ["go", "tool", "pprof", "-top", "-unit=B"]
        home = {"HOME": scratch()}
        merged = run(*pprof, *urls, env=home).stdout
        assert "Type: alloc_space" in run(*pprof, "-seconds=1", urls[0].replace("heap", "allocs"),
                                          env=home).stdout
    assert "Type: inuse_space" in merged
    assert re.search(rf"{3 * KEPT_BYTES}B .* keep_blocks", merged)


@pytest.mark.heavy
def test_prometheus_scrapes_with_the_example_configuration():
    directory = Path(shutil.copytree(EXAMPLES, scratch() / "prometheus"))
    with serving(address="0") as service, socket.socket() as reserved:
        service.do("kzhr")
        run("promtool", "check", "metrics", input=service.get("/metrics"), binary=True)
        settings = directory / "prometheus.yml"
        settings.write_text(settings.read_text().replace("30s", "1s").replace(
            "127.0.0.1:9464", "%s:%d" % service.address))
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        client = Client(reserved.getsockname())

        def query(expression):
            with contextlib.suppress(ConnectionError):
                response = client.ask(f"/api/v1/query?query={urllib.parse.quote(expression)}")
                return response.status == 200 and json.loads(response.body)["data"]["result"]

        with background("prometheus", f"--config.file={settings}", "--log.level=error",
                        f"--storage.tsdb.path={directory}/data",
                        "--web.listen-address=%s:%d" % client.address):
            [site] = wait_for(lambda: query('holdup_heap_site_live_bytes{site=~"keep_blocks.*"}'))
            zones = query("holdup_zone_duration_seconds_count")
    assert site["value"][1] == str(KEPT_BYTES)
    assert r'a"b\c\n\xff} 0' in [each["metric"]["zone"] for each in zones]


@pytest.mark.heavy
def test_the_example_alerts_fire_for_the_sick_and_not_for_the_healthy():
    minutes = range(300)
    series = {
        'holdup_heap_live_bytes{instance="leaking"}': [2e8 + 5e5 * each for each in minutes],
        'holdup_heap_live_bytes{instance="swelling"}': [9e6 * (9 + each % 40) for each in minutes],
        'holdup_heap_live_bytes{instance="warmed"}': [9e6 * min(each, 90) for each in minutes],
        'holdup_stall_seconds_total{instance="contended"}': [60 * each for each in minutes],
        'holdup_stall_seconds_total{instance="warmed"}': list(minutes),
    }
    fired = {"HeapGrowsSteadily": "leaking", "ThreadsStall": "contended"}
    cases = scratch() / "cases.yml"
    cases.write_text(json.dumps({"rule_files": [str(EXAMPLES / "alerts.yml")], "tests": [{
        "interval": "1m",
        "input_series": [{"series": name, "values": " ".join(map(str, values))}
                         for name, values in series.items()],
        "promql_expr_test": [{
            "expr": 'count by (alertname, instance) (ALERTS{alertstate="firing"})',
            "eval_time": "299m",
            "exp_samples": [{"labels": f'{{alertname="{name}",instance="{instance}"}}', "value": 1}
                            for name, instance in fired.items()]}]}]}))
    assert "SUCCESS" in run("promtool", "test", "rules", cases).stdout
