"""What the integration tests share: building programs, recording them and reading reports.

The tests use an installed holdup, found at $HOLDUP_PREFIX or else at build/prefix. Every command
has a time limit, and runs in a process group of its own that ends with it on a timeout.
"""

import atexit
import contextlib
import fcntl
import functools
import hashlib
import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "tests/programs"
PREFIX = Path(os.environ.get("HOLDUP_PREFIX", ROOT / "build/prefix")).resolve()
HOLDUP = PREFIX / "bin/holdup"
LIBRARY = PREFIX / "lib/libholdup.so"
INCLUDE = PREFIX / "include"
CACHE = Path(os.environ.get("HOLDUP_TEST_CACHE", ROOT / "build/test-programs")).resolve()

# Only a hang should reach this, however busy the machine is.
TIMEOUT_SECONDS = 180
ANY_STATUS = None


@functools.cache
def _scratch_root():
    root = tempfile.mkdtemp(prefix="holdup-test.")
    os.chmod(root, 0o755)
    atexit.register(shutil.rmtree, root, ignore_errors=True)
    return root


def scratch():
    """Returns a new directory that lasts until the tests end, for fixtures of any scope."""
    return Path(tempfile.mkdtemp(dir=_scratch_root()))


def environment(extra=None):
    """Returns this process's variables without those that steer holdup, plus `extra`."""
    steering = ("HOLDUP_", "LD_PRELOAD", "NO_COLOR", "COLUMNS", "DEBUGINFOD_", "MAKE", "MFLAGS")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(steering)}
    return kept | {name: str(value) for name, value in (extra or {}).items()}


def _words(command):
    return [word if isinstance(word, bytes) else str(word) for word in command]


def _kill_group(process):
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)


@contextlib.contextmanager
def background(*command, env=None, binary=False, **popen_options):
    """Yields a Popen with three pipes, and kills what is left of its process group afterwards."""
    options = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    if not binary:
        options |= {"encoding": "utf-8", "errors": "surrogateescape"}
    options |= {"env": environment(env), "start_new_session": True} | popen_options
    with subprocess.Popen(_words(command), **options) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                _kill_group(process)


def run(*command, status=0, input=None, timeout=TIMEOUT_SECONDS, **options):
    """Runs a command to its end and checks its status. Returns a CompletedProcess with `pid`."""
    with background(*command, **options) as process:
        try:
            stdout, stderr = process.communicate(input, timeout)
        except subprocess.TimeoutExpired as expired:
            _kill_group(process)
            raise AssertionError(f"{process.args} hung; stderr: {expired.stderr}") from None
    assert status is ANY_STATUS or process.returncode == status, (
        f"{process.args} ended with {process.returncode}, not {status}\n{stdout!s:.2000}\n{stderr}")
    result = subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)
    result.pid = process.pid
    return result


def wait_for(condition, what="the condition"):
    """Polls until `condition()` is true, and returns its value."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value


@functools.cache
def _digest_of_headers(directory):
    headers = sorted(directory.rglob("*.h*"))
    return hashlib.sha256(b"".join(header.read_bytes() for header in headers)).digest()


def _compile_command(source, flags, compiler):
    if source.suffix == ".rs":
        return [compiler or "rustc", "-O", "-g", source, *flags]
    default = "g++" if source.suffix in (".cc", ".cpp") else "gcc"
    return [compiler or default, "-O2", "-g", "-pthread", "-D_GNU_SOURCE", f"-I{ROOT}",
            f"-I{INCLUDE}", source, *flags]


def build(source, *flags, compiler=None, name=None):
    """Compiles a file of tests/programs (or any absolute path), and returns the result's path.

    Flags follow `-O2 -g -pthread` and the source, so they can override those, and name libraries
    or further sources. Results are cached and shared: copy one before changing it.
    """
    source = PROGRAMS / source
    command = _words(_compile_command(source, flags, compiler))
    digest = hashlib.sha256(repr((command, name)).encode())
    for word in filter(os.path.isfile, command[1:]):
        digest.update(Path(word).read_bytes())
    digest.update(_digest_of_headers(ROOT / "tests") + _digest_of_headers(INCLUDE))
    directory = CACHE / digest.hexdigest()[:16]
    directory.mkdir(parents=True, exist_ok=True)
    output = directory / (name or source.stem)
    with open(directory / ".lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (directory / ".built").exists():
            run(*command, "-o", output)
            (directory / ".built").touch()
    return output


def build_library(source, *flags, compiler=None):
    """Compiles a file into libSTEM.so."""
    stem = Path(source).name.split(".")[0]
    return build(source, "-shared", "-fPIC", *flags, compiler=compiler, name=f"lib{stem}.so")


def holdup(*arguments, **options):
    """Runs the holdup command, as `run` does."""
    return run(HOLDUP, *arguments, **options)


class Trace:
    """A trace file, and the `stdout`, `stderr`, `status` and `pid` of the command that made it."""

    def __init__(self, path, result=None):
        self.path = Path(path)
        if result:
            self.stdout, self.stderr = result.stdout, result.stderr
            self.status, self.pid = result.returncode, result.pid

    def __fspath__(self):
        return str(self.path)

    __str__ = __fspath__

    def text(self, command, *arguments, **options):
        """Returns what `holdup COMMAND TRACE ARGUMENT...` prints."""
        return holdup(command, self.path, *arguments, **options).stdout

    def json(self, command, *arguments, **options):
        """Returns a report, parsed."""
        return json.loads(self.text(command, "-f", "json", *arguments, **options))


def record(*command, options=(), **run_options):
    """Runs a command under `holdup record OPTION...`, and returns its Trace."""
    path = scratch() / "trace.holdup"
    return Trace(path, holdup("record", "-o", path, *options, "--", *command, **run_options))


def preload(*command, env=None, **run_options):
    """Runs a command under a bare LD_PRELOAD, before any that `env` names. Returns its Trace."""
    path = scratch() / "trace.holdup"
    env = dict(env or {}, HOLDUP_OUTPUT=path)
    env["LD_PRELOAD"] = f"{LIBRARY} {env.get('LD_PRELOAD', '')}".strip()
    return Trace(path, run(*command, env=env, **run_options))


def functions(stack):
    """Returns the function names of a JSON stack, innermost first."""
    return [frame["function"] for frame in stack]


def rows_in(rows, function):
    """Returns the rows (sites, waiters, holders) whose stack passes through a function."""
    return [row for row in rows if function in functions(row["stack"])]


def total(rows, field):
    """Sums one field of some rows."""
    return sum(row[field] for row in rows)
