// Any bytes as a trace file, through the reader, the models and a report.
//
// The last byte chooses the report. Checksums are put right, or no change would get past them.
#include <string.h>

#include "runtime/shared/wire/format.h"
#include "tests/fuzz/fuzz.h"

static void repair_checksums(struct buffer *trace)
{
    struct block_header header;
    for (size_t at = sizeof(struct file_header); at + sizeof header <= trace->size;) {
        memcpy(&header, trace->bytes + at, sizeof header);
        size_t body = at + sizeof header;
        if (header.magic != BLOCK_MAGIC || header.stored_size > trace->size - body)
            return;
        size_t size = header.codec == CODEC_NONE ? header.stored_size : header.size;
        header = format_block_header(header.kind, header.codec, trace->bytes + body,
                                     header.stored_size, size);
        memcpy(trace->bytes + at, &header, sizeof header);
        at = body + header.stored_size;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    if (size < 2)
        return 0;
    struct buffer trace = {0};
    buffer_append(&trace, bytes, size - 1);
    repair_checksums(&trace);
    fuzz_report(bytes[size - 1], &trace);
    buffer_free(&trace);
    return 0;
}
