// Writes and reads BLOCK_SYMBOLS. A block is a list of records that needs no other block.
#pragma once

#include "tools/symbols/files/search.h"
#include "tools/symbols/names/source_frame.h"
#include "tools/symbols/ranges.h"

// Part of the trace format. A string is the number of a SYMBOLS_TEXT earlier in the same block,
// counted from 1, or 0 for none.
enum symbols_tag {
    SYMBOLS_TEXT = 1,     // text
    SYMBOLS_MODULE = 2,   // module, size and CRC-32 of its file (0 and 0 if it has a build id)
    SYMBOLS_FRAME = 3,    // frame, count, then innermost first: function, file (strings), line
    SYMBOLS_VARIABLE = 4, // module, offset, size, name (a string)
};

// A zeroed one is empty. It takes the strings of one name_pool.
struct stored_writer {
    struct buffer block, record;
    struct map strings;
};

// Says that the module's file was found, so that the trace has all the names that it gave.
void stored_put_module(struct stored_writer *writer, uint32_t module,
                       struct fingerprint fingerprint);
void stored_put_frame(struct stored_writer *writer, uint32_t frame, const source_chain *chain);
void stored_put_variable(struct stored_writer *writer, uint32_t module, const struct range *place,
                         const char *name);
// Hands the block over, and leaves the writer empty.
struct buffer stored_take_block(struct stored_writer *writer);

struct stored_module {
    bool was_found;
    struct fingerprint fingerprint;
    struct ranges variables; // Each value is a name.
};

// A zeroed one is empty.
struct stored_names {
    struct map modules, chains;
};

// False if the block is malformed; the records before the fault are kept.
bool stored_read(struct stored_names *names, struct name_pool *pool, const struct block *block);
// Both give NULL where the trace says nothing.
struct stored_module *stored_module(const struct stored_names *names, uint64_t module);
const source_chain *stored_chain(const struct stored_names *names, uint64_t frame);
void stored_names_free(struct stored_names *names);
