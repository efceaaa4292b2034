"""The fast unwinder against known stacks, and against libunwind on real programs."""

import collections

import pytest

from harness import build, functions, record, scratch

pytestmark = pytest.mark.library

ROUNDS = 3000
SHAPES = {
    101: ["leaf", "middle", "twin_left", "work"],
    102: ["leaf", "middle", "twin_right", "work"],
    103: ["leaf", "inner_alloca", "outer_alloca", "work"],
    104: ["leaf", "realigned", "work"],
    105: ["leaf", "handler", "signalled", "work"],
    106: ["leaf"] + ["recurse"] * 101 + ["work"],
}
OWN_FUNCTIONS = {name for names in SHAPES.values() for name in names}


def sites_by_size(trace):
    sites = collections.defaultdict(list)
    for site in trace.json("heap", "--top", "0")["sites"]:
        if functions(site["stack"])[:1] == ["leaf"]:
            sites[site["allocated_bytes"] / site["allocations"]].append(site)
    return sites


@pytest.mark.parametrize("flags", [[], ["-fno-omit-frame-pointer"], ["-O0", "-no-pie"]], ids=str)
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_every_shape_of_frame_gives_its_true_stack(compiler, flags):
    sites = sites_by_size(record(build("stack_shapes.c", *flags, compiler=compiler)))
    assert sites.keys() == SHAPES.keys()
    for size, expected in SHAPES.items():
        roots = collections.Counter()
        for site in sites[size]:
            names = functions(site["stack"])
            assert [name for name in names if name in OWN_FUNCTIONS] == expected
            roots["main" in names] += site["allocations"]
        assert roots == {True: ROUNDS, False: ROUNDS}


def test_a_stack_past_the_depth_limit_keeps_its_inner_frames():
    trace = record(build("stack_shapes.c"), options=["--max-depth", "20"])
    sites = sites_by_size(trace)
    assert [functions(site["stack"]) for site in sites[106]] == [["leaf"] + ["recurse"] * 19]
    assert sites[106][0]["allocations"] == 2 * ROUNDS
    assert sum("main" in functions(site["stack"]) for site in sites[104]) == 1


def stacks_of(trace):
    """Counts allocations and holds by the module and offset of every frame."""
    def frames(row):
        return tuple((frame["module"], frame["offset"]) for frame in row["stack"])

    counts = collections.Counter()
    for site in trace.json("heap", "--top", "0")["sites"]:
        counts["allocation", frames(site)] += site["allocations"]
    for lock in trace.json("locks", "--top", "0")["locks"]:
        for holder in lock["holders"]:
            counts["hold", frames(holder)] += holder["count"]
    return counts


def python_command():
    script = scratch() / "load.py"
    script.write_text("import sys\n"
                      "def nest(depth):\n"
                      "    return list(map(nest, [depth - 1])) if depth else [str(depth) * 999]\n"
                      "compile(repr(nest(30)), 'nest', 'eval')\n")
    return ["/usr/bin/python3", "-I", "-S", script]


REAL_PROGRAMS = {
    "sqlite": lambda: ["sqlite3", ":memory:", "create table t(a, b); create index x on t(b);"
                       "with recursive s(i) as (select 1 union all select i + 1 from s limit 3000)"
                       "insert into t select i, printf('%x', i * 7919) from s;"
                       "select count(*), group_concat(b) from t group by a % 7"],
    "python": python_command,
    "c++": lambda: ["clang-format", "--style=LLVM", "--dump-config"],
}


@pytest.mark.parametrize("name", REAL_PROGRAMS)
def test_both_unwinders_agree_frame_by_frame(name):
    command = REAL_PROGRAMS[name]()
    fast, oracle = (stacks_of(record(*command, options=["--unwinder", unwinder]))
                    for unwinder in ("fast", "libunwind"))
    assert len(fast) > 300
    assert fast == oracle


def test_stacks_pass_a_base_in_any_register_and_registered_code():
    sites = record(build("faults/valid_cfi.c")).json("heap", "--top", "0")["sites"]
    leaves = [site for site in sites if site["allocated_bytes"] == 1000000]
    assert len(leaves) == 3
    assert all("main" in functions(site["stack"]) and "stack_cut" not in site for site in leaves)
