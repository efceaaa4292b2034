#include "tools/collect/process/sampler.h"

#include <string.h>
#include <unistd.h>

#include "runtime/shared/base/hash.h"
#include "tools/collect/clock.h"
#include "tools/collect/process/procfs.h"
#include "tools/model/memory/mappings.h"

#define SHORTEST_INTERVAL (10 * MILLISECOND)
#define LONGEST_RESIDENT_INTERVAL SECOND
#define LONGEST_NAMES_INTERVAL (5 * SECOND)
#define PAGE_IS_PRESENT (UINT64_C(1) << 63)

enum {
    RESIDENT_SAMPLES_PER_AGE = 25,
    // A sample is followed by a pause of this many times the processor time that it took.
    REST_FACTOR = 200,
    PAGEMAP_BATCH = 2048,
};

struct name_scan {
    struct sampler *sampler;
    struct drain *drain;
    struct map names;
    struct buffer file;
};

void sampler_start(struct sampler *sampler, uint32_t process, pid_t entry, bool nested)
{
    uint64_t now = clock_now();
    sampler_free(sampler);
    *sampler = (struct sampler){.process = process,
                                .entry = entry,
                                .nested = nested,
                                .start = now,
                                .last_thread_start = now,
                                .next_resident = now + SHORTEST_INTERVAL,
                                .next_names = now + SHORTEST_INTERVAL};
}

void sampler_free(struct sampler *sampler)
{
    map_free(&sampler->names);
}

void sampler_thread_started(struct sampler *sampler, uint32_t tid)
{
    map_remove(&sampler->names, tid);
    sampler->last_thread_start = clock_now();
}

