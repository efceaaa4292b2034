#include "tools/collect/memory/scan.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "runtime/shared/base/memory.h"
#include "tools/collect/attach/signal_frame.h"

enum { WORD = sizeof(uint64_t), MOST_READ_BYTES = 256 << 10, DESCRIPTOR_BYTES = 4096 };

struct scan {
    const struct scan_order *order;
    struct graph *graph;
    int pagemap, error;
    uint64_t *words;
    size_t next_block; // The first that does not end below the place of reading.
    // Of the area that is being read:
    struct root root;
    uint64_t roots_from;
};

static bool read_memory(struct scan *scan, uint64_t address, size_t size)
{
    ssize_t got = process_vm_readv(scan->order->pause->pid, &(struct iovec){scan->words, size}, 1,
                                   &(struct iovec){(void *)address, size}, 1, 0);
    // A device's memory cannot be read, and holds no pointers.
    if (got < 0 && errno != EFAULT)
        scan->error = errno;
    return got == (ssize_t)size;
}

// glibc's own lists point at the header of a free chunk, which overlaps the end of the block
// before.
static bool is_allocators_pointer(const struct scan *scan, struct root root,
                                  const struct heap_extent *block, uint64_t pointer)
{
    const char *path = catalog_module(scan->order->catalog, root.module).path;
    return pointer > block->address && pointer % 16 == 0 &&
           pointer + WORD >= block->address + block->size && path &&
           !strncmp(basename(path), "libc.so", strlen("libc.so"));
}

static void take_roots(struct scan *scan, uint64_t address, const uint64_t *words, size_t count)
{
    size_t first = scan->roots_from > address ? (scan->roots_from - address) / WORD : 0;
    for (size_t i = first; i < count; i++) {
        uint32_t block = graph_find(scan->graph, words[i]);
        struct root root = scan->root;
        if (block == GRAPH_NO_BLOCK)
            continue;
        if (root.kind == ROOT_GLOBAL &&
            !model_locate(scan->order->watched->model, address + i * WORD, &root.module,
                          &root.place))
            root.kind = ROOT_OTHER;
        if (root.kind != ROOT_GLOBAL ||
            !is_allocators_pointer(scan, root, &scan->graph->blocks.items[block], words[i]))
            graph_add_root(scan->graph, root, block);
    }
}

static void take_words(struct scan *scan, uint64_t start, uint64_t end)
{
    const heap_extents *blocks = &scan->graph->blocks;
    for (uint64_t at = start, stop; at < end; at = stop) {
        const struct heap_extent *block = NULL;
        for (; scan->next_block < blocks->count && !block; scan->next_block += !block)
            if (blocks->items[scan->next_block].address + blocks->items[scan->next_block].size >=
                at + WORD)
                block = &blocks->items[scan->next_block];
        const uint64_t *words = scan->words + (at - start) / WORD;
        if (block && block->address <= at) {
            stop = LESSER((block->address + block->size) / WORD * WORD, end);
            graph_add_words(scan->graph, scan->next_block, words, (stop - at) / WORD);
        } else {
            stop = block ? LESSER((block->address + WORD - 1) / WORD * WORD, end) : end;
            take_roots(scan, at, words, (stop - at) / WORD);
        }
    }
}

static bool may_hold_pointers(const struct area *area, uint64_t entry)
{
    return entry & (PAGE_IS_PRESENT | PAGE_IS_SWAPPED) &&
           (area->is_shared || !(entry & PAGE_IS_OF_FILE));
}

static void read_area(struct scan *scan, const struct area *area, uint64_t start)
{
    uint64_t entries[PAGEMAP_BATCH], page = (uint64_t)getpagesize();
    for (size_t count; start < area->end && !scan->error; start += count * page) {
        if (!(count = areas_read_pagemap(scan->pagemap, start, area->end, entries)))
            scan->error = ESRCH;
        for (size_t first = 0, last; first < count; first = GREATER(last, first + 1)) {
            for (last = first; last < count && (last - first) * page < MOST_READ_BYTES &&
                               may_hold_pointers(area, entries[last]);)
                last++;
            if (last > first && read_memory(scan, start + first * page, (last - first) * page))
                take_words(scan, start + first * page, start + last * page);
        }
    }
}

