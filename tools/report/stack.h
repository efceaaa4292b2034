// Call stacks as reports show them: named, with inlined calls, and led by the caller that matters
// rather than by a wrapper such as zmalloc or std::mutex::lock. `stack` is an id of the catalog.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "tools/report/report.h"
#include "tools/symbols/symbols.h"

// The result lasts until the next call of any function here; its frames last with the analysis.
const struct symbol_stack *stack_resolve(struct analysis *analysis, uint32_t stack);
// The same without the own frames of a runtime, such as Python's, whose functions are in it.
const struct symbol_stack *stack_resolve_folded(struct analysis *analysis, uint32_t stack);

// What stands for the missing outer end, such as "[stack cut]"; NULL for a whole stack.
const char *stack_marker(const struct symbol_stack *stack);
// The caller that matters, as "function (file.c:12)". Lasts with the analysis; not escaped.
const char *stack_site(struct analysis *analysis, uint32_t stack);
const char *stack_frame_site(struct analysis *analysis, const struct symbol_frame *frame);
// The same for the function outside that caller, or NULL.
const char *stack_outer_site(struct analysis *analysis, uint32_t stack);
// Whether that caller is a function of Python, JavaScript or Java.
bool stack_is_hosted(struct analysis *analysis, uint32_t stack);

// Where that caller has no name, the nearest function outside it that has one; else NULL.
const char *stack_named_caller(struct analysis *analysis, uint32_t stack);
// Whether a function, file or module of the stack passes --match.
bool stack_matches(struct analysis *analysis, uint32_t stack);

// Text only: up to `depth` frames (or --depth), a line each, from the caller that matters outward.
void stack_print(struct report *report, uint32_t stack, unsigned indent, unsigned depth);
// The same without the first line, for where stack_site has been shown.
void stack_print_callers(struct report *report, uint32_t stack, unsigned indent, unsigned depth);
// The whole stack as an array of frames, wrappers included. Where its outer end is missing,
// `KEY_cut` follows.
void stack_json(struct json *json, const char *key, struct analysis *analysis, uint32_t stack);
// The whole stack on one line, innermost first, with " < " between labels. The caller frees it.
char *stack_line(struct analysis *analysis, uint32_t stack);

// For analysis_open and analysis_close.
struct stack_names *stack_names_create(void);
void stack_names_destroy(struct stack_names *names);
