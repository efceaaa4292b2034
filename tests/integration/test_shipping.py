"""holdup as it reaches its users: installed, moved, cross-built, from a tarball, as a package."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from harness import (CACHE, LIBRARY, PREFIX, ROOT, build, functions, record, rows_in, run, scratch,
                     total)

pytestmark = pytest.mark.library

BUILD_SECONDS = 1800
NOBODY = 65534
AS_ORDINARY_USER = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if not os.geteuid() else {}
JOBS = f"-j{len(os.sched_getaffinity(0))}"


def users_folder():
    folder = scratch()
    if AS_ORDINARY_USER:
        os.chown(folder, NOBODY, NOBODY)
    return folder


def as_user(folder, *command, env=None):
    settings = {"HOME": folder, "PATH": "/usr/bin:/bin", "TMPDIR": folder} | (env or {})
    return run(*command, cwd=folder, env=settings, timeout=BUILD_SECONDS, **AS_ORDINARY_USER)


def check_known_answer(report):
    """Checks a trace of small_service.c, given a function from a command to its JSON report."""
    assert report("summary")["complete"]
    sites = report("heap")["sites"]
    assert total(rows_in(sites, "churn"), "allocations") == 2000
    (leak,) = rows_in(sites, "leak_blocks")
    assert (leak["leaked_bytes"], functions(leak["stack"])[:2]) == (7000, ["leak_blocks", "main"])
    assert [lock["acquisitions"] for lock in report("locks")["locks"]
            if lock["name"] == "lock"] == [2000]


def check_installation(prefix):
    """Records both ways and reports, as an ordinary user in a folder of their own."""
    folder, holdup = users_folder(), prefix / "bin/holdup"
    program = shutil.copy(build("small_service.c"), folder)
    as_user(folder, holdup, "record", "-o", "recorded", "--", program)
    as_user(folder, program, env={"LD_PRELOAD": prefix / "lib/libholdup.so",
                                  "HOLDUP_OUTPUT": "preloaded"})
    for trace in ("recorded", "preloaded"):
        check_known_answer(
            lambda command: json.loads(as_user(folder, holdup, command, trace, "-fjson").stdout))


def moved_copy():
    folder = scratch()
    folder.chmod(0o755)
    return Path(shutil.copytree(PREFIX, folder / "moved", symlinks=True))


def test_library_exports_the_listed_symbols_and_no_others():
    symbols = run("nm", "--dynamic", "--defined-only", LIBRARY).stdout.splitlines()
    exported = {line.split()[2] for line in symbols if line.split()[1] != "A"}
    assert exported == set((ROOT / "tests/golden/exports.txt").read_text().split())


def test_library_depends_on_libc_alone():
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", run("readelf", "--dynamic", LIBRARY).stdout)
    assert [name for name in needed if not name.startswith("ld-linux")] == ["libc.so.6"]
    assert "undefined symbol" not in run("ldd", "--function-relocs", LIBRARY).stdout


def test_library_takes_little_static_tls_and_no_executable_stack():
    headers = {line.split()[0]: line.split()
               for line in run("readelf", "-W", "--segments", LIBRARY).stdout.splitlines() if line}
    assert int(headers["TLS"][5], 16) <= 512
    assert headers["GNU_STACK"][6] == "RW"


@pytest.mark.parametrize("path", [
    "bin/holdup", "lib/libholdup.so", "lib/pkgconfig/holdup.pc", "include/holdup.h",
    "include/holdup/compat/tracy/Tracy.hpp", "include/holdup/compat/tracy/TracyC.h",
    "share/man/man1/holdup.1", "share/bash-completion/completions/holdup", "share/zsh/*/_holdup",
])
def test_file_is_installed(path):
    assert len(list(PREFIX.glob(path))) == 1


def test_moved_tree_serves_an_ordinary_user():
    check_installation(moved_copy())


def test_pkg_config_follows_a_moved_tree(tmp_path):
    prefix = moved_copy()
    flags = run("pkg-config", "--cflags", "--libs", "holdup",
                env={"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"}).stdout.split()
    assert str(PREFIX) not in " ".join(flags)
    (tmp_path / "main.c").write_text("#include <holdup.h>\nint main(void) { return 0; }\n")
    run("cc", "main.c", "-Wl,--as-needed", *flags, cwd=tmp_path)
    assert re.search(rf"libholdup.so => {prefix}/", run("ldd", tmp_path / "a.out").stdout)


def copy_of_sources(folder):
    """Copies the tree without its builds, to configure it afresh."""
    built = shutil.ignore_patterns(
        ".git", "build", "_build", "_inst", "staged", "test-programs", "generated", "node_modules",
        "__pycache__", "autom4te.cache", "config.status", "config.h", "stamp-h1", "Makefile",
        "*.[ao]", "*.so", "*.tar.gz", ".deps", ".dirstamp")
    shutil.copytree(ROOT, folder, ignore=built, dirs_exist_ok=True)
    run("chmod", "-R", "u+w", folder)  # `make distcheck` tests a tree that is read-only.
    return folder


def cross_build(*options):
    sysroot = CACHE / "aarch64-sysroot"
    run(ROOT / "tests/cross-sysroot", sysroot)
    folder, libraries = copy_of_sources(scratch()), sysroot / "usr/lib/aarch64-linux-gnu"
    run("./configure", "--host=aarch64-linux-gnu", "--enable-werror", *options,
        f"CPPFLAGS=-isystem {sysroot}/usr/include -isystem {sysroot}/usr/include/aarch64-linux-gnu",
        f"LDFLAGS=-L{libraries} -Wl,-rpath-link,{libraries}", "PKG_CONFIG=pkg-config",
        cwd=folder, env={"PKG_CONFIG_PATH": libraries / "pkgconfig"})
    run("make", JOBS, cwd=folder, timeout=BUILD_SECONDS)
    return folder, ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu",
                    "-E", f"LD_LIBRARY_PATH={libraries}"]


def record_on_aarch64(folder, qemu):
    # The collector is this machine's, so the two cannot share the processor's counter.
    trace = record("env", "-u", "LD_PRELOAD", *qemu, "-E", f"LD_PRELOAD={folder}/libholdup.so",
                   build("small_service.c", compiler="aarch64-linux-gnu-gcc"),
                   options=["--clock", "monotonic"])
    assert trace.stdout == "ok\n"
    return trace


def test_library_cross_builds_and_records_on_aarch64():
    check_known_answer(record_on_aarch64(*cross_build("--disable-tools")).json)


@pytest.mark.heavy
def test_tools_cross_build_and_report_on_aarch64():
    folder, qemu = cross_build()
    trace = record_on_aarch64(folder, qemu)
    check_known_answer(
        lambda command: json.loads(run(*qemu, folder / "holdup", command, trace, "-fjson").stdout))


@pytest.fixture(scope="module")
def tarball():
    folder = copy_of_sources(scratch())
    folder.chmod(0o755)
    run("./configure", cwd=folder)
    run("make", "dist", cwd=folder)
    return next(folder.glob("holdup-*.tar.gz"))


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")
def test_tarball_holds_every_tracked_file(tarball):
    packed = {line.partition("/")[2] for line in run("tar", "-tf", tarball).stdout.splitlines()}
    tracked = set(run("git", "ls-files", cwd=ROOT).stdout.splitlines())
    assert tracked - packed == {".gitignore"}


def install_and_move(folder, steps):
    as_user(folder, "sh", "-ec", f"{steps}; ./configure --prefix={folder}/prefix; "
            f"make {JOBS}; make install; cd ..; rm -rf holdup*")
    check_installation(folder / "prefix")
    check_installation((folder / "prefix").rename(folder / "elsewhere"))


@pytest.mark.heavy
def test_ordinary_user_installs_from_the_tarball(tarball):
    install_and_move(users_folder(), f"tar -xf {tarball}; cd holdup-*")


@pytest.mark.heavy
@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")
def test_ordinary_user_installs_from_a_git_url():
    folder = users_folder()
    run("git", "clone", "--bare", "--no-hardlinks", ROOT, folder / "origin.git")
    run("chown", "-R", f"--reference={folder}", folder)
    install_and_move(folder,
                     f"git clone file://{folder}/origin.git holdup; cd holdup; ./autogen.sh")


@pytest.mark.heavy
def test_debian_package_records_and_reports(tarball):
    folder = scratch()
    folder.chmod(0o755)
    run(ROOT / "tools/packaging/build-deb", tarball, cwd=folder, timeout=BUILD_SECONDS)
    (package,) = folder.glob("holdup_*.deb")
    run("apt-get", "--simulate", "install", package)
    run("dpkg-deb", "--extract", package, folder / "root")
    check_installation(folder / "root/usr")