static bool holds(const struct area *area, uint64_t address)
{
    return address >= area->start && address < area->end;
}

// A thread's descriptor lies at the top of its stack, and begins with its own address. Once the
// thread has ended, only the descriptor is still in use. Returns the area's start without one.
static uint64_t find_descriptor(struct scan *scan, const struct area *area)
{
    uint64_t top = area->end - DESCRIPTOR_BYTES;
    if (read_memory(scan, top, DESCRIPTOR_BYTES))
        for (size_t i = 0; i + 2 < DESCRIPTOR_BYTES / WORD; i++)
            if (scan->words[i] == top + i * WORD && scan->words[i + 2] == scan->words[i])
                return top + i * WORD;
    return area->start;
}

// What lies below the stack pointer is dead. A thread that is on another stack just now may come
// back to any part of its own.
static uint64_t live_part_of_stack(struct scan *scan, const struct area *area)
{
    uint64_t lowest = UINT64_MAX;
    bool is_owned = false;
    ARRAY_FOR_EACH (thread, &scan->order->pause->threads) {
        uint64_t red_zone = thread->tid == scan->order->exiting ? 0 : RED_ZONE_BYTES;
        if (holds(area, thread->stack_pointer))
            lowest = LESSER(lowest, thread->stack_pointer - red_zone);
        if (holds(area, thread->stack_pointer) || holds(area, thread->thread_pointer)) {
            is_owned = true;
            scan->root = (struct root){ROOT_STACK, .place = (uint64_t)thread->tid};
        }
    }
    if (is_owned)
        return lowest == UINT64_MAX ? area->start : GREATER(lowest, area->start);
    scan->root.kind = ROOT_STACK;
    return find_descriptor(scan, area);
}

static void scan_area(struct scan *scan, const struct area *area)
{
    static const enum root_kind kinds[AREA_KINDS] = {[AREA_HEAP] = ROOT_OTHER,
                                                     [AREA_MAPPING] = ROOT_MAPPING,
                                                     [AREA_FILE] = ROOT_GLOBAL,
                                                     [AREA_UNCLAIMED] = ROOT_OTHER};
    if (area->kind == AREA_RECORDER ||
        (area->is_shared && !area->is_writable && area->kind == AREA_FILE))
        return;
    scan->root = (struct root){kinds[area->kind], .origin = area->stack};
    scan->roots_from =
        area->kind == AREA_HEAP && !scan->order->heap_is_root ? area->end : area->start;
    if (area->kind == AREA_STACK)
        scan->roots_from = live_part_of_stack(scan, area);
    read_area(scan, area, area->start);
}

static void take_registers(const struct scan_order *order, struct graph *graph)
{
    ARRAY_FOR_EACH (thread, &order->pause->threads) {
        size_t count = thread->tid == order->exiting ? PRESERVED_REGISTERS : PAUSED_REGISTERS;
        for (size_t i = 0; i < count; i++) {
            uint32_t block = graph_find(graph, thread->registers[i]);
            if (block != GRAPH_NO_BLOCK)
                graph_add_root(graph, (struct root){ROOT_REGISTER, .place = (uint64_t)thread->tid},
                               block);
        }
    }
}

int scan_process(const struct scan_order *order, struct graph *graph)
{
    struct scan scan = {order, graph, .pagemap = procfs_open(order->watched->entry, "pagemap")};
    if (scan.pagemap < 0)
        return errno;
    struct areas areas = areas_list(order->watched);
    scan.error = areas.list.count ? 0 : ESRCH;
    scan.words = memory_zeroed(MOST_READ_BYTES, 1);
    ARRAY_FOR_EACH (area, &areas.list)
        scan_area(&scan, area);
    graph_add_words(graph, graph->blocks.count, NULL, 0);
    take_registers(order, graph);
    free(scan.words);
    ARRAY_FREE(&areas.list);
    close(scan.pagemap);
    return scan.error;
}
