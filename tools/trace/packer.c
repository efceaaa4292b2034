#include "tools/trace/packer.h"

#include <string.h>
#include <zstd.h>

#include "runtime/base/memory.h"

enum {
    COMPRESSION_LEVEL = 1,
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

static void begin_frame(struct packer *packer, size_t size)
{
    if (!packer->compressor)
        packer->compressor = ZSTD_createCCtx();
    if (!packer->compressor)
        memory_exhausted();
    ZSTD_CCtx_reset(packer->compressor, ZSTD_reset_session_only);
    ZSTD_CCtx_setParameter(packer->compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setPledgedSrcSize(packer->compressor, size);
}

// False unless the result fits `out`.
static bool compress_parts(struct packer *packer, const struct block *block, ZSTD_outBuffer *out)
{
    begin_frame(packer, block->size);
    ZSTD_inBuffer in = {.src = block->bytes};
    for (size_t part = 0; part < block->part_count; part++) {
        in.size = block->part_ends[part];
        if (in.size >= block->size || in.size - in.pos < SMALLEST_SEPARATE_PART)
            continue;
        if (ZSTD_compressStream2(packer->compressor, out, &in, ZSTD_e_flush) != 0)
            return false;
    }
    in.size = block->size;
    return ZSTD_compressStream2(packer->compressor, out, &in, ZSTD_e_end) == 0;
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
