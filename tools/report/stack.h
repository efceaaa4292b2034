// Call stacks as reports show them: named, with inlined calls, and led by the caller that matters
// rather than by a wrapper such as zmalloc or std::mutex::lock. `stack` is an id of the catalog.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "tools/report/report.h"

struct named_frame {
    const char *function; // NULL where unknown; so are `file` and `module`.
    const char *file;
    uint32_t line;
    const char *module; // Its path.
    uint64_t offset;
    const char *label; // Never NULL: the function, else "module+0x1f", or "[stack cut]".
    bool inlined;      // Into the next frame.
    bool is_wrapper;
    bool is_marker; // Stands for the missing outer end of a stack.
};

struct named_stack {
    const struct named_frame *const *frames; // Innermost first. The frames last with the analysis.
    size_t count;
    size_t lead; // The first frame that is no wrapper; 0 where all are.
};

// The array lasts until the next call of any function here.
struct named_stack stack_resolve(struct analysis *analysis, uint32_t stack);
// The caller that matters, or NULL for an empty stack.
const struct named_frame *stack_lead(struct analysis *analysis, uint32_t stack);
// That caller as "function (file.c:12)". Lasts with the analysis; not escaped.
const char *stack_site(struct analysis *analysis, uint32_t stack);
// Whether a function, file or module of the stack passes --match.
bool stack_matches(struct analysis *analysis, uint32_t stack);

// Text only: up to `depth` frames (or --depth), a line each, from the caller that matters outward.
void stack_print(struct report *report, uint32_t stack, unsigned indent, unsigned depth);
// The same without the first line, for where stack_site has been shown.
void stack_print_callers(struct report *report, uint32_t stack, unsigned indent, unsigned depth);
// The whole stack as an array of frames, wrappers included.
void stack_json(struct json *json, const char *key, struct analysis *analysis, uint32_t stack);
// The whole stack on one line, innermost first, with " < " between labels. The caller frees it.
char *stack_line(struct analysis *analysis, uint32_t stack);

// For analysis_open and analysis_close.
struct stack_names *stack_names_create(const struct report_options *options);
void stack_names_destroy(struct stack_names *names);
