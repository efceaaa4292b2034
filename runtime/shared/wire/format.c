#include "runtime/shared/wire/format.h"

#include <string.h>

static uint32_t checksum_portably(uint32_t crc, const uint8_t *bytes, size_t size)
{
    static const uint32_t nibbles[16] = {
        0x00000000, 0x105ec76f, 0x20bd8ede, 0x30e349b1, 0x417b1dbc, 0x5125dad3,
        0x61c69362, 0x7198540d, 0x82f63b78, 0x92a8fc17, 0xa24bb5a6, 0xb21572c9,
        0xc38d26c4, 0xd3d3e1ab, 0xe330a81a, 0xf36e6f75,
    };
    for (size_t i = 0; i < size; i++) {
        crc ^= bytes[i];
        crc = crc >> 4 ^ nibbles[crc & 15];
        crc = crc >> 4 ^ nibbles[crc & 15];
    }
    return crc;
}

#if defined(__x86_64__)
__attribute__((target("sse4.2"))) static uint32_t checksum_by_words(const uint8_t *bytes,
                                                                    size_t size)
{
    uint64_t crc = UINT32_MAX, word;
    for (; size >= sizeof word; size -= sizeof word, bytes += sizeof word) {
        memcpy(&word, bytes, sizeof word);
        crc = __builtin_ia32_crc32di(crc, word);
    }
    return checksum_portably((uint32_t)crc, bytes, size);
}
#endif

uint32_t format_checksum(const void *bytes, size_t size)
{
#if defined(__x86_64__)
    if (__builtin_cpu_supports("sse4.2"))
        return ~checksum_by_words(bytes, size);
#endif
    return ~checksum_portably(UINT32_MAX, bytes, size);
}

struct file_header format_file_header(void)
{
    struct file_header header = {.version = FORMAT_VERSION};
    memcpy(header.magic, FILE_MAGIC, sizeof header.magic);
    header.checksum = format_checksum(&header, offsetof(struct file_header, checksum));
    return header;
}

struct block_header format_block_header(enum block_kind kind, enum block_codec codec,
                                        const void *stored, size_t stored_size, size_t size)
{
    struct block_header header = {
        .magic = BLOCK_MAGIC,
        .kind = kind,
        .codec = codec,
        .stored_size = (uint32_t)stored_size,
        .size = (uint32_t)size,
        .stored_checksum = format_checksum(stored, stored_size),
    };
    header.checksum = format_checksum(&header, offsetof(struct block_header, checksum));
    return header;
}

bool format_block_header_is_valid(const struct block_header *header)
{
    return header->magic == BLOCK_MAGIC &&
           header->checksum == format_checksum(header, offsetof(struct block_header, checksum)) &&
           header->size <= MAX_BLOCK_BYTES && header->stored_size <= MAX_BLOCK_BYTES;
}

static void put_numbers(struct buffer *out, const void *members, size_t size)
{
    for (size_t offset = 0; offset < size; offset += sizeof(uint64_t)) {
        uint64_t number;
        memcpy(&number, (const char *)members + offset, sizeof number);
        buffer_put_number(out, number);
    }
}

// Returns the rest of the block.
static struct cursor get_numbers(const struct block *block, void *members, size_t size)
{
    struct cursor cursor = cursor_over(block->bytes, block->size);
    for (size_t offset = 0; offset < size; offset += sizeof(uint64_t)) {
        uint64_t number = cursor_number(&cursor);
        memcpy((char *)members + offset, &number, sizeof number);
    }
    return cursor;
}

void format_put_info(struct buffer *out, const struct recording_info *info)
{
    put_numbers(out, info, sizeof *info);
    buffer_put_text(out, text_of(schema_of_event_table));
}

bool format_get_info(const struct block *block, struct recording_info *info, struct schema *schema)
{
    struct cursor rest = get_numbers(block, info, sizeof *info);
    struct text text = rest.next == rest.end ? text_of(schema_of_format_1) : cursor_text(&rest);
    return !rest.failed && schema_parse(schema, text);
}

void format_put_flight(struct buffer *out, const struct flight_counts *counts)
{
    put_numbers(out, counts, sizeof *counts);
}

bool format_get_flight(const struct block *block, struct flight_counts *counts)
{
    return !get_numbers(block, counts, sizeof *counts).failed;
}
