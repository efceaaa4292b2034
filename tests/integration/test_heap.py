"""The heap report, on programs whose figures are known."""

import csv
import functools
import io
import resource
import signal

import pytest

from harness import build, functions, holdup, record, rows_in, scratch, total

ALLOCATORS = {"glibc": [], "jemalloc": ["--allocator", "jemalloc"]}
MIB = 1 << 20


@functools.cache
def counts(scenario, *options, status=0):
    environment = {"MALLOC_ARENA_MAX": "1", "MALLOC_CONF": "narenas:1,tcache:false"}
    return record(build("heap/counts.c", "-w"), scenario, options=options, env=environment,
                  status=status)


@functools.cache
def ailment(*arguments, allocator="glibc"):
    return record(build("heap/ailments.c"), *arguments, options=ALLOCATORS[allocator])


def figures(report, function, *fields):
    return tuple(total(rows_in(report["sites"], function), field) for field in fields)


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_every_figure_is_exact(allocator):
    report = counts("exact", *ALLOCATORS[allocator]).json("heap")
    fields = ("allocations", "allocated_bytes", "temporary_allocations", "peak_bytes",
              "leaked_allocations", "leaked_bytes")
    assert figures(report, "churn", *fields) == (1000, 100000, 1000, 0, 0, 0)
    assert figures(report, "hold_for_peak", *fields) == (101, 10000001, 1, 10000001, 0, 0)
    assert figures(report, "leak", *fields) == (7, 231, 0, 0, 7, 231)
    assert figures(report, "resize", *fields) == (6, 15010, 5, 0, 1, 5000)
    assert report["heap"]["leaked_bytes"] == 5231
    assert report["heap"]["peak_bytes"] == total(report["sites"], "peak_bytes")
    assert {"from_bytes": 65536, "below_bytes": 131072}.items() <= report["sizes"][-1].items()
    assert total(report["sizes"], "count") == report["heap"]["allocations"]
    assert total(report["lifetimes"], "count") == report["heap"]["frees"]
    assert report["errors"] == []


def test_formats_and_filters_agree():
    trace = counts("exact")
    rows = list(csv.DictReader(io.StringIO(trace.text("heap", "-f", "csv"))))
    assert sum(int(row["allocations"]) for row in rows) == trace.json("heap")["heap"]["allocations"]
    assert trace.json("summary")["heap"]["leaked_bytes"] == 5231
    matched = trace.json("heap", "--match", "^leak$")
    assert len(matched["sites"]) == 1 and matched["heap"]["allocated_bytes"] == 231
    first, = trace.json("heap", "--sort", "leaked_bytes", "--top", "1")["sites"]
    assert functions(first["stack"])[0] == "resize"
    text = trace.text("heap", "--explain", env={"COLUMNS": "80"})
    assert "5.11 KiB in 8 blocks" in text and max(map(len, text.splitlines())) <= 80


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_blocks_passed_between_threads_make_no_false_leak(allocator):
    report = counts("threads", *ALLOCATORS[allocator]).json("heap")
    assert figures(report, "pass_one", "allocations", "frees") == (120000, 120000)
    assert [report["heap"][field] for field in ("leaked_bytes", "unknown_frees", "missed_frees")] \
        == [0, 0, 0]
    assert report["errors"] == []


def test_child_may_free_what_it_inherited():
    trace = counts("forked")
    report = trace.json("heap")
    assert report["heap"]["unknown_frees"] == report["heap"]["frees"] == 50
    assert report["errors"] == []
    child, = (process for process in report["processes"] if process["allocations"] == 7)
    assert trace.json("heap", "--pid", child["pid"])["heap"]["leaked_bytes"] == 231


@pytest.mark.parametrize("kind", ["double_free", "invalid_free"])
def test_wrong_free_is_reported_with_its_stack(kind):
    trace = counts(kind, status=None)
    assert trace.status in (-signal.SIGABRT, 128 + signal.SIGABRT)
    error, = trace.json("heap")["errors"]
    assert (error["kind"], functions(error["stack"])[0]) == (kind, "free_wrongly")
    assert ("make_block" in functions(error["allocation_stack"])) == (kind == "double_free")
    assert [finding["kind"] for finding in trace.json("summary")["findings"]] == [kind, "crash"]


