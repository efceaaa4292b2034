#include "tools/collect/memory/census.h"

#include <stdlib.h>
#include <unistd.h>

#include "tools/model/memory/mappings.h"

#define STEP_NS (4 * MILLISECOND)
#define LARGEST_AREA \
    (UINT64_C(1) << 40) // Above this it is a sanitizer's shadow, and takes minutes.

enum {
    RUN_PAGES = 64,
    MANY_STACKS = 64,
    STACK_STRETCH_BYTES = 256 << 10,
    // Each of a database's workers maps its whole cache, so one run of a large area stands for
    // many.
    LEAST_SAMPLED_BYTES = 1 << 30,
    RUNS_PER_SAMPLE = 16,
};

enum { RUN_IS_SAMPLE = 1, RUN_IS_ANONYMOUS = 2 }; // In the key of a run.

uint64_t census_count_present(int pagemap, uint64_t start, uint64_t end)
{
    uint64_t entries[PAGEMAP_BATCH], bytes = 0, page = (uint64_t)getpagesize();
    for (size_t count; (count = areas_read_pagemap(pagemap, start, end, entries));
         start += count * page)
        for (size_t i = 0; i < count; i++)
            bytes += entries[i] & PAGE_IS_PRESENT ? page : 0;
    return bytes;
}

// Processes share anonymous pages only by fork, and then at the same addresses.
static uint32_t family_of(const struct model_process *process)
{
    while (process->origin == ORIGIN_FORK && process->parent)
        process = process->parent;
    return process->id;
}

static void add_common_run(struct census *census, const struct area *area, uint64_t owner,
                           uint64_t flags, uint64_t run, uint64_t pages)
{
    bool is_sampled = area->end - area->start >= LEAST_SAMPLED_BYTES;
    uint64_t key =
        hash_combine(hash_word(owner), run) << 2 | flags | (is_sampled ? RUN_IS_SAMPLE : 0);
    if (!is_sampled || run % RUNS_PER_SAMPLE == 0)
        map_put(&census->common_pages, key, map_get(&census->common_pages, key) | pages);
}

static struct census_site *site_of(struct census *census, const struct area *area)
{
    uint64_t key = map_pair_key(area->flags, area->stack);
    if (!map_get(&census->site_numbers, key)) {
        ARRAY_ADD(&census->sites)->key = key;
        map_put(&census->site_numbers, key, census->sites.count);
    }
    return &census->sites.items[map_get(&census->site_numbers, key) - 1];
}

// A bit for each page of a run, which starts at bit `first`.
struct run_pages {
    uint64_t of_file, common, exclusive;
};

static struct run_pages classify(const uint64_t *entries, size_t count, unsigned first)
{
    struct run_pages pages = {0};
    for (size_t i = 0; i < count; i++) {
        if (!(entries[i] & PAGE_IS_PRESENT))
            continue;
        uint64_t bit = UINT64_C(1) << (first + i);
        if (entries[i] & PAGE_IS_OF_FILE)
            pages.of_file |= bit;
        else if (entries[i] & PAGE_IS_EXCLUSIVE)
            pages.exclusive |= bit;
        else
            pages.common |= bit;
    }
    return pages;
}

static void count_pages(struct census *census, const struct area *area, uint32_t family,
                        const uint64_t *entries, size_t count)
{
    uint64_t page = (uint64_t)getpagesize(), file_bytes = 0;
    // A file's pages go by their offset, and the others by their address.
    uint64_t first = (census->next_address - (area->file ? area->start - area->offset : 0)) / page;
    struct page_tally tally = {0};
    for (size_t done = 0, length; done < count; done += length) {
        uint64_t run = (first + done) / RUN_PAGES;
        unsigned bit = (first + done) % RUN_PAGES;
        length = LESSER(count - done, RUN_PAGES - bit);
        struct run_pages pages = classify(entries + done, length, bit);
        file_bytes += (uint64_t)__builtin_popcountll(pages.of_file) * page;
        tally.common += (uint64_t)__builtin_popcountll(pages.common) * page;
        tally.exclusive += (uint64_t)__builtin_popcountll(pages.exclusive) * page;
        if (pages.of_file && area->file)
            add_common_run(census, area, area->file, 0, run, pages.of_file);
        if (pages.common && area->kind != AREA_RECORDER)
            add_common_run(census, area, area->file + family, RUN_IS_ANONYMOUS, run, pages.common);
    }
    census->kinds[area->kind].exclusive += tally.exclusive;
    census->kinds[area->kind].common += tally.common;
    if (area->kind == AREA_MAPPING) {
        struct census_site *site = site_of(census, area);
        site->anonymous.exclusive += tally.exclusive;
        site->anonymous.common += tally.common;
        site->file_bytes += area->file ? file_bytes : 0;
    }
}

// A page that has only been read is the kernel's page of zeros. It looks like one that a fork has
// left in common, but is not in the kernel's total, which so gives the share of the true ones.
static double true_share_of_common(const struct census *census, uint64_t anonymous)
{
    uint64_t common = 0;
    for (unsigned kind = 0; kind < AREA_KINDS; kind++) {
        anonymous -= LESSER(anonymous, census->kinds[kind].exclusive);
        common += census->kinds[kind].common;
    }
    return anonymous < common ? (double)anonymous / (double)common : 1;
}

static uint64_t bytes_of(struct page_tally tally, double true_share)
{
    return tally.exclusive + (uint64_t)((double)tally.common * true_share);
}

static void note_site(const struct watched *watched, uint64_t key, uint64_t bytes)
{
    drain_note(watched->setting->drain,
               &(struct event){.type = EVENT_MAPPING_RESIDENT,
                               .detail = (uint8_t)(key >> 32),
                               .process = watched->model->id,
                               .mapping_resident = {(uint32_t)key, bytes}});
}

