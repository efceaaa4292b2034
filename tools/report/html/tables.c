#include "tools/report/html/tables.h"

#include <string.h>

#include "runtime/shared/base/map.h"
#include "runtime/shared/base/memory.h"
#include "tools/report/stack.h"

enum { MAX_STRING_BYTES = 600, MAX_FRAMES = 200, MAX_ANALYSES = 2 };

// Stacks share their outer frames: a node is a frame, and the node that calls it.
struct node {
    uint32_t outer, frame;
};

struct stack {
    uint32_t innermost, caller, marker;
};

struct numbering {
    struct page *page;
    struct analysis *analysis;
};

// Each map gives a number. Item 0 of each array stands for none.
struct page_tables {
    ARRAY(const char *) strings;
    ARRAY(const struct symbol_frame *) frames;
    ARRAY(struct node) nodes;
    ARRAY(struct stack) stacks;
    struct map string_numbers, frame_numbers, node_numbers, stack_numbers;
    struct numbering numberings[MAX_ANALYSES];
    size_t numbering_count;
};

struct page_tables *page_tables_create(void)
{
    struct page_tables *tables = memory_zeroed(1, sizeof *tables);
    *ARRAY_ADD(&tables->strings) = "";
    ARRAY_EXTEND(&tables->nodes, 1);
    ARRAY_EXTEND(&tables->stacks, 1);
    return tables;
}

void page_tables_destroy(struct page_tables *tables)
{
    for (size_t index = 0; index < tables->numbering_count; index++)
        tables->numberings[index].analysis->stack_writer = NULL;
    ARRAY_FREE(&tables->strings);
    ARRAY_FREE(&tables->frames);
    ARRAY_FREE(&tables->nodes);
    ARRAY_FREE(&tables->stacks);
    map_free(&tables->string_numbers);
    map_free(&tables->frame_numbers);
    map_free(&tables->node_numbers);
    map_free(&tables->stack_numbers);
    free(tables);
}

uint64_t page_string(struct page *page, const char *string)
{
    struct page_tables *tables = page->tables;
    if (!string)
        return 0;
    uint64_t key = hash_bytes(0, string, strnlen(string, MAX_STRING_BYTES + 1)), number;
    for (; (number = map_get(&tables->string_numbers, key)); key++)
        if (strncmp(tables->strings.items[number], string, MAX_STRING_BYTES + 1) == 0)
            return number;
    *ARRAY_ADD(&tables->strings) = string;
    map_put(&tables->string_numbers, key, tables->strings.count - 1);
    return tables->strings.count - 1;
}

static uint32_t node_number(struct page_tables *tables, uint32_t outer,
                            const struct symbol_frame *frame)
{
    if (!map_get(&tables->frame_numbers, (uintptr_t)frame)) {
        *ARRAY_ADD(&tables->frames) = frame;
        map_put(&tables->frame_numbers, (uintptr_t)frame, tables->frames.count);
    }
    struct node node = {outer, (uint32_t)map_get(&tables->frame_numbers, (uintptr_t)frame) - 1};
    uint64_t key = map_pair_key(node.outer, node.frame);
    if (!map_get(&tables->node_numbers, key)) {
        *ARRAY_ADD(&tables->nodes) = node;
        map_put(&tables->node_numbers, key, tables->nodes.count - 1);
    }
    return (uint32_t)map_get(&tables->node_numbers, key);
}

uint64_t page_stack(struct page *page, struct analysis *analysis, uint32_t id)
{
    struct page_tables *tables = page->tables;
    if (!id)
        return 0;
    const struct symbol_stack *frames = stack_resolve_folded(analysis, id);
    size_t count = LESSER(frames->frames.count, frames->caller + page_limit(page, MAX_FRAMES));
    const char *marker = count < frames->frames.count ? "[outer frames left out of this page]"
                                                      : stack_marker(frames);
    struct stack stack = {.caller = (uint32_t)frames->caller,
                          .marker = (uint32_t)page_string(page, marker)};
    while (count-- > 0)
        stack.innermost = node_number(tables, stack.innermost, frames->frames.items[count]);
    uint64_t key = map_pair_key(stack.innermost, stack.marker);
    if (!map_get(&tables->stack_numbers, key)) {
        *ARRAY_ADD(&tables->stacks) = stack;
        map_put(&tables->stack_numbers, key, tables->stacks.count - 1);
    }
    return map_get(&tables->stack_numbers, key);
}

static void write_stack_number(void *context, struct json *json, const char *key, uint32_t stack)
{
    const struct numbering *numbering = context;
    json_number(json, key, page_stack(numbering->page, numbering->analysis, stack));
}

void page_number_stacks(struct page *page, struct analysis *analysis)
{
    struct page_tables *tables = page->tables;
    if (analysis->stack_writer || tables->numbering_count == MAX_ANALYSES)
        return;
    struct numbering *numbering = &tables->numberings[tables->numbering_count++];
    *numbering = (struct numbering){page, analysis};
    analysis->stack_writer = write_stack_number;
    analysis->stack_writer_context = numbering;
}

void page_numbers(struct page *page, const char *key, const uint64_t *numbers, size_t count)
{
    json_begin_array(&page->json, key);
    for (size_t index = 0; index < count; index++)
        json_number(&page->json, NULL, numbers[index]);
    json_end_array(&page->json);
}

static void write_frame(struct page *page, const struct symbol_frame *frame)
{
    uint64_t label = page_string(page, frame->label);
    uint64_t function = page_string(page, frame->function);
    uint64_t file = page_string(page, frame->file);
    uint64_t module = page_string(page, frame->module);
    PAGE_NUMBERS(page, NULL, label, function, file, frame->line, module, frame->inlined,
                 frame->offset);
}

static void write_stacks(struct page *page)
{
    struct json *json = &page->json;
    json_begin_object(json, "stacks");
    json_begin_array(json, "frames");
    ARRAY_FOR_EACH (frame, &page->tables->frames)
        write_frame(page, *frame);
    json_end_array(json);
    json_begin_array(json, "nodes");
    ARRAY_FOR_EACH (node, &page->tables->nodes) {
        json_number(json, NULL, node->outer);
        json_number(json, NULL, node->frame);
    }
    json_end_array(json);
    json_begin_array(json, "stacks");
    ARRAY_FOR_EACH (stack, &page->tables->stacks)
        PAGE_NUMBERS(page, NULL, stack->innermost, stack->caller, stack->marker);
    json_end_array(json);
    json_end_object(json);
}

static void write_string(struct json *json, const char *string)
{
    char shortened[MAX_STRING_BYTES + sizeof "..."];
    int length = (int)strnlen(string, MAX_STRING_BYTES);
    // Do not cut a character in two.
    while (length > MAX_STRING_BYTES - 4 && (string[length] & 0xc0) == 0x80)
        length--;
    snprintf(shortened, sizeof shortened, "%.*s%s", length, string, string[length] ? "..." : "");
    json_string(json, NULL, shortened);
}

void page_tables_write(struct page *page)
{
    write_stacks(page);
    json_begin_array(&page->json, "strings");
    ARRAY_FOR_EACH (string, &page->tables->strings)
        write_string(&page->json, *string);
    json_end_array(&page->json);
}
