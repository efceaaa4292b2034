"""Measures what holdup costs, and prints the tables of docs/performance.md."""

import argparse
import os
import re
import shutil
import statistics
from dataclasses import dataclass
import time
from pathlib import Path
from typing import Optional

from attaching import TITLES, attach_until_survived
from harness import HOLDUP, LIBRARY, ROOT, build, record, scratch
from runs import (MODES, RIVALS, Run, interleaved, peak_mebibytes, program_load, real_load,
                  seconds_for, summary_of)

Table = list[list[str]]


@dataclass
class Work:
    """A row of the overhead table."""
    title: str
    micro: Optional[tuple[str, int, int]] = None  # Its arguments; None for a load of real.sh.

    @property
    def figure(self) -> str:
        return "ns_per_pair" if self.micro else "load_ms"


WORKS = {
    "heap": Work("`micro heap`, 1 thread", ("heap", 1, 4000000)),
    "heap2": Work("`micro heap`, 2 threads", ("heap", 2, 2000000)),
    "varied": Work("`micro varied`", ("varied", 1, 2000000)),
    "lock": Work("`micro lock`", ("lock", 1, 8000000)),
    "python": Work("Python"),
    "sqlite": Work("SQLite"),
    "rocksdb": Work("RocksDB"),
    "redis": Work("redis"),
    "memcached": Work("memcached"),
    "nginx": Work("nginx"),
}
REPORTS = ["summary", "heap", "locks"]


def print_table(title: str, rows: Table) -> None:
    if len(rows) < 2 or not rows[0]:
        return
    widths = [max(map(len, column)) for column in zip(*rows)]
    print(f"\n{title}\n")
    for row in [rows[0], ["-" * width for width in widths], *rows[1:]]:
        print("|", " | ".join(map(str.ljust, row, widths)), "|", flush=True)


def cost_text(work: Work, cost: float, native: float) -> str:
    ratio = f"{cost / native:.2f}x"
    return f"{cost - native:+.1f} ns, {ratio}" if work.micro else ratio


def overhead_row(work: Work, best: dict[str, Run], modes: list[str]) -> list[str]:
    costs = {mode: run.figure(work.figure) for mode, run in best.items()}
    native = f"{costs['native']:.1f} ns" if work.micro else f"{costs['native']:.0f} ms"
    others = [cost_text(work, costs[mode], costs["native"]) if mode in costs else ""
              for mode in modes[1:]]
    collector = " / ".join(f"{run.collector_seconds:.2f}" for run in best.values() if run.trace)
    return [work.title, native, *others, collector]


def cpu_row(work: Work, runs: dict[str, list[Run]], modes: list[str]) -> list[str]:
    def ratio(mode: str) -> str:
        ratios = [run.cpu_seconds / base.cpu_seconds
                  for run, base in zip(runs[mode], runs["native"])]
        return f"{statistics.median(ratios):.2f}x"
    return [work.title, *(ratio(mode) if mode in runs else "" for mode in modes[1:])]


def trace_row(work: Work, best: Run, runs: list[Run], repeats: int) -> list[str]:
    events = summary_of(best)["events"]
    dropped = sum(summary_of(run)["dropped_events"] for run in runs)
    speeds = []
    for report in REPORTS:
        seconds = min(seconds_for(HOLDUP, report, best.trace) for _ in range(min(repeats, 3)))
        speeds.append(f"{events / seconds / 1e6:.1f}")
    return [work.title, f"{events:,}", f"{dropped:,}", f"{best.trace.stat().st_size / events:.2f}",
            *speeds, f"{peak_mebibytes(HOLDUP, 'summary', best.trace):.0f}"]


def measure_works(options: argparse.Namespace) -> None:
    overheads = [["Work", *options.modes, "Collector's CPU, s"]]
    cpu_times = [["Work", *options.modes[1:]]]
    traces = [["Work", "Events", "Dropped", "Bytes per event", *REPORTS, "Memory, MiB"]]
    for name, work in WORKS.items():
        if name not in options.rows:
            continue
        load = (program_load("micro.c", *work.micro) if work.micro
                else real_load(name, options.scale))
        modes = [mode for mode in options.modes if mode != "memray" or name == "python"]
        runs = interleaved(name, load, modes, options.repeats)
        best = {mode: min(runs[mode], key=lambda run: run.figure(work.figure)) for mode in runs}
        overheads.append(overhead_row(work, best, options.modes))
        if not work.micro:
            cpu_times.append(cpu_row(work, runs, options.modes))
        if "exact" in best and not options.no_analysis:
            traces.append(trace_row(work, best["exact"], runs["exact"], options.repeats))
        if "exact" in best and options.keep:
            shutil.copy(best["exact"].trace, options.keep / f"{name}.holdup")
    print_table(f"Overhead, best of {options.repeats}", overheads)
    print_table("CPU time of all processes against the native run beside it, median", cpu_times)
    print_table("Exact traces: events dropped in all runs, and millions analysed a second", traces)


def holdup_modes(options: argparse.Namespace) -> list[str]:
    return [mode for mode in options.modes if mode not in RIVALS]


def measure_threads(options: argparse.Namespace) -> None:
    runs = interleaved("threads", program_load("idle_threads.c"), holdup_modes(options), 1)
    sizes = {mode: run.figure("kib_per_thread") for mode, (run,) in runs.items()}
    native = sizes.pop("native")
    print_table("Resident KiB that holdup adds to an idle thread",
                [list(sizes), [f"{size - native:.1f}" for size in sizes.values()]])


