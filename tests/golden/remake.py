"""Records the golden traces, and writes down what the reports make of them."""

import argparse
import json
import shutil
import tempfile
from pathlib import Path

from harness import PREFIX, ROOT, Trace, build, run

HERE = Path(__file__).resolve().parent
HOOKS = ["summary", "heap", "locks"]
API = ["zones", "frames", "plots", "messages", "samples", "gpu", "fibers", "system"]

# Name: source, its arguments, options of record, reports.
TRACES = {
    "hooks": ("golden/hooks.c", [], [], [*HOOKS, "dump"]),
    "api": ("programs/api_everything.c", ["recorded"], [], [*HOOKS, *API, "dump"]),
    "light": ("golden/hooks.c", [1000], ["--mode", "light"], [*HOOKS, "dump"]),
    "jemalloc": ("golden/hooks.c", [], ["--allocator", "jemalloc", "--only", "heap"], HOOKS[:2]),
    "flight": ("golden/hooks.c", [300000], ["--flight", "64K"], HOOKS),
    "api_flight": ("programs/api_everything.c", ["recorded", 30000], ["--flight", "64K"],
                   [*HOOKS, *API]),
    "lossy": ("stress/rlimit_as.c", [], [], HOOKS[:1]),
    "sightings": ("golden/sightings.c", [], ["--mode", "light", "--allocator", "jemalloc",
                                             "--flight", "1M", "--trigger-wait", "50ms"], HOOKS),
    "waits": ("golden/waits.c", [], ["--only", "locks,waits"], ["waits", "locks", "dump"]),
    "memory": ("golden/memory.c", [], ["--leak-check", "--only", "heap,mmap"],
               ["summary", "heap", "memory"]),
    "interpreted": ("golden/interpreted.py", [], ["--mode", "light", "--only", "heap,locks,waits"],
                    ["heap", "waits"]),
    "threads": ("programs/threads/known_times.c", ["outrun"], ["--sample-hz", "500"], ["threads"]),
}
# What the collector runs under.
PREFIXES = {"threads": [ROOT / "tests/programs/threads/with_quota"]}
# Of format 1, which nothing writes any more.
RELEASED = {"hooks", "api", "light", "jemalloc", "flight", "api_flight", "lossy"}

# Sentences may be reworded; figures and names may not.
PROSE = {"warnings", "outcome"}
FACTS_OF_A_FINDING = ("kind", "subject", "location", "lock")


def command_in(folder: str, source: Path) -> list[str]:
    if source.suffix == ".py":
        return ["/usr/bin/python3", "-IS", shutil.copy(source, folder)]
    program = shutil.copy(build(source, f"-ffile-prefix-map={ROOT}=.",
                                f"-ffile-prefix-map={Path.cwd()}=.",
                                f"-ffile-prefix-map={PREFIX}=prefix"), folder)
    return [f"./{Path(program).name}"]


def remake_trace(name: str) -> None:
    """Works in a temporary folder, so that the trace holds no path of the checkout."""
    source, arguments, options, _ = TRACES[name]
    with tempfile.TemporaryDirectory(prefix="golden.") as folder:
        shutil.copytree(PREFIX, f"{folder}/prefix")
        command = command_in(folder, ROOT / "tests" / source)
        run(*PREFIXES.get(name, []), f"{folder}/prefix/bin/holdup", "record", "-o", "trace",
            *options, "--", *command, *arguments, cwd=folder)
        shutil.copyfile(f"{folder}/trace", HERE / f"{name}.holdup")


def without_prose(value: object) -> object:
    if isinstance(value, dict) and "remedy" in value:
        return {key: value[key] for key in FACTS_OF_A_FINDING}
    if isinstance(value, dict):
        return {key: without_prose(item) for key, item in value.items() if key not in PROSE}
    return [without_prose(item) for item in value] if isinstance(value, list) else value


def layout(value: object, levels: int) -> str:
    """JSON with a line for each row of a report, so that a diff shows which rows changed."""
    if levels and value and isinstance(value, dict):
        return "{\n" + ",\n".join(f"{json.dumps(key)}: {layout(item, levels - 1)}"
                                  for key, item in value.items()) + "\n}"
    if levels and value and isinstance(value, list):
        return "[\n" + ",\n".join(layout(item, 0) for item in value) + "\n]"
    return json.dumps(value)


def remake_reports(name: str) -> None:
    reports = {command: Trace(f"{name}.holdup").json(command, cwd=HERE)
               for command in TRACES[name][3]}
    (HERE / f"{name}.json").write_text(layout(without_prose(reports), 3) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["traces", "reports"])
    parser.add_argument("names", nargs="*", default=list(TRACES), help=" ".join(TRACES))
    options = parser.parse_args()
    for name in options.names:
        if options.what == "traces" and name not in RELEASED:
            remake_trace(name)
        remake_reports(name)


if __name__ == "__main__":
    main()
