"""`holdup memory` on programs whose parts are known, and the remedies that its findings name."""

import functools
import re

import pytest

from harness import HOLDUP, ROOT, Trace, build, record, rows_in, run, total

MIB = 1 << 20
PARTS = ["live", "overhead", "free", "mapping", "stack", "file", "unexplained"]
ALLOCATORS = {"glibc": "", "jemalloc": "libjemalloc.so.2", "tcmalloc": "libtcmalloc_minimal.so.4",
              "mimalloc": "libmimalloc.so.2"}


def about(mebibytes, within=0.5):
    return pytest.approx(mebibytes * MIB, abs=within * MIB)


def largest(trace, *options):
    process = trace.json("memory", *options)["processes"][0]
    for row in [process, *process["samples"]]:
        assert sum(row[f"{part}_bytes"] for part in PARTS) == row["resident_bytes"]
    return process


@functools.cache
def parts(*arguments, options=(), allocator="glibc"):
    return record(build("memory/parts.c"), *arguments, options=options,
                  env={"LD_PRELOAD": ALLOCATORS[allocator]})


@pytest.mark.parametrize("allocator", ALLOCATORS)
@pytest.mark.library
def test_each_part_has_its_known_size(allocator):
    process = largest(parts(allocator=allocator))
    last = process["samples"][-3]
    assert process["allocator"] == allocator
    assert last["live_bytes"] == about(32)
    assert last["mapping_bytes"] == about(12 + 6 + 4 + 2, within=2)  # A huge page may come on top.
    assert last["stack_bytes"] == about(3, within=1.2)
    assert last["global_bytes"] == about(5.5, within=1.5)
    assert last["file_bytes"] > (5 + 7) * MIB
    assert process["unexplained_bytes"] < 0.05 * process["resident_bytes"]


def test_light_mode_estimates_only_the_blocks():
    last = largest(parts(options=("--mode", "light", "--sample-bytes", "32K")))["samples"][-3]
    assert last["live_bytes"] + last["overhead_bytes"] + last["free_bytes"] == about(32, within=2)
    assert last["live_bytes"] == about(32, within=6)
    assert last["mapping_bytes"] == about(24, within=2)


@pytest.mark.parametrize("site, mebibytes", [
    ("map_half_used", 12), ("only_read", 0), ("open_reservation", 6), ("enlarge", 4),
    ("move_break", 2), ("attach_segment", 7)])
def test_mapping_is_charged_with_its_resident_pages(site, mebibytes):
    rows = rows_in(largest(parts())["mappings"], site)
    assert total(rows, "peak_bytes") == about(mebibytes, within=0.5 + mebibytes / 5)


def test_untouched_block_is_not_resident():
    last = largest(parts("untouched"))["samples"][-3]
    assert last["live_bytes"] == about(32, within=2.5)
    assert last["untouched_bytes"] == about(256, within=2.5)


def test_pages_that_forked_children_share_count_once():
    trace = parts("fork")
    processes = trace.json("memory")["processes"]
    alone = largest(parts())["resident_bytes"] / MIB
    assert len(processes) == 4
    assert trace.json("summary")["resident"]["peak_bytes"] == about(alone + 3 * 8, within=5)
    assert sorted(each["samples"][-3]["live_bytes"] for each in processes) == [
        about(32), *[about(40)] * 3]


def test_flight_checkpoint_keeps_the_peak_and_the_sites(tmp_path):
    churn = "import mmap, time; m = mmap.mmap(-1, 40 << 20, flags=mmap.MAP_PRIVATE)\n" \
            "for i in range(0, len(m), 4096): m[i] = 1\n" \
            "time.sleep(0.6); m.close()\n" \
            "for i in range(150000): bytes(600 + i * 7919 % 5000)"
    trace = record("/usr/bin/python3", "-c", churn, options=["--flight", "64K"])
    assert trace.json("summary")["flight"]["overwritten"] > 0
    process = largest(trace)
    assert process["mapping_bytes"] == about(42, within=3)
    assert process["mappings"][0]["peak_bytes"] == about(40)


def test_summary_tells_of_resident_size_before_the_heap():
    text = parts().text("summary")
    assert 0 < text.index("\nResident size\n") < text.index("\nHeap\n")


def test_filters_narrow_the_report():
    trace = parts("fork")
    child = trace.json("memory")["processes"][0]["pid"]
    assert [each["pid"] for each in trace.json("memory", "--pid", child)["processes"]] == [child]
    assert trace.json("memory", "--thread", child)["processes"] == []
    assert len(largest(parts(), "--match", "move_break")["mappings"]) == 1
    assert len(trace.text("memory", "-f", "csv").splitlines()) == 1 + 4


def treated(incident, kind, *arguments):
    """The incident's largest process as it is, and under the settings that its remedy names."""
    program = build(ROOT / f"tests/incidents/{incident}.c")
    sick = record(program, *arguments)
    remedy, = [each["remedy"] for each in sick.json("summary")["findings"] if each["kind"] == kind]
    cured = record(program, *arguments, env=dict(re.findall(r"(MALLOC_\w+)=(\d+)", remedy)),
                   options=" ".join(re.findall(r"--allocator \w+", remedy)).split())
    return largest(sick), largest(cured)


def test_fewer_arenas_help_against_free_space_in_them():
    sick, cured = treated("arena_bloat", "fragmentation")
    assert total(rows_in(sick["pins"], "keep_receipt"), "blocks") == 7
    assert cured["resident_bytes"] < sick["resident_bytes"] / 2


def test_higher_thresholds_help_against_page_faults():
    sick, cured = treated("refault_storm", "page_fault_churn")
    assert cured["minor_faults"] < sick["minor_faults"] / 20


def test_jemalloc_helps_against_headers():
    sick, cured = treated("tiny_blocks", "allocator_overhead", "8")
    assert sick["overhead_bytes"] == about(600000 * 24 / MIB, within=1)
    assert cured["resident_bytes"] < sick["resident_bytes"] * 0.8


@pytest.mark.heavy
@pytest.mark.parametrize("load", ["redis", "memcached", "nginx", "rocksdb", "python", "sqlite"])
def test_real_load_is_explained(load, tmp_path):
    path = tmp_path / "load.holdup"
    run(ROOT / "tests/bench/real.sh", load,
        env={"SCALE": 20, "WRAP": f"{HOLDUP} record -o {path} --"})
    process = largest(Trace(path))
    assert process["unexplained_bytes"] < 0.05 * process["resident_bytes"]
    assert not {each["kind"] for each in Trace(path).json("summary")["findings"]} & {
        "page_fault_churn", "allocator_overhead", "thread_leak", "fragmentation"}
