"""Runs a load natively, under holdup and under other profilers, in turns."""

import contextlib
import re
import resource
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Optional

from harness import HOLDUP, Trace, build, run, scratch

HERE = Path(__file__).resolve().parent
TIMEOUT_SECONDS = 900
RECORD_OPTIONS = {"exact": [], "light": ["--mode", "light"], "standby": ["--standby"],
                  "scraped": ["--mode", "light", "--serve"],
                  "unsampled": ["--mode", "light", "--only", "heap,locks,mmap,waits"]}
# The name of an output file follows each of these.
RIVALS = {"heaptrack": ["heaptrack", "-o"], "memray": [str(HERE / "under-memray")],
          "perf": ["perf", "record", "--quiet", "-F", "199", "--call-graph", "dwarf", "-o"]}
MODES = ["native", *RECORD_OPTIONS, *RIVALS]

# Runs the work behind a command prefix, and returns what it printed.
Load = Callable[[list[str]], str]


@dataclass
class Run:
    output: str
    trace: Optional[Path] = None
    collector_seconds: float = 0
    cpu_seconds: float = 0  # Of the program, its load generator and the profiler.

    def figure(self, name: str) -> float:
        """Reads a line of the form `NAME NUMBER`."""
        return float(re.findall(rf"^{name} +([\d.]+)", self.output, re.MULTILINE)[-1])


def program_load(source: str, *arguments: object) -> Load:
    return lambda prefix: run(*prefix, build(HERE / source), *arguments,
                              timeout=TIMEOUT_SECONDS).stdout


def real_load(name: str, scale: int) -> Load:
    return lambda prefix: run(HERE / "real.sh", name, timeout=TIMEOUT_SECONDS,
                              env={"WRAP": " ".join(prefix), "SCALE": scale}).stdout


def scrape(address: Path) -> bool:
    """False where the server has not begun, or has ended."""
    with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(address))
        connection.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
        return b"holdup_recording 1" in connection.makefile("rb").read()
    return False


def scraped_every_second(address: Path, work: Callable[[], str]) -> str:
    with ThreadPoolExecutor() as pool:
        result, due, answers = pool.submit(work), time.monotonic() + 0.1, 0
        while not wait([result], max(due - time.monotonic(), 0)).done:
            answers += scrape(address)
            due += 1
    if not answers:
        print("no scrape was answered; is the load too short?", file=sys.stderr)
    return result.result()


def run_once(load: Load, mode: str) -> Run:
    folder = scratch()
    if mode == "native":
        return Run(load([]))
    if mode in RIVALS:
        output = load([*RIVALS[mode], f"{folder}/{mode}"])
        run("rm", "-r", folder)
        return Run(output)
    trace, seconds = folder / "trace.holdup", folder / "seconds"
    address = [folder / "holdup.sock"] if mode == "scraped" else []
    prefix = list(map(str, [build(HERE / "own_cpu.c"), seconds, HOLDUP, "record", "--quiet", "-o",
                            trace, *RECORD_OPTIONS[mode], *address, "--"]))
    output = scraped_every_second(*address, lambda: load(prefix)) if address else load(prefix)
    return Run(output, trace, float(seconds.read_text()))


def cpu_seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def interleaved(name: str, load: Load, modes: list[str], repeats: int) -> dict[str, list[Run]]:
    """Takes the modes in turns, so that a slow spell of the machine touches all of them."""
    runs: dict[str, list[Run]] = {mode: [] for mode in modes}
    for repeat in range(repeats):
        if sys.stderr.isatty():
            print(f"{name}: {repeat + 1} of {repeats}\033[K", end="\r", file=sys.stderr)
        for mode in modes:
            before = cpu_seconds_of_children()
            runs[mode].append(run_once(load, mode))
            runs[mode][-1].cpu_seconds = cpu_seconds_of_children() - before
    return runs


def summary_of(recorded: Run) -> dict:
    return Trace(recorded.trace).json("summary", timeout=TIMEOUT_SECONDS)


def seconds_for(*command: object, **options: object) -> float:
    start = time.perf_counter()
    run(*command, timeout=TIMEOUT_SECONDS, **options)
    return time.perf_counter() - start


def peak_mebibytes(*command: object) -> float:
    report = run("/usr/bin/time", "-f", "%M", *command, timeout=TIMEOUT_SECONDS).stderr
    return int(report.split()[-1]) / 1024
