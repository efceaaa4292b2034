#include "tools/trace/packer.h"

#define ZSTD_STATIC_LINKING_ONLY

#include <string.h>
#include <zstd.h>

#include "runtime/shared/base/memory.h"

enum {
    LEVEL = 1,
    NOISY_LEVEL = -10000,
    COMPRESS_LITERALS = 1, // zstd 1.4 and 1.5 have different names for it.
    SMALLEST_COMPRESSED = 128,
    // A smaller part does not pay for entropy tables of its own.
    SMALLEST_SEPARATE_PART = 256,
};

void packer_free(struct packer *packer)
{
    ZSTD_freeCCtx(packer->compressor);
    ZSTD_freeDCtx(packer->decompressor);
    buffer_free(&packer->scratch);
    *packer = (struct packer){0};
}

// A search for repeats in a noisy part takes most of the time and finds next to nothing. Where the
// library refuses one of these parameters, the result is only larger.
static void choose_effort(ZSTD_CCtx *compressor, bool is_noisy)
{
    ZSTD_CCtx_reset(compressor, ZSTD_reset_session_and_parameters);
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, is_noisy ? NOISY_LEVEL : LEVEL);
    if (is_noisy) {
        ZSTD_CCtx_setParameter(compressor, ZSTD_c_hashLog, ZSTD_HASHLOG_MIN);
        ZSTD_CCtx_setParameter(compressor, ZSTD_c_literalCompressionMode, COMPRESS_LITERALS);
    }
}

static bool add_frame(struct packer *packer, const uint8_t *bytes, size_t size, bool is_noisy,
                      ZSTD_outBuffer *out)
{
    choose_effort(packer->compressor, is_noisy);
    size_t stored = ZSTD_compress2(packer->compressor, (char *)out->dst + out->pos,
                                   out->size - out->pos, bytes, size);
    if (ZSTD_isError(stored))
        return false;
    out->pos += stored;
    return true;
}

// Each part becomes a frame of its own. False unless they fit `out`.
static bool compress_parts(struct packer *packer, const struct block *block, ZSTD_outBuffer *out)
{
    if (!packer->compressor)
        packer->compressor = ZSTD_createCCtx();
    if (!packer->compressor)
        memory_exhausted();
    size_t done = 0;
    for (size_t part = 0; part < block->part_count; part++) {
        size_t size = block->part_ends[part] - done;
        if (size < SMALLEST_SEPARATE_PART)
            continue;
        if (!add_frame(packer, block->bytes + done, size, block->noisy_parts >> part & 1, out))
            return false;
        done += size;
    }
    return done == block->size ||
           add_frame(packer, block->bytes + done, block->size - done, false, out);
}

struct text packer_pack(struct packer *packer, const struct block *block)
{
    struct block_header header;
    uint8_t *packed = buffer_reserve(&packer->scratch, sizeof header + block->size);
    ZSTD_outBuffer out = {.dst = packed + sizeof header, .size = block->size};
    bool compressed = block->size >= SMALLEST_COMPRESSED && compress_parts(packer, block, &out);
    size_t stored_size = compressed ? out.pos : block->size;
    if (!compressed && block->size)
        memcpy(out.dst, block->bytes, block->size);
    header = format_block_header(block->kind, compressed ? CODEC_ZSTD : CODEC_NONE, out.dst,
                                 stored_size, block->size);
    memcpy(packed, &header, sizeof header);
    return (struct text){(const char *)packed, sizeof header + stored_size};
}

bool packer_unpack(struct packer *packer, struct text packed, struct block *block)
{
    struct block_header header;
    if (packed.length < sizeof header)
        return false;
    memcpy(&header, packed.bytes, sizeof header);
    const uint8_t *stored = (const uint8_t *)packed.bytes + sizeof header;
    if (!format_block_header_is_valid(&header) ||
        header.stored_size != packed.length - sizeof header ||
        header.stored_checksum != format_checksum(stored, header.stored_size))
        return false;
    *block = (struct block){.kind = header.kind, .bytes = stored, .size = header.size};
    if (header.codec != CODEC_ZSTD)
        return header.codec == CODEC_NONE && header.size == header.stored_size;

    if (!packer->decompressor)
        packer->decompressor = ZSTD_createDCtx();
    if (!packer->decompressor)
        memory_exhausted();
    uint8_t *bytes = buffer_reserve(&packer->scratch, header.size);
    block->bytes = bytes;
    return ZSTD_decompressDCtx(packer->decompressor, bytes, header.size, stored,
                               header.stored_size) == header.size;
}
