// Names for a trace's frames, stacks and variables, found on first use and kept.
//
// Names come from the trace itself, or from files on this machine where those tell more and are
// proved to belong to the recorded binary. Nothing is guessed. Every look-up accepts any id.
// Frames and strings last until symbols_destroy, and equal strings have equal addresses. Strings
// may hold any byte but NUL. One thread uses an instance.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "runtime/shared/base/array.h"
#include "runtime/shared/wire/format.h"
#include "tools/trace/catalog.h"

// A zeroed one gives the defaults. The strings must outlive the symbols.
struct symbols_options {
    const char *const *debug_directories; // --debug-dir: debug files, binaries and perf maps.
    size_t debug_directory_count;
    const char *sysroot;         // --sysroot: stands for the recorded machine's root directory.
    const char *const *wrappers; // --wrapper: shell patterns, matched against function names.
    size_t wrapper_count;
    bool offline; // Ignore DEBUGINFOD_URLS.
};

struct symbol_frame {
    const char *function; // Demangled, in full; NULL where unknown.
    const char *label;    // To show: the function without arguments, or `module+0xoffset`.
    const char *file;     // NULL where unknown.
    uint32_t line;        // 0 where unknown.
    bool inlined;         // Into the next frame, which has the same module and offset.
    bool wrapper;         // Only passes an allocation or a lock call on.
    bool hosted;          // A function of Python, JavaScript or Java.
    bool folded;          // Their runtime's own, which symbols_fold leaves out.
    bool enters_with;     // It is at the start of a `with` statement.
    enum frame_kind kind;
    const char *module; // The path; NULL for code in no module.
    uint64_t offset;
};

// A zeroed one is empty. Reuse it for many stacks, then ARRAY_FREE its frames.
struct symbol_stack {
    ARRAY(const struct symbol_frame *) frames; // Innermost first, with none of holdup's own.
    // The index of the caller that matters: the first that is no wrapper, else 0. Where some frames
    // are hosted, it is one of those.
    size_t caller;
    bool cut;      // Unwinding failed before the thread's start.
    bool too_deep; // Outer frames were left out at --max-depth.
    bool merged;   // It stands for all stacks with these inner frames, since there were too many.
};

struct symbols;

// The catalog may go on growing. `options` may be NULL.
struct symbols *symbols_create(const struct catalog *catalog, const struct recording_info *info,
                               const struct symbols_options *options);
void symbols_destroy(struct symbols *symbols);

// Takes a BLOCK_SYMBOLS; false if it is malformed. These blocks follow the events that they name,
// so look names up once all are in.
bool symbols_add_block(struct symbols *symbols, const struct block *block);
// The last time in the trace. From then on, the maps in /tmp may name generated code.
void symbols_set_end(struct symbols *symbols, uint64_t end_time);

// Replaces the contents of `out`.
void symbols_stack(struct symbols *symbols, uint64_t stack, struct symbol_stack *out);
// Leaves a runtime's own frames out of a stack that has hosted ones.
void symbols_fold(struct symbol_stack *stack);

// The stack's caller that matters; NULL if it has no frames.
const struct symbol_frame *symbols_caller(struct symbols *symbols, uint64_t stack);
// The writable variable that holds this offset, if it is large enough for a futex; else NULL.
// `within` gets the distance from its start.
const char *symbols_variable(struct symbols *symbols, uint64_t module, uint64_t offset,
                             uint64_t *within);

// Sentences about the modules that have been looked at so far, such as one that has changed. So ask
// after the look-ups. NULL past the last.
const char *symbols_warning(const struct symbols *symbols, size_t index);