def test_pools_are_not_counted_twice_and_may_use_address_zero():
    report = counts("pools").json("heap")
    assert report["heap"]["leaked_bytes"] == MIB and report["errors"] == []
    pools = {site["pool"]: (site["allocated_bytes"], site["leaked_bytes"])
             for site in report["sites"] if site["pool"]}
    assert pools == {"carved": (1000, 900), "left": (7, 0), "right": (9, 9)}


def test_zone_selects_what_was_allocated_inside_it():
    site, = counts("zones").json("heap", "--zone", "request")["sites"]
    assert (functions(site["stack"])[0], site["leaked_bytes"]) == ("leak", 231)


def test_window_counts_its_own_calls_and_all_that_is_live_at_its_end():
    trace = counts("phases")
    start, end = (message["time_ns"] for message in trace.json("messages")["messages"])
    report = trace.json("heap", "-t", f"{start - 1000}ns-{end + 1000}ns")
    assert report["heap"]["allocations"] == 1000
    assert report["heap"]["initial_bytes"] - report["heap"]["suppressed_bytes"] == 231 + 48
    assert figures(report, "make_block", "allocations", "leaked_bytes") == (0, 48)
    assert not rows_in(report["sites"], "resize")
    assert trace.json("heap", "-t", "1h-")["heap"]["allocations"] == 0


def test_sampling_of_mixed_sizes_is_within_its_stated_error():
    trace = counts("mixed", "--mode", "light", "--sample-bytes", "16k")
    site, = rows_in(trace.json("heap")["sites"], "mix_sizes")
    # The stated error is two deviations, so five of them keep this test from failing by chance.
    for field, truth in ("allocations", 400020), ("allocated_bytes", 400000 * 32 + 20 * MIB):
        assert abs(site[field] - truth) <= 2.5 * site[f"{field}_error"] < truth / 3
    assert "~" in trace.text("heap") and "+/-" in trace.text("heap")


@pytest.mark.library
def test_memory_of_the_analysis_does_not_grow_with_the_events():
    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (32 * MIB, 32 * MIB))

    report = counts("many_pairs").json("heap", preexec_fn=limit)
    assert figures(report, "many_pairs", "allocations", "leaked_bytes") == (3000000, MIB)


def test_runtimes_own_blocks_are_no_leaks_but_what_they_hand_out_is():
    program = build("heap/hello.cc")
    clean = record(program)
    assert clean.json("heap")["heap"]["leaked_bytes"] == 0
    assert clean.json("heap", "--runtime-leaks")["heap"]["leaked_bytes"] > 70000
    assert record(program, "four").json("heap")["heap"]["leaked_bytes"] == 5 + 32 + 1001


def test_what_the_runtime_keeps_for_unclosed_handles_is_a_leak():
    sites = counts("unclosed").json("heap", "--top", "0")["sites"]
    assert total(rows_in(sites, "open_converters"), "leaked_bytes") > 10 * 32000
    assert total(rows_in(sites, "buffer_streams"), "leaked_bytes") > 300 * 4096


def test_match_does_not_raise_the_peak():
    assert counts("jobs_in_turn").json("heap", "--match", "run_job")["heap"]["peak_bytes"] == MIB


def suppressing(contents):
    path = scratch() / "leaks.supp"
    path.write_bytes(contents)
    return counts("exact").text("heap", "-f", "csv", "--suppressions", path)


@pytest.mark.parametrize("contents, leaked", [
    (b"leak:resize", 231),
    (b"\xef\xbb\xbf# known\r\n\r\n  leak : ^res*ze$ \t# why\r\n", 231),
    (b"# old\rleak:resize\r", 231),
    ("leak:resize\r\n".encode("utf-16"), 231),
    (b"leak:^esize\nleak:resiz$\nleak:r*q\n", 5231),
    (b"leak:heap/counts.c", 0),
    (b"leak:libc.so", 0),
    (b"", 5231),
])
def test_suppressions_are_read_however_they_were_saved(contents, leaked):
    text = suppressing(contents)
    assert sum(int(row["leaked_bytes"]) for row in csv.DictReader(io.StringIO(text))) == leaked


@pytest.mark.parametrize("line", ["resize", "race:resize", "leak:"])
def test_wrong_suppression_is_refused_by_line(line):
    path = scratch() / "leaks.supp"
    path.write_text(f"# known\r\n{line}\r\n")
    result = holdup("heap", counts("exact"), "--suppressions", path, status=2)
    assert "line 2" in result.stderr and line in result.stderr


