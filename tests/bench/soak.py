#!/usr/bin/python3
"""Runs redis and memcached in flight mode under a steady load, and checks that memory stays flat.

Usage: soak.py HOLDUP [MINUTES [RECORD_OPTION...]]

Both servers run at once, on unix sockets, each with a bounded set of keys. Every minute each gets a
snapshot, which must be complete and balance its counts. The first third of the time is for the ring
and the caches to fill. The run fails if a process grows by over 10% and 4 MiB after that.
"""

import getpass
import json
import os
import random
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

KEYS = 20000
BATCH = 100
BATCHES_PER_SECOND = 50
SNAPSHOT_SECONDS = 60
MIB = 1 << 20


def redis_batch(keys):
    lines = (f"SET k{key} {'x' * (16 + key % 200)}\r\nDEL k{keys[0] ^ key}\r\n" for key in keys)
    return "".join(lines).encode() + b"ECHO done\r\n", b"done\r\n"


def memcached_batch(keys):
    lines = (f"set k{key} 0 0 32 noreply\r\n{'x' * 32}\r\nmg miss{key} q\r\n" for key in keys)
    return "".join(lines).encode() + b"mn\r\n", b"MN\r\n"


def private_resident_bytes(pid):
    """Anonymous and shared pages: all but those of files, which the kernel can take back."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return sum(int(line.split()[1]) << 10 for line in lines
               if line.startswith(("RssAnon:", "RssShmem:")))


def processor_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


class Service:
    def __init__(self, holdup, options, directory, command, make_batch):
        self.holdup, self.make_batch, self.name = holdup, make_batch, command[0]
        self.snapshot_path = directory / f"{self.name}.snapshot"
        address = str(directory / f"{self.name}.socket")
        self.collector = subprocess.Popen(
            [holdup, "record", "--quiet", "-o", directory / f"{self.name}.holdup", *options, "--",
             *command, address], stdout=subprocess.DEVNULL, cwd=directory)
        self.clients = [self.connect(address) for _ in range(4)]
        pid = self.collector.pid
        self.pid = int(Path(f"/proc/{pid}/task/{pid}/children").read_text().split()[0])
        self.samples = []

    def connect(self, address):
        client = socket.socket(socket.AF_UNIX)
        while client.connect_ex(address):
            if self.collector.poll() is not None:
                sys.exit(f"{self.name} did not start")
            time.sleep(0.05)
        client.settimeout(60)
        return client

    def serve_batch(self):
        for client in self.clients:
            keys = [random.randrange(KEYS) for _ in range(BATCH // len(self.clients))]
            request, ending = self.make_batch(keys)
            client.sendall(request)
        for client in self.clients:
            reply = b""
            while not reply.endswith(ending):
                reply += client.recv(65536) or sys.exit(f"{self.name} has closed a connection")

    def take_snapshot(self, minute):
        start = time.monotonic()
        subprocess.run([self.holdup, "snapshot", str(self.pid), "-o", self.snapshot_path],
                       check=True, stderr=subprocess.DEVNULL)
        seconds = time.monotonic() - start
        summary = json.loads(subprocess.check_output(
            [self.holdup, "summary", "-f", "json", self.snapshot_path], stderr=subprocess.DEVNULL))
        counts = summary["flight"]
        if not (summary["complete"] and counts["observed"] == counts["stored"]
                == counts["retained"] + counts["overwritten"]):
            sys.exit(f"{self.name}: a snapshot is not whole: {counts} {summary['warnings']}")
        pids = (self.pid, self.collector.pid)
        self.samples.append([private_resident_bytes(pid) for pid in pids])
        print(f"{minute:6.1f} {self.name:13}",
              *(f"{size / MIB:9.1f}" for size in self.samples[-1]),
              *(f"{processor_seconds(pid):9.1f}" for pid in pids),
              f"{counts['observed']:12} {counts['retained']:9}",
              f"{self.snapshot_path.stat().st_size / MIB:8.1f} {seconds:7.2f}", flush=True)
        self.snapshot_path.unlink()

    def is_flat(self):
        settled = self.samples[len(self.samples) // 3:]
        return all(max(sizes) - sizes[0] <= max(sizes[0] / 10, 4 * MIB) for sizes in zip(*settled))

    def end(self):
        self.collector.terminate()
        self.collector.wait()


def soak(services, seconds):
    print(f"{'':20} {'resident MiB':>19} {'CPU seconds':>19} {'events':>22} {'snapshot':>16}")
    print(f"minute {'':13}", *(f"{title:>9}" for title in ("service", "collector") * 2),
          f"{'observed':>12} {'retained':>9} {'MiB':>8} {'seconds':>7}")
    start = time.monotonic()
    for due in range(SNAPSHOT_SECONDS, seconds + 1, SNAPSHOT_SECONDS):
        while (now := time.monotonic()) < start + due:
            for service in services:
                service.serve_batch()
            time.sleep(max(0, now + 1 / BATCHES_PER_SECOND - time.monotonic()))
        for service in services:
            service.take_snapshot(due / 60)


def main(holdup, minutes="15", *options):
    holdup, options = Path(holdup).resolve(), options or ("--flight", "8M")
    commands = [
        (["redis-server", "--port", "0", "--save", "", "--unixsocket"], redis_batch),
        (["memcached", "-u", getpass.getuser(), "-U", "0", "-t", "4", "-s"], memcached_batch)]
    services = []
    with tempfile.TemporaryDirectory() as directory:
        try:
            for command, make_batch in commands:
                services.append(Service(holdup, options, Path(directory), command, make_batch))
            soak(services, int(minutes) * 60)
        finally:
            for service in services:
                service.end()
    grown = [service.name for service in services if not service.is_flat()]
    return f"memory has grown with {' and '.join(grown)}" if grown else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 1 else __doc__)