def measure_sleepers(options: argparse.Namespace) -> None:
    modes = [mode for mode in holdup_modes(options) if mode != "native"]
    program = build(ROOT / "tests/bench/sleepers.c")
    shares = [record(program, options=["--mode", mode]).stdout.strip() for mode in modes]
    print_table("Percent of a core that the collector takes for 1,000 sleeping threads",
                [modes, shares])


def measure_start(options: argparse.Namespace) -> None:
    ways: dict[str, list[float]] = {"native": [], "record": [], "LD_PRELOAD": []}
    for _ in range(10 * options.repeats):
        folder = scratch()
        ways["native"].append(seconds_for("true"))
        ways["record"].append(seconds_for(HOLDUP, "record", "-o", folder / "a", "--", "true"))
        ways["LD_PRELOAD"].append(
            seconds_for("true", env={"LD_PRELOAD": LIBRARY, "HOLDUP_OUTPUT": folder / "b"}))
    native = statistics.median(ways.pop("native"))
    added = [f"{(statistics.median(times) - native) * 1000:.1f}" for times in ways.values()]
    print_table("Milliseconds added to `true`, median", [list(ways), added])


def measure_children(options: argparse.Namespace) -> None:
    modes = holdup_modes(options)
    table = [["Child", *modes]]
    for kind in ("fork", "exec"):
        runs = interleaved(kind, program_load("children.c", kind, 300), modes, options.repeats)
        native, *others = (min(run.figure("us_per_child") for run in runs[mode]) for mode in modes)
        table.append([kind, f"{native:.0f} µs", *(f"{cost / native:.2f}x" for cost in others)])
    print_table(f"A child that ends at once, best of {options.repeats}", table)


def measure_distortion(options: argparse.Namespace) -> None:
    modes = holdup_modes(options)
    table = [["Mean hold", *modes]]
    for hold_ns in (200, 2000, 50000):
        runs = interleaved("distortion", program_load("contention.c", hold_ns), modes,
                           options.repeats)
        table.append([f"{hold_ns / 1000:g} µs"] + [
            " / ".join(f"{statistics.median(run.figure(name) for run in runs[mode]):.1f}%"
                       for name in ("contended_percent", "waiting_percent")) for mode in modes])
    print_table("Contended acquisitions / time spent waiting, by the program's own clock, median",
                table)


def measure_zone(options: argparse.Namespace) -> None:
    runs = interleaved("zone", program_load("zone.c"), ["exact"], options.repeats)["exact"]
    zone, clocks = (min(float(run.output.split()[column]) for run in runs) for column in (0, 1))
    print_table("An empty zone against two clock reads",
                [["Zone", "Two clock reads", "Ratio"],
                 [f"{zone:.1f} ns", f"{clocks:.1f} ns", f"{zone / clocks:.2f}x"]])


def measure_attaching(options: argparse.Namespace) -> None:
    tools = ["native", "holdup", *(["heaptrack"] if "heaptrack" in options.modes else [])]
    rounds = [[attach_until_survived(tool) for tool in tools] for _ in range(options.repeats)]
    print_table("Attaching, median",
                [["", *tools]] + [
                    [title, *(f"{statistics.median(each[tool][figure] for each in rounds):.1f}"
                              for tool in range(len(tools)))]
                    for figure, title in enumerate(TITLES)])


def measure_leak_check(options: argparse.Namespace) -> None:
    program, times, pauses = build(ROOT / "tests/bench/large_heap.c"), [], []
    for _ in range(options.repeats):
        trace = record(program, options=["--leak-check"])
        times.append(time.monotonic() - float(trace.stdout))
        pauses.append(trace.json("heap")["leak_check"]["longest_pause_ns"] / 1e9)
    print_table("Seconds for a leak check of 1 GiB in 10 million blocks, median",
                [["From exit to the trace", "Paused"],
                 [f"{statistics.median(each):.2f}" for each in (times, pauses)]])


OTHER_ROWS = {"leaks": measure_leak_check, "children": measure_children,
              "threads": measure_threads, "start": measure_start, "attach": measure_attaching,
              "sleepers": measure_sleepers, "distortion": measure_distortion, "zone": measure_zone}


def parse_options() -> argparse.Namespace:
    rows = [*WORKS, *OTHER_ROWS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=rows, help=f"any of: {' '.join(rows)}")
    parser.add_argument("--repeats", type=int, default=5, help="runs in each mode (default: 5)")
    parser.add_argument("--modes", default="exact,light,heaptrack",
                        help=f"any of: {' '.join(MODES[1:])} (default: %(default)s)")
    parser.add_argument("--scale", type=int, default=100, help="percent of the real loads' work")
    parser.add_argument("--no-analysis", action="store_true", help="do not read the traces")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="save the exact traces there")
    options = parser.parse_args()
    asked = options.modes.split(",")
    for unknown in (set(options.rows) - set(rows)) | (set(asked) - set(MODES)):
        parser.error(f"there is no row or mode named '{unknown}'")
    if options.repeats < 1 or options.scale < 1:
        parser.error("--repeats and --scale must be at least 1")
    if options.keep and not options.keep.is_dir():
        parser.error(f"{options.keep} is not a folder")
    options.modes = [mode for mode in MODES if mode == "native" or mode in asked]
    return options


def main() -> None:
    options = parse_options()
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else os.uname().machine}, "
          f"load average {os.getloadavg()[0]:.1f} at the start")
    measure_works(options)
    for name, measure in OTHER_ROWS.items():
        if name in options.rows:
            measure(options)


if __name__ == "__main__":
    main()