@pytest.mark.parametrize("kind, function", [
    ("churn", "format_replies"),
    ("small_reallocs", "append_lines"),
    ("steady_growth", "note_request"),
    ("fragmentation", "keep_few"),
])
def test_ailment_is_found_and_its_twin_is_healthy(kind, function):
    finding, = ailment(kind).json("summary")["findings"]
    assert finding["kind"] == kind and finding["location"].startswith(f"{function} (ailments.c:")
    assert ailment(kind, "healthy").json("summary")["findings"] == []


def test_a_few_temporaries_are_churn_where_they_are_large():
    finding, = ailment("large_churn").json("summary")["findings"]
    assert (finding["kind"], finding["stack"][0]["function"]) == ("churn", "copy_images")
    assert ailment("large_churn", "healthy").json("summary")["findings"] == []


@pytest.mark.parametrize("options", [[], ["--flight", "1M"]])
def test_slow_leak_ranks_above_a_full_cache(options):
    trace = record(build("heap/ailments.c"), "steady_growth", options=options)
    first, *others = trace.json("heap", "--sort", "growth_bytes_per_s")["sites"]
    assert functions(first["stack"])[0] == "note_request"
    assert first["growth_bytes_per_s"] == pytest.approx(float(trace.stdout), rel=0.4)
    assert total(others, "growth_bytes_per_s") == 0
    cache, = rows_in(others, "cache_reply")
    assert cache["leaked_bytes"] > 100 * first["leaked_bytes"]
    assert cache["oldest_age_ns"] < first["oldest_age_ns"]


def test_cache_that_another_path_refreshes_does_not_grow():
    report = ailment("refresh").json("heap")
    assert [functions(site["stack"])[0] for site in report["sites"]
            if site["growth_bytes_per_s"]] == ["note_request"]
    assert ailment("refresh", "healthy").json("summary")["findings"] == []


def settled(trace):
    """Returns a resident sample from late in the run."""
    samples = trace.json("heap")["resident"][0]["samples"]
    parts = ("heap_bytes", "overhead_bytes", "mapping_bytes", "file_bytes", "other_bytes")
    assert all(sum(each[part] for part in parts) == each["resident_bytes"] for each in samples)
    return samples[len(samples) * 3 // 4]


def test_untouched_memory_is_heap_but_not_resident():
    sample = settled(ailment("untouched"))
    assert sample["live_bytes"] >= 1034 * MIB and 10 * MIB <= sample["resident_bytes"] < 40 * MIB
    assert sample["untouched_bytes"] > 1000 * MIB


def test_mappings_are_tracked_and_explain_resident_size():
    trace = ailment("mappings")
    mappings = trace.json("heap")["mappings"]
    inside = rows_in(mappings, "map_inside_reservation")
    assert {row["kind"]: row["peak_bytes"] // 4096 for row in inside} == \
        {"reserved": 200, "anonymous": 100}
    assert total(inside, "live_bytes") == 0 and total(mappings, "live_bytes") == 20 * MIB
    assert settled(trace)["mapping_bytes"] == 20 * MIB


def test_jemallocs_own_figures_bound_its_overhead():
    sample = settled(ailment("fragmentation", allocator="jemalloc"))
    assert sample["live_bytes"] <= sample["allocator_allocated_bytes"] < 8 * MIB
    assert sample["allocator_allocated_bytes"] * 2 < sample["allocator_active_bytes"]
    assert 8 * MIB < sample["overhead_bytes"] <= sample["allocator_resident_bytes"]


def test_daemon_does_not_leak_what_it_inherits_and_frees():
    trace = record(build("faults/daemon_frees.c"))
    heap = trace.json("heap")["heap"]
    assert (heap["allocations"], heap["frees"], heap["leaked_bytes"]) == (1, 1, 0)


def test_sites_add_up_to_the_peak_of_workers_that_take_turns():
    heap = record(build("faults/worker_per_request.c")).json("heap", "--top", "0")
    assert sum(site["peak_bytes"] for site in heap["sites"]) == heap["heap"]["peak_bytes"]
    assert heap["heap"]["peak_bytes"] < 10 << 20


def test_endless_stacks_are_merged_in_a_flight_recording_and_lose_no_total():
    program = build("faults/endless_stacks.c")
    whole, flight = (record(program, 5, options=options) for options in ([], ["--flight", "1M"]))
    assert flight.json("summary")["heap"]["allocations"] == whole.json("summary")["heap"][
        "allocations"]
    text = flight.text("heap", "--depth", "20")
    assert "[many stacks, merged]" in text and "later ones are merged" in text
