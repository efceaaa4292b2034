#include "tools/report/export/compressed.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "runtime/shared/base/compiler.h"
#include "runtime/shared/base/memory.h"

enum { CHUNK_BYTES = 1 << 16, GZIP_WINDOW_BITS = 15 + 16, GZIP_MEMORY_LEVEL = 8 };

struct compressor {
    FILE *out;
    enum compression compression;
    z_stream gzip;
    ZSTD_CCtx *zstd;
    unsigned char chunk[CHUNK_BYTES];
};

static bool ends_with(const char *text, const char *ending)
{
    return strlen(text) >= strlen(ending) &&
           strcmp(text + strlen(text) - strlen(ending), ending) == 0;
}

enum compression compression_of_path(const char *path)
{
    if (path && ends_with(path, ".gz"))
        return COMPRESSION_GZIP;
    return path && ends_with(path, ".zst") ? COMPRESSION_ZSTD : COMPRESSION_NONE;
}

static void feed_gzip(struct compressor *compressor, const char *bytes, size_t size, bool is_last)
{
    z_stream *stream = &compressor->gzip;
    stream->next_in = (const unsigned char *)bytes;
    stream->avail_in = (unsigned)size;
    do {
        stream->next_out = compressor->chunk;
        stream->avail_out = CHUNK_BYTES;
        deflate(stream, is_last ? Z_FINISH : Z_NO_FLUSH);
        fwrite(compressor->chunk, 1, CHUNK_BYTES - stream->avail_out, compressor->out);
    } while (stream->avail_out == 0);
}

static void feed_zstd(struct compressor *compressor, const char *bytes, size_t size, bool is_last)
{
    ZSTD_inBuffer in = {bytes, size, 0};
    size_t unflushed;
    do {
        ZSTD_outBuffer chunk = {compressor->chunk, CHUNK_BYTES, 0};
        unflushed = ZSTD_compressStream2(compressor->zstd, &chunk, &in,
                                         is_last ? ZSTD_e_end : ZSTD_e_continue);
        if (ZSTD_isError(unflushed))
            memory_exhausted();
        fwrite(compressor->chunk, 1, chunk.pos, compressor->out);
    } while (is_last ? unflushed != 0 : in.pos < in.size);
}

static void feed(struct compressor *compressor, const char *bytes, size_t size, bool is_last)
{
    if (compressor->compression == COMPRESSION_GZIP)
        feed_gzip(compressor, bytes, size, is_last);
    else if (compressor->compression == COMPRESSION_ZSTD)
        feed_zstd(compressor, bytes, size, is_last);
    else
        fwrite(bytes, 1, size, compressor->out);
}

static ssize_t write_bytes(void *cookie, const char *bytes, size_t size)
{
    for (size_t done = 0; done < size; done += CHUNK_BYTES)
        feed(cookie, bytes + done, LESSER(size - done, CHUNK_BYTES), false);
    return (ssize_t)size;
}

static int finish(void *cookie)
{
    struct compressor *compressor = cookie;
    feed(compressor, "", 0, true);
    if (compressor->compression == COMPRESSION_GZIP)
        deflateEnd(&compressor->gzip);
    ZSTD_freeCCtx(compressor->zstd);
    free(compressor);
    return 0;
}

FILE *compressed_open(FILE *out, enum compression compression)
{
    struct compressor *compressor = memory_zeroed(1, sizeof *compressor);
    compressor->out = out;
    compressor->compression = compression;
    if (compression == COMPRESSION_GZIP &&
        deflateInit2(&compressor->gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS,
                     GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        memory_exhausted();
    if (compression == COMPRESSION_ZSTD && !(compressor->zstd = ZSTD_createCCtx()))
        memory_exhausted();
    FILE *stream = fopencookie(compressor, "w",
                               (cookie_io_functions_t){.write = write_bytes, .close = finish});
    if (!stream)
        memory_exhausted();
    return stream;
}
