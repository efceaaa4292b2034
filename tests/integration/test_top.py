"""holdup top, through a pipe and in a terminal of tmux's."""

import contextlib
import os
import re
import shlex

import pytest

from harness import HOLDUP, Trace, background, build, holdup, run, scratch, wait_for

WAIT = r"star\\x1b\[31mved \(\d+\) waits for stuck_lock, held by hoarder \(\d+\) in hoard "


@contextlib.contextmanager
def subject(*options, arguments=()):
    """Yields the recording, with the `subject_pid` of top_subject.c and its `directory`."""
    directory = scratch()
    with background(HOLDUP, "record", "-o", directory / "trace.holdup", *options, "--",
                    build("top_subject.c"), *arguments, cwd=directory) as recording:
        recording.subject_pid, recording.directory = int(recording.stdout.readline()), directory
        yield recording
        recording.stdin.close()
        assert recording.wait() == 0


def first_row(screen, heading):
    lines = [*screen.splitlines(), ""]
    return next((lines[index + 1] for index, line in enumerate(lines) if heading in line), "")


def screen_with_the_wait(pid):
    def attempt():
        screen = holdup("top", pid, "--interval", "400ms").stdout
        return "waits for" in screen and "grow (" in first_row(screen, "growing") and screen
    return wait_for(attempt, "the wait")


@pytest.mark.parametrize("options", [[], ["--flight", "1M"]], ids=["file", "flight"])
def test_without_a_terminal_it_prints_one_screen(options):
    with subject(*options) as recording:
        screen = screen_with_the_wait(recording.subject_pid)
    assert f"top_subject ({recording.subject_pid}), 1 process, exact mode" in screen
    assert re.search(r"Heap +6\d\.\d MiB in", screen)
    assert re.search(r"64\.0 MiB +1 +0 +0 B +keep_large \(", first_row(screen, "Top sites"))
    assert "stuck_lock, held in hoard (" in first_row(screen, "Contended locks")
    assert re.search(WAIT, first_row(screen, "Waiting now"))
    assert "\x1b" not in screen


def test_a_thread_that_waits_throughout_waits_one_second_per_second():
    with subject() as recording:
        screen_with_the_wait(recording.subject_pid)
        screen = screen_with_the_wait(recording.subject_pid)
    assert "0 waits/s, 1.00 s of waiting/s" in screen


def test_any_metric_can_take_the_place_of_growth():
    with subject() as recording:
        screen_with_the_wait(recording.subject_pid)
        screens = {name: holdup("top", recording.subject_pid, "-d", "200ms", "--whole", "--metric",
                                name).stdout for name in ("wait_ns", "allocations")}
    assert re.match(r" +1\.00 s +\S+ m?s +starve ", first_row(screens["wait_ns"], "Time waiting"))
    assert "churn (" in first_row(screens["allocations"], "Allocations")
    assert "flame" in holdup("top", os.getpid(), "--metric", "speed", status=2).stderr


def test_light_mode_is_marked_and_still_knows_the_holder():
    with subject("--mode", "light", "--sample-bytes", "512") as recording:
        screen = screen_with_the_wait(recording.subject_pid)
    assert "estimates" in screen and "stuck_lock, held by hoarder" in screen


@pytest.mark.heavy
def test_the_first_screen_does_not_wait_for_a_long_past():
    with subject("--flight", "512M", arguments=["old"]) as recording:
        early = holdup("top", recording.subject_pid, "--interval", "200ms")
        whole = holdup("top", recording.subject_pid, "--interval", "200ms", "--whole")
    assert "while the past is being read" in early.stdout and "--whole" in early.stderr
    assert "grow (" in first_row(early.stdout, "Top sites")
    assert "missing" not in whole.stdout and "keep_large (" in first_row(whole.stdout, "Top sites")


def test_a_wrong_pid_or_interval_gets_advice():
    assert "no process" in holdup("top", 1 << 30, status=2).stderr
    assert "200ms" in holdup("top", os.getpid(), "--interval", "1ms", status=2).stderr


class Terminal:
    """One window of a tmux server that has a socket of its own."""

    def __init__(self):
        self.socket = scratch() / "tmux"

    def tmux(self, *arguments):
        return run("tmux", "-u", "-f", "/dev/null", "-S", self.socket, *arguments,
                   env={"LC_ALL": "C.UTF-8", "SHELL": "/bin/sh"}).stdout

    def open(self, pid, directory):
        command = shlex.join([str(HOLDUP), "top", str(pid), "--interval", "200ms"])
        self.tmux("new-session", "-d", "-x", "120", "-y", "32", "-c", directory,
                  f"{command}; echo ended with $?; read line")

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def screen(self):
        return self.tmux("capture-pane", "-p")

    def shows(self, pattern, below=None):
        def attempt():
            screen = self.screen()
            return re.search(pattern, first_row(screen, below) if below else screen)
        return wait_for(attempt, pattern)


@pytest.fixture
def terminal():
    window = Terminal()
    yield window
    window.tmux("kill-server")


def test_keys_sort_open_pause_and_take_a_snapshot(terminal):
    with subject("--flight", "4M") as recording:
        terminal.open(recording.subject_pid, recording.directory)
        terminal.shows(">keep_large", below="Top sites")
        terminal.shows("█")
        terminal.press("s", "s")
        terminal.shows(">churn", below="*allocs/s")

        terminal.press("BTab")
        terminal.shows(r">.* \(\d+\) (runs|sleeps) in ", below="Busiest threads")
        terminal.press("BTab")
        terminal.shows(">" + WAIT)
        terminal.press("Enter")
        terminal.shows(r"took the lock at\n +hoard +\S*top_subject.c:\d+\n +main")
        terminal.shows(r"waits at\n +starve ")
        terminal.press("Enter", "p")
        terminal.shows("Paused")
        paused = terminal.screen()
        holdup("top", recording.subject_pid, "--interval", "600ms")
        assert terminal.screen() == paused
        terminal.press("p")
        wait_for(lambda: terminal.screen().splitlines()[0] != paused.splitlines()[0])

        terminal.press("w")
        name = terminal.shows(r"Wrote (\S+\.holdup)")[1]
        assert Trace(recording.directory / name).json("summary")["heap"]["peak_bytes"] > 64 << 20
        for width, height in (10, 3), (80, 24):
            terminal.tmux("resize-window", "-x", width, "-y", height)
            terminal.press("Down")
            terminal.shows("holdup top")
        terminal.shows("Waiting now")
    terminal.shows("The recording has ended")
    terminal.press("q")
    terminal.shows("ended with 0")


def test_a_process_in_standby_is_recorded_while_the_view_is_open(terminal):
    with subject("--standby", arguments=["wait"]) as recording:
        terminal.open(recording.subject_pid, recording.directory)
        terminal.shows("older blocks are missing")
        print(file=recording.stdin, flush=True)
        terminal.shows(WAIT)
        terminal.press("q")
        terminal.shows("ended with 0")
