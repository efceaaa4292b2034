// Notes a process's resident size, and how much of its allocator's mappings is resident.
#include <string.h>
#include <unistd.h>

#include "tools/collect/sources/source.h"
#include "tools/model/memory/mappings.h"

#define PAGE_IS_PRESENT (UINT64_C(1) << 63)

enum { SAMPLES_PER_AGE = 25, CENSUS_REST_FACTOR = 50, PAGEMAP_BATCH = 2048 };

struct resident_watch {
    uint64_t next_census;
    bool census_is_stale;
    struct procfs_region region;
    uint64_t last[3], region_bytes;
};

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
static uint64_t resident_region_bytes(struct procfs_region *region, const struct watched *watched,
                                      uint64_t shared)
{
    const struct session *session = watched->setting->session;
    if (!region->start &&
        procfs_find_region(watched->entry, session->name, region) != REGION_MAPPED)
        region->start = 0;
    int pagemap = region->start ? procfs_open(watched->entry, "pagemap") : -1;
    if (pagemap < 0)
        return LESSER(shared, session->region_size);
    uint64_t page = (uint64_t)getpagesize();
    uint64_t present =
        count_present(pagemap, region->start / page, (region->end - region->start) / page);
    close(pagemap);
    return LESSER(shared, present * page);
}

static void sample_resident(struct resident_watch *watch, const struct watched *watched)
{
    struct procfs_status status;
    if (!procfs_status(watched->entry, &status) || !status.anonymous)
        return;
    uint64_t resident[] = {status.anonymous, status.file, status.shared};
    if (memcmp(resident, watch->last, sizeof resident) == 0)
        return;
    if (status.shared != watch->last[2])
        watch->region_bytes = resident_region_bytes(&watch->region, watched, status.shared);
    memcpy(watch->last, resident, sizeof resident);
    watch->census_is_stale = true;
    drain_note(watched->setting->drain,
               &(struct event){.type = EVENT_RESIDENT,
                               .process = watched->model->id,
                               .resident = {.anonymous = status.anonymous,
                                            .file = status.file,
                                            .shared = status.shared,
                                            .recorder = watch->region_bytes}});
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

static void take_census(const struct watched *watched)
{
    struct census census = {.pagemap = procfs_open(watched->entry, "pagemap")};
    if (census.pagemap < 0)
        return;
    mappings_visit(watched->model, count_heap_pages, &census);
    close(census.pagemap);
    if (census.resident)
        drain_note(watched->setting->drain,
                   &(struct event){.type = EVENT_HEAP_RESIDENT,
                                   .process = watched->model->id,
                                   .heap_resident = {census.mapped, census.resident}});
}

// Samples are frequent in a young process, and rare in an old one.
static uint64_t sample(void *state, const struct watched *watched, uint64_t now)
{
    struct resident_watch *watch = state;
    sample_resident(watch, watched);
    // Only a process that is seen from its start has all of its allocator's mappings.
    if (watch->census_is_stale && now >= watch->next_census &&
        watched->model->allocator == ALLOCATOR_JEMALLOC && watched->model->origin != ORIGIN_LATE) {
        uint64_t before = processor_time();
        take_census(watched);
        watch->census_is_stale = false;
        watch->next_census = now + (processor_time() - before) * CENSUS_REST_FACTOR;
    }
    return LESSER((now - watched->start) / SAMPLES_PER_AGE, SECOND);
}

const struct source resident_source = {.state_size = sizeof(struct resident_watch), .poll = sample};
