#include <stdio.h>
#include <string.h>
#include <zstd.h>

#include "tests/unit/memory_trace.h"
#include "tests/unit/unit.h"
#include "tools/trace/catalog.h"
#include "tools/trace/reader.h"

enum { BLOCKS = 4, UNKNOWN_KIND = 100, PAYLOAD = 300 };

static void put_block(struct buffer *out, unsigned kind, const void *bytes, size_t size,
                      bool packed)
{
    uint8_t stored[2 * PAYLOAD];
    size_t stored_size = packed ? ZSTD_compress(stored, sizeof stored, bytes, size, 1) : size;
    const void *source = packed ? stored : bytes;
    struct block_header header =
        format_block_header(kind, packed ? CODEC_ZSTD : CODEC_NONE, source, stored_size, size);
    buffer_append(out, &header, sizeof header);
    buffer_append(out, source, stored_size);
}

// `first` gets the offset of the first block after the settings.
static struct buffer make_trace(size_t *first)
{
    struct buffer out = {0}, info = {0};
    struct file_header header = format_file_header();
    buffer_append(&out, &header, sizeof header);
    format_put_info(&info, &(struct recording_info){.mode = MODE_LIGHT, .sample_bytes = 7});
    put_block(&out, BLOCK_INFO, info.bytes, info.size, false);
    buffer_free(&info);
    *first = out.size;
    for (int i = 0; i < BLOCKS; i++) {
        uint8_t payload[PAYLOAD];
        memset(payload, 'a' + i, sizeof payload);
        put_block(&out, UNKNOWN_KIND, payload, sizeof payload, i % 2);
    }
    put_block(&out, BLOCK_END, "", 0, false);
    return out;
}

struct outcome {
    int blocks; // -1 where it was refused.
    bool complete;
    char text[200];
};

static struct outcome read_all(const void *bytes, size_t size)
{
    struct outcome outcome = {0};
    struct reader_error error;
    struct reader *reader = reader_open_memory(bytes, size, &error);
    for (struct block block; reader && reader_next(reader, &block);)
        outcome.blocks += block.kind == (enum block_kind)UNKNOWN_KIND && block.size == PAYLOAD &&
                          memcmp(block.bytes, block.bytes + 1, PAYLOAD - 1) == 0;
    if (!reader)
        outcome.blocks = -1;
    outcome.complete = reader && reader_status(reader).complete;
    snprintf(outcome.text, sizeof outcome.text, "%s",
             reader ? reader_warning(reader, 0) ?: "" : error.text);
    reader_close(reader);
    return outcome;
}

START_TEST(a_trace_cut_anywhere_gives_its_whole_blocks_and_a_warning)
{
    size_t first;
    struct buffer trace = make_trace(&first);
    int blocks = 0;
    for (size_t size = first; size < trace.size; size++) {
        struct outcome outcome = read_all(trace.bytes, size);
        ck_assert(!outcome.complete && strstr(outcome.text, "cut off"));
        ck_assert_int_ge(outcome.blocks, blocks);
        blocks = outcome.blocks;
    }
    ck_assert_int_eq(blocks, BLOCKS);
    struct outcome whole = read_all(trace.bytes, trace.size);
    ck_assert(whole.complete && whole.blocks == BLOCKS && !whole.text[0]);
    buffer_free(&trace);
}

START_TEST(a_changed_or_missing_byte_costs_one_block_at_most)
{
    size_t first;
    struct buffer trace = make_trace(&first), copy = {0};
    for (size_t offset = offsetof(struct file_header, checksum); offset < trace.size; offset++) {
        copy.size = 0;
        buffer_append(&copy, trace.bytes, offset);
        buffer_append(&copy, &(uint8_t){trace.bytes[offset] ^ 0x10}, _i);
        buffer_append(&copy, trace.bytes + offset + 1, trace.size - offset - 1);
        struct outcome outcome = read_all(copy.bytes, copy.size);
        ck_assert(!outcome.complete && outcome.text[0]);
        ck_assert_int_ge(outcome.blocks, BLOCKS - 1);
    }
    buffer_free(&trace);
    buffer_free(&copy);
}