static uint64_t processor_time(void)
{
    return kernel_clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

static uint64_t count_present(int pagemap, uint64_t first_page, uint64_t page_count)
{
    uint64_t entries[PAGEMAP_BATCH], present = 0;
    for (uint64_t done = 0; done < page_count; done += PAGEMAP_BATCH) {
        size_t wanted = LESSER(page_count - done, PAGEMAP_BATCH) * sizeof *entries;
        ssize_t got = pread(pagemap, entries, wanted, (off_t)((first_page + done) * 8));
        for (ssize_t i = 0; i < got / 8; i++)
            present += (entries[i] & PAGE_IS_PRESENT) != 0;
    }
    return present;
}

// smaps would tell too, but it walks every page table of the process, under its mmap lock.
static uint64_t resident_region_bytes(struct sampler *sampler, const struct session *session,
                                      uint64_t shared)
{
    struct procfs_region region;
    if (!sampler->region_start &&
        procfs_find_region(sampler->entry, session->name, &region) == REGION_MAPPED) {
        sampler->region_start = region.start;
        sampler->region_end = region.end;
    }
    int pagemap = sampler->region_start ? procfs_open(sampler->entry, "pagemap") : -1;
    if (pagemap < 0)
        return LESSER(shared, session->region_size);
    uint64_t page = (uint64_t)getpagesize();
    uint64_t present = count_present(pagemap, sampler->region_start / page,
                                     (sampler->region_end - sampler->region_start) / page);
    close(pagemap);
    return LESSER(shared, present * page);
}

static void sample_resident(struct sampler *sampler, struct drain *drain,
                            const struct session *session)
{
    struct procfs_status status;
    if (!procfs_status(sampler->entry, &status) || !status.anonymous)
        return;
    uint64_t resident[] = {status.anonymous, status.file, status.shared};
    if (memcmp(resident, sampler->last_resident, sizeof resident) == 0)
        return;
    if (status.shared != sampler->last_resident[2])
        sampler->region_bytes = resident_region_bytes(sampler, session, status.shared);
    memcpy(sampler->last_resident, resident, sizeof resident);
    sampler->census_is_stale = true;
    drain_note(drain, &(struct event){.type = EVENT_RESIDENT,
                                      .process = sampler->process,
                                      .resident = {.anonymous = status.anonymous,
                                                   .file = status.file,
                                                   .shared = status.shared,
                                                   .recorder = sampler->region_bytes}});
}

struct census {
    int pagemap;
    uint64_t mapped, resident;
};

static void count_heap_pages(void *context, uint64_t start, uint64_t end, unsigned flags)
{
    struct census *census = context;
    uint64_t page = (uint64_t)getpagesize();
    if (!(flags & MAPPING_HEAP))
        return;
    census->mapped += end - start;
    if (!(flags & MAPPING_INACCESSIBLE))
        census->resident +=
            count_present(census->pagemap, start / page, (end - start) / page) * page;
}

static void take_census(const struct sampler *sampler, struct drain *drain,
                        const struct model_process *mapped)
{
    struct census census = {.pagemap = procfs_open(sampler->entry, "pagemap")};
    if (census.pagemap < 0)
        return;
    mappings_visit(mapped, count_heap_pages, &census);
    close(census.pagemap);
    if (census.resident)
        drain_note(drain, &(struct event){.type = EVENT_HEAP_RESIDENT,
                                          .process = sampler->process,
                                          .heap_resident = {census.mapped, census.resident}});
}

static void name_thread(void *context, pid_t entry)
{
    struct name_scan *scan = context;
    struct procfs_status status = {.own_pid = entry};
    if (scan->sampler->nested && !procfs_status(entry, &status))
        return;
    if (!procfs_read(entry, "comm", &scan->file) || !scan->file.size)
        return;
    struct text name = {(const char *)scan->file.bytes, scan->file.size - 1};
    uint64_t tid = (uint64_t)status.own_pid, hash = hash_bytes(0, name.bytes, name.length) | 1;
    map_put(&scan->names, tid, hash);
    if (map_get(&scan->sampler->names, tid) != hash)
        drain_note(scan->drain, &(struct event){.type = EVENT_THREAD_NAME,
                                                .detail = NAME_FROM_SYSTEM,
                                                .process = scan->sampler->process,
                                                .thread_name = {.tid = tid, .name = &name}});
}

static void sample_names(struct sampler *sampler, struct drain *drain)
{
    struct name_scan scan = {.sampler = sampler, .drain = drain};
    if (sampler->entry)
        procfs_list(sampler->entry, name_thread, &scan);
    map_free(&sampler->names);
    sampler->names = scan.names;
    buffer_free(&scan.file);
}

static uint64_t interval(uint64_t wanted, uint64_t longest)
{
    return LESSER(GREATER(wanted, SHORTEST_INTERVAL), longest);
}

// Threads name themselves soon after they start, so scans are frequent then.
static bool names_are_due(const struct sampler *sampler, uint64_t now)
{
    if (now < sampler->next_names)
        return false;
    if (sampler->last_thread_start >= sampler->last_names)
        return true;
    uint64_t calm = sampler->last_names - sampler->last_thread_start;
    return now >= sampler->last_names + interval(calm, LONGEST_NAMES_INTERVAL);
}

void sampler_tick(struct sampler *sampler, struct drain *drain, const struct session *session,
                  const struct model_process *mapped, uint64_t now)
{
    if (now >= sampler->next_resident) {
        sample_resident(sampler, drain, session);
        sampler->next_resident = now + interval((now - sampler->start) / RESIDENT_SAMPLES_PER_AGE,
                                                LONGEST_RESIDENT_INTERVAL);
    }
    // Only a process that is seen from its start has all of its allocator's mappings.
    if (sampler->census_is_stale && now >= sampler->next_census &&
        mapped->allocator == ALLOCATOR_JEMALLOC && mapped->origin != ORIGIN_LATE) {
        uint64_t before = processor_time();
        take_census(sampler, drain, mapped);
        sampler->census_is_stale = false;
        sampler->next_census = now + (processor_time() - before) * REST_FACTOR / 4;
    }
    if (names_are_due(sampler, now)) {
        uint64_t before = processor_time();
        sample_names(sampler, drain);
        sampler->last_names = now;
        sampler->next_names = now + (processor_time() - before) * REST_FACTOR;
    }
}
