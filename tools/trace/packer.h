// Turns blocks into the bytes that a trace stores, and back. One thread uses a packer.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "runtime/shared/base/buffer.h"
#include "runtime/shared/wire/format.h"

// A zeroed one is ready.
struct packer {
    struct ZSTD_CCtx_s *compressor;
    struct ZSTD_DCtx_s *decompressor;
    struct buffer scratch;
};

void packer_free(struct packer *packer);

// Returns the block's header and stored bytes, which last until the packer's next use.
struct text packer_pack(struct packer *packer, const struct block *block);
// `packed` is one header and its stored bytes. The block lasts as long as those, and until the
// packer's next use. False if it is damaged.
bool packer_unpack(struct packer *packer, struct text packed, struct block *block);
