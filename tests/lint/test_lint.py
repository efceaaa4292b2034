"""The linters, and the rules of the tree's layout. Runs after a build, for its config.h."""

import json
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
FOLDERS = ("preload", "interpose", "runtime", "tools", "tests", ".ci")
FILES = sorted(path.relative_to(ROOT) for folder in FOLDERS for path in (ROOT / folder).rglob("*")
               if path.is_file() and not {"node_modules", "__pycache__"} & set(path.parts))
MAX_LINES = 500

# What each part may include besides itself. The longest matching prefix names a file's part.
PORTABLE = {f"runtime/shared/{name}" for name in ("base", "wire", "drain", "python")}
BELOW_MODEL = PORTABLE | {"tools/text", "tools/trace"}
BELOW_REPORT = BELOW_MODEL | {"tools/model", "tools/symbols"}
MAY_INCLUDE = {
    "runtime/shared/base": set(),
    "runtime/include": set(),
    "runtime/shared/wire": {"runtime/shared/base"},
    "runtime/shared/python": {"runtime/shared/base"},
    "runtime/shared/drain": {"runtime/shared/base", "runtime/shared/wire"},
    "runtime": PORTABLE | {"runtime/include"},
    "interpose": PORTABLE | {"runtime/include", "runtime"},
    "preload": PORTABLE | {"runtime/include", "runtime", "interpose"},
    "tools/examples": set(),
    "tools/text": {"runtime/shared/base"},
    "tools/trace": PORTABLE | {"tools/text"},
    "tools/model": BELOW_MODEL,
    "tools/symbols": BELOW_MODEL,
    "tools/collect": BELOW_REPORT,
    "tools/report": BELOW_REPORT,
    "tools/cli": BELOW_REPORT | {"tools/collect", "tools/report"},
}


def files(*suffixes):
    return [path for path in FILES if path.suffix in suffixes]


def check(*command, cwd=ROOT):
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True, errors="replace")
    if result.returncode:
        pytest.fail(f"{command[0]} objects:\n{result.stdout}{result.stderr}", pytrace=False)


def part_of(path):
    return max((part for part in MAY_INCLUDE if str(path).startswith(f"{part}/")), key=len,
               default=None)


def test_includes_run_one_way():
    wrong = []
    for path in files(".c", ".h"):
        if path.parts[0] == "tests":
            continue
        part = part_of(path)
        assert part, f"{path} is in no part of MAY_INCLUDE"
        for name in re.findall(r'^\s*#\s*include "(.*)"', (ROOT / path).read_text(), re.MULTILINE):
            if name == "config.h" or (part == "runtime/include" and not part_of(name)):
                continue
            if part_of(name) not in MAY_INCLUDE[part] | {part}:
                wrong.append(f"{path} includes {name}")
    assert wrong == []


def test_no_file_is_overgrown():
    lengths = {str(path): (ROOT / path).read_bytes().count(b"\n")
               for path in files(".c", ".h", ".cc", ".hpp", ".js", ".py", ".sh")}
    assert {path: lines for path, lines in lengths.items() if lines > MAX_LINES} == {}


def test_clang_format():
    check("clang-format", "--dry-run", "-Werror", *files(".c", ".h", ".cc", ".hpp"))


@pytest.mark.parametrize("folder", sorted({str(path.parent) for path in files(".c", ".cc")}))
def test_clang_tidy(folder):
    configured = next(ROOT.glob("build*/**/config.h"), ROOT.parent / "strict/config.h").parent
    flags = ["-D_GNU_SOURCE", "-DTRACY_ENABLE", "-I.", f"-I{configured}", "-Iruntime/include",
             "-Iruntime/include/holdup/compat"]
    standard = "-std=gnu++20" if folder == "tests/incidents" else "-std=gnu++17"
    for suffix, language in ((".c", ["-std=gnu11"]), (".cc", [standard, "-fsized-deallocation"])):
        if sources := [path for path in files(suffix) if str(path.parent) == folder]:
            check("clang-tidy", "--quiet", *sources, "--", *language, *flags)


def test_shellcheck():
    def is_script(path):
        return re.match(rb"#!.*\b(ba)?sh\n|# shellcheck ", (ROOT / path).read_bytes())
    check("shellcheck", "autogen.sh", *filter(is_script, FILES))


def test_flake8():
    check("flake8", *files(".py"))


@pytest.mark.parametrize("package", [str(path) for path in FILES if path.name == "package.json"])
def test_eslint_and_tsc(package):
    folder = (ROOT / package).parent
    assert {"eslint", "typescript"} <= json.loads((ROOT / package).read_text())[
        "devDependencies"].keys()
    check("npm", "ci", "--no-audit", "--no-fund", "--ignore-scripts", cwd=folder)
    check("npm", "run", "lint", cwd=folder)
