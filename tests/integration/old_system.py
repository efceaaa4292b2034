"""The portable archive on glibc 2.28. Only tests/old-system runs these."""

import json
import os
import platform
import shutil
import tarfile
from pathlib import Path

from harness import PREFIX, build, record, rows_in, run, scratch, total
from puppet import namespaces

SYSROOT = Path(os.environ["HOLDUP_OLD_SYSROOT"])


def test_a_program_finds_no_hook_of_a_function_that_its_c_library_lacks(recorder):
    assert recorder(build("old/probes.c")).stdout == "2.28 0 0\n"


def test_the_same_library_serves_a_newer_c_library():
    trace = record(build("old/probes.c", compiler="/usr/bin/gcc"))
    assert trace.stdout.endswith(" 1 1\n")
    assert total(rows_in(trace.json("heap")["sites"], "keep"), "leaked_bytes") == 4321


def test_the_archive_runs_in_an_image_that_has_only_the_c_library():
    image = scratch()
    shutil.copytree(SYSROOT / "lib64", image / "lib64", symlinks=True)
    (image / "lib").symlink_to("lib64")
    for folder in ("proc", "tmp", "dev"):
        (image / folder).mkdir()
    with tarfile.open(PREFIX.parent / f"holdup-{platform.machine()}.tar.gz") as archive:
        archive.extractall(image / "opt")
    run("/usr/bin/gcc", f"@{PREFIX.parent}/compiler-flags", "-g", "-D_GNU_SOURCE", "-o",
        image / "probes", Path(__file__).parents[1] / "programs/old/probes.c", "-ldl")
    inside = (*namespaces("--mount", "--pid", "--fork"), f"--root={image}", "--mount-proc",
              "/opt/holdup/bin/holdup")
    assert run(*inside, "record", "-o", "/tmp/a.holdup", "--", "/probes").stdout == "2.28 0 0\n"
    report = json.loads(run(*inside, "heap", "/tmp/a.holdup", "-f", "json").stdout)
    assert report["complete"]
    assert total(rows_in(report["sites"], "keep"), "leaked_bytes") == 4321
