"""Measures what a process notices of being attached to, by its own clock."""

import math
import time

from harness import HOLDUP, background, build, scratch, wait_for
from runs import HERE

TITLES = ["Longest pause of a thread, ms", "Of the other, ms", "Until the hooks are in place, ms",
          "malloc and free before, ns", "After detaching, ns"]


class ProgramDied(Exception):
    """The program did not survive being attached to."""


def attach_once(tool: str) -> list[float]:
    """Returns a figure for each of TITLES. `tool` may be "native", for the machine's own noise."""
    def reading(seconds: float) -> list[float]:
        time.sleep(seconds)
        print(file=program.stdin, flush=True)
        line = program.stdout.readline()
        if not line:
            raise ProgramDied(f"with status {program.wait()}, under {tool}")
        return [float(word) for word in line.split()]

    def reading_with_hooks() -> list[float]:
        readings.append(reading(0))
        return readings[-1] if readings[-1][3] or tool == "native" else []

    readings: list[list[float]] = []
    with background(build(HERE / "attached.c")) as program:
        output = scratch() / "trace"
        command = {"native": ["true"],
                   "holdup": [HOLDUP, "attach", program.pid, "-o", output, "--duration", "50ms"],
                   "heaptrack": ["heaptrack", "-o", output, "-p", program.pid]}[tool]
        before, start = reading(0.3)[2], time.monotonic_ns()
        with background(*command) as attacher:
            hooked_at = wait_for(reading_with_hooks, "the hooks")[3]
            readings.append(reading(0.02))
            # Ending heaptrack can take the program with it, so there is no figure for afterwards.
            after = math.nan
            if tool != "heaptrack":
                attacher.communicate()
                reading(0)
                after = reading(0.3)[2]
            program.kill()
    pauses = [max(each[thread] for each in readings) / 1e6 for thread in (0, 1)]
    return [max(pauses), min(pauses), max(hooked_at - start, 0) / 1e6, before, after]


def attach_until_survived(tool: str) -> list[float]:
    """heaptrack's debugger kills the program now and then. Under holdup, that is an error."""
    for _ in range(5 if tool == "heaptrack" else 0):
        try:
            return attach_once(tool)
        except ProgramDied as death:
            print(f"The program died {death}")
    return attach_once(tool)
