// Any contents of the shared region, through the drain. Whatever it emits must be a valid trace.
//
// The input is a list of steps, each a kind and its numbers, which act as a watched process might.
#include <string.h>

#include "runtime/shared/drain/drain.h"
#include "runtime/shared/wire/clock.h"
#include "runtime/shared/wire/region.h"
#include "tests/fuzz/fuzz.h"
#include "tools/model/replay.h"

enum step { APPEND, APPEND_BYTES, ANNOUNCE, LINK, SCRIBBLE, SWEEP, END_PROCESS, STEP_COUNT };
enum { CHUNKS_USED = 4, HEADER_BYTES_USED = offsetof(struct region_header, vacant) + 16 };

static _Alignas(4096) uint8_t memory[DRAIN_MIN_REGION_BYTES];

static void check_block(void *replay, const struct block *block)
{
    REQUIRE(replay_block(*(struct replay **)replay, block));
}

static void put_word(struct chunk *chunk, uint64_t word)
{
    if (chunk->committed < CHUNK_WORDS)
        chunk->words[chunk->committed++] = word;
}

// A record that has a time gets the present one, unless its number is odd.
static void append(struct chunk *chunk, struct cursor *input)
{
    uint8_t type = (uint8_t)cursor_number(input), detail = (uint8_t)cursor_number(input);
    uint64_t argument = cursor_number(input);
    if ((type < EVENT_TYPE_LIMIT || type == RECORD_FORK) && argument % 2 == 0)
        argument = clock_ns(CLOCK_MONOTONIC) - argument;
    put_word(chunk, record_head(type, detail, argument));
    for (uint64_t words = cursor_number(input) % 8; words > 0; words--)
        put_word(chunk, cursor_number(input));
}

static void append_bytes(struct chunk *chunk, struct text text)
{
    put_word(chunk, record_head(RECORD_BYTES, 1, text.length));
    for (size_t at = 0; at < text.length; at += 8) {
        uint64_t word = 0;
        memcpy(&word, text.bytes + at, LESSER(8, text.length - at));
        put_word(chunk, word);
    }
}

static void scribble(struct chunk *chunk, uint64_t place, uint8_t value)
{
    if (place % 2)
        memory[place / 2 % HEADER_BYTES_USED] = value;
    else
        ((uint8_t *)chunk)[place / 2 % sizeof *chunk] = value;
}

static void take_step(struct drain *drain, const struct region *region, struct cursor *input)
{
    uint64_t code = cursor_number(input), index = code / STEP_COUNT % CHUNKS_USED;
    struct chunk *chunk = &region->chunks[index];
    uint64_t number = code % STEP_COUNT > APPEND_BYTES ? cursor_number(input) : 0;
    switch (code % STEP_COUNT) {
    case APPEND:
        return append(chunk, input);
    case APPEND_BYTES:
        return append_bytes(chunk, cursor_text(input));
    case ANNOUNCE:
        chunk->process = (uint32_t)number;
        chunk->claimed_at = clock_ns(CLOCK_MONOTONIC);
        region->header->vacant[0] &= ~(1ULL << index);
        region->header->announced[0] |= 1ULL << index;
        return;
    case LINK:
        chunk->next = (uint32_t)number;
        region->header->vacant[0] &= ~(1ULL << (number - 1) % 64);
        return;
    case SCRIBBLE:
        return scribble(chunk, number, (uint8_t)cursor_number(input));
    case SWEEP:
        return number % 2 ? drain_flush(drain) : (void)drain_sweep(drain);
    default:
        return drain_end_process(drain, (uint32_t)number, ENDING_EXITED, 0);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct drain_settings settings = {
        .recorded = RECORD_ALL, .max_depth = 64, .follow_forks = true, .monotonic_clock = true};
    struct replay *replay;
    struct drain_sink sink = {.context = &replay, .block = check_block};
    memset(memory, 0, sizeof memory);
    struct drain *drain = drain_create(memory, sizeof memory, &settings, &sink);
    struct region region = region_at(memory, sizeof memory);
    struct catalog *catalog = catalog_create();
    replay = replay_create(catalog, drain_info(drain), NULL);
    drain_reserve_process(drain);
    for (struct cursor input = cursor_over(bytes, size); !input.failed;)
        take_step(drain, &region, &input);
    drain_flush(drain);
    drain_destroy(drain);
    replay_destroy(replay);
    catalog_destroy(catalog);
    return 0;
}