START_TEST(what_is_no_trace_is_refused_by_name)
{
    struct file_header header = format_file_header();
    struct reader_error error;
    ck_assert(strstr(read_all("", 0).text, "empty"));
    ck_assert(strstr(read_all("#!/bin/sh\n", 10).text, "not a holdup trace"));
    ck_assert(strstr(read_all(&header, 10).text, "cut off"));
    ck_assert(strstr(read_all("\x1f\x8b\x08", 3).text, "compressed with gzip"));
    ck_assert(strstr(read_all("\x28\xb5\x2f\xfd\x04", 5).text, "compressed with zstd"));
    header.version = FORMAT_VERSION + 1;
    ck_assert(strstr(read_all(&header, sizeof header).text, "version 3"));
    ck_assert(!reader_open("/", &error) && strstr(error.text, "directory"));
}

START_TEST(a_block_past_the_limit_is_damage)
{
    size_t first;
    struct buffer trace = make_trace(&first);
    struct block_header header = format_block_header(BLOCK_EVENTS, CODEC_ZSTD, "", 0, UINT32_MAX);
    memcpy(trace.bytes + first, &header, sizeof header);
    struct outcome outcome = read_all(trace.bytes, trace.size);
    ck_assert(outcome.blocks == BLOCKS - 1 && strstr(outcome.text, "damaged"));
    buffer_free(&trace);
}

static bool define(struct catalog *catalog, enum definition_tag tag, uint64_t id, uint64_t first,
                   uint64_t second)
{
    struct buffer body = {0}, out = {0};
    buffer_put_number(&body, id);
    buffer_put_number(&body, first);
    buffer_put_number(&body, second);
    buffer_put_record(&out, tag, &body);
    bool added = catalog_add(catalog, &(struct block){.bytes = out.bytes, .size = out.size});
    buffer_free(&body);
    buffer_free(&out);
    return added;
}

START_TEST(the_catalog_bears_holes_but_refuses_what_is_past_a_limit)
{
    struct catalog *catalog = catalog_create();
    ck_assert(define(catalog, DEFINE_FRAME, 1000, 0, 0x42));
    ck_assert(define(catalog, DEFINE_FRAME, 1000, 0, 0x43));
    ck_assert(catalog_frame(catalog, 1000).offset == 0x42 && !catalog_frame(catalog, 999).offset);
    ck_assert(!define(catalog, DEFINE_FRAME, UINT32_MAX - 1, 0, 1));
    ck_assert(!define(catalog, DEFINE_FRAME, 1001, UINT32_MAX - 1, 1));
    ck_assert(!define(catalog, DEFINE_STACK, 1, 0, 1) && !define(catalog, DEFINE_STACK, 1, 2, 1));
    uint64_t id = 1;
    while (define(catalog, DEFINE_STACK, id, 1, 1000))
        id++;
    ck_assert_uint_eq(catalog_stack(catalog, id - 1).depth, MAX_STACK_DEPTH + 1);
    ck_assert_uint_eq(catalog_counts(catalog).frames, 1000);
    ck_assert_str_eq(catalog_name(catalog, UINT64_MAX), "");
    catalog_destroy(catalog);
}

UNIT_SUITE(reader)
{
    tcase_add_test(tests, a_trace_cut_anywhere_gives_its_whole_blocks_and_a_warning);
    tcase_add_loop_test(tests, a_changed_or_missing_byte_costs_one_block_at_most, 0, 2);
    tcase_add_test(tests, what_is_no_trace_is_refused_by_name);
    tcase_add_test(tests, a_block_past_the_limit_is_damage);
    tcase_add_test(tests, the_catalog_bears_holes_but_refuses_what_is_past_a_limit);
}