static struct map note_sites(struct census *census, const struct watched *watched,
                             double true_share)
{
    struct map site_bytes = {0};
    ARRAY_FOR_EACH (site, &census->sites) {
        uint64_t bytes = bytes_of(site->anonymous, true_share) + site->file_bytes;
        if (bytes != map_remove(&census->found.site_bytes, site->key))
            note_site(watched, site->key, bytes);
        if (bytes)
            map_put(&site_bytes, site->key, bytes);
    }
    MAP_FOR_EACH (gone, &census->found.site_bytes)
        note_site(watched, gone->key, 0);
    return site_bytes;
}

// Only a process that is seen from its start has all of its allocator's mappings.
static void note_jemalloc(const struct watched *watched, uint64_t resident)
{
    uint64_t mapped = 0;
    if (watched->model->allocator != ALLOCATOR_JEMALLOC || watched->model->origin == ORIGIN_LATE)
        return;
    for (struct mapping each = {0}; mappings_next(watched->model, each.end, &each);)
        mapped += each.flags & MAPPING_HEAP ? each.end - each.start : 0;
    if (mapped && resident)
        drain_note(watched->setting->drain, &(struct event){.type = EVENT_HEAP_RESIDENT,
                                                            .process = watched->model->id,
                                                            .heap_resident = {mapped, resident}});
}

void census_free(struct census *census)
{
    map_free(&census->found.site_bytes);
    map_free(&census->found.common_pages);
    ARRAY_FREE(&census->areas.list);
    ARRAY_FREE(&census->sites);
    map_free(&census->site_numbers);
    map_free(&census->common_pages);
}

static void start_over(struct census *census, struct census_findings found)
{
    census_free(census);
    *census = (struct census){.found = found};
}

static void finish(struct census *census, const struct watched *watched, uint64_t anonymous)
{
    double true_share = true_share_of_common(census, anonymous);
    uint64_t bytes[AREA_KINDS];
    for (unsigned kind = 0; kind < AREA_KINDS; kind++)
        bytes[kind] = bytes_of(census->kinds[kind], true_share);
    drain_note(watched->setting->drain,
               &(struct event){.type = EVENT_CENSUS,
                               .process = watched->model->id,
                               .census = {bytes[AREA_HEAP], bytes[AREA_MAPPING], bytes[AREA_STACK],
                                          bytes[AREA_FILE], bytes[AREA_UNCLAIMED]}});
    note_jemalloc(watched, bytes[AREA_HEAP]);
    struct census_findings found = {bytes[AREA_RECORDER], census->areas.arenas, true_share,
                                    note_sites(census, watched, true_share), census->common_pages};
    census->common_pages = (struct map){0};
    start_over(census, found);
}

// A crowd of threads has gigabytes of stack, nearly all untouched. Each is taken to end where a
// stretch is not resident; what lies beyond that stays unexplained.
static uint64_t start_of_use(const struct census *census, int pagemap, const struct area *area)
{
    if (area->kind != AREA_STACK || census->areas.stacks < MANY_STACKS)
        return area->start;
    for (uint64_t depth = STACK_STRETCH_BYTES; 2 * depth < area->end - area->start; depth *= 2)
        if (!census_count_present(pagemap, area->end - 2 * depth, area->end - depth))
            return area->end - depth;
    return area->start;
}

// False where the process is gone.
static bool count_for_a_while(struct census *census, int pagemap, uint32_t family)
{
    uint64_t entries[PAGEMAP_BATCH], deadline = processor_time() + STEP_NS, unclocked = 0;
    while (census->next_area < census->areas.list.count) {
        const struct area *area = &census->areas.list.items[census->next_area];
        if (census->next_address <= area->start)
            census->next_address = start_of_use(census, pagemap, area);
        if (census->next_address >= area->end || area->end - area->start > LARGEST_AREA ||
            (area->kind == AREA_RECORDER && area->file)) {
            census->next_area++;
            continue;
        }
        size_t count = areas_read_pagemap(pagemap, census->next_address, area->end, entries);
        if (!count)
            return false;
        count_pages(census, area, family, entries, count);
        census->next_address += count * (uint64_t)getpagesize();
        // The clock costs as much as a short read.
        if (++unclocked % 16 == 0 && processor_time() >= deadline)
            break;
    }
    return true;
}

bool census_advance(struct census *census, const struct watched *watched, uint64_t anonymous)
{
    int pagemap = procfs_open(watched->entry, "pagemap");
    if (pagemap >= 0 && !census_has_begun(census))
        census->areas = areas_list(watched);
    bool is_readable = census_has_begun(census) && pagemap >= 0 &&
                       count_for_a_while(census, pagemap, family_of(watched->model));
    bool is_finished = is_readable && census->next_area == census->areas.list.count;
    if (pagemap >= 0)
        close(pagemap);
    if (is_finished) {
        finish(census, watched, anonymous);
    } else if (!is_readable) {
        struct census_findings found = census->found;
        census->found = (struct census_findings){0};
        start_over(census, found);
    }
    return is_finished;
}

uint64_t census_bytes_seen_before(const struct census *census, struct map *seen)
{
    double pages = 0;
    MAP_FOR_EACH (run, &census->found.common_pages) {
        uint64_t before = map_get(seen, run->key);
        pages += __builtin_popcountll(before & run->value) *
                 (run->key & RUN_IS_SAMPLE ? RUNS_PER_SAMPLE : 1) *
                 (run->key & RUN_IS_ANONYMOUS ? census->found.true_share : 1);
        map_put(seen, run->key, before | run->value);
    }
    return (uint64_t)pages * (uint64_t)getpagesize();
}
