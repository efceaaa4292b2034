#include "tools/report/stack.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/shared/base/map.h"
#include "runtime/shared/base/memory.h"
#include "tools/text/message.h"

enum { MATCH_NO = 1, MATCH_YES };

struct stack_names {
    struct symbol_stack resolved;
    struct map sites;   // A frame's address to its description.
    struct map matches; // A frame's address to MATCH_NO or MATCH_YES.
};

struct stack_names *stack_names_create(void)
{
    return memory_zeroed(1, sizeof(struct stack_names));
}

void stack_names_destroy(struct stack_names *names)
{
    MAP_FOR_EACH (entry, &names->sites)
        free((void *)(uintptr_t)entry->value);
    map_free(&names->sites);
    map_free(&names->matches);
    ARRAY_FREE(&names->resolved.frames);
    free(names);
}

const struct symbol_stack *stack_resolve(struct analysis *analysis, uint32_t stack)
{
    symbols_stack(analysis->symbols, stack, &analysis->names->resolved);
    return &analysis->names->resolved;
}

const struct symbol_stack *stack_resolve_folded(struct analysis *analysis, uint32_t stack)
{
    const struct symbol_stack *resolved = stack_resolve(analysis, stack);
    symbols_fold(&analysis->names->resolved);
    return resolved;
}

const char *stack_marker(const struct symbol_stack *stack)
{
    if (stack->merged)
        return "[many stacks, merged]";
    if (stack->too_deep)
        return "[deeper than --max-depth]";
    return stack->cut ? "[stack cut]" : NULL;
}

const char *stack_frame_site(struct analysis *analysis, const struct symbol_frame *frame)
{
    if (!frame->file || !frame->line)
        return frame->label;
    char *site = map_get_pointer(&analysis->names->sites, (uintptr_t)frame);
    if (site)
        return site;
    site = string_format("%s (%s:%u)", frame->label, basename(frame->file), frame->line);
    map_put_pointer(&analysis->names->sites, (uintptr_t)frame, site);
    return site;
}

const char *stack_site(struct analysis *analysis, uint32_t stack)
{
    const struct symbol_frame *caller = symbols_caller(analysis->symbols, stack);
    return caller ? stack_frame_site(analysis, caller) : "[no stack]";
}

bool stack_is_hosted(struct analysis *analysis, uint32_t stack)
{
    const struct symbol_frame *caller = symbols_caller(analysis->symbols, stack);
    return caller && caller->hosted;
}

static bool frame_matches(struct analysis *analysis, const struct symbol_frame *frame)
{
    const struct report_options *options = &analysis->options;
    uint64_t known = map_get(&analysis->names->matches, (uintptr_t)frame);
    if (known)
        return known == MATCH_YES;
    // Without their directories, whose names would match every frame of a program.
    bool matches = report_matches(options, frame->label) ||
                   report_matches(options, frame->function) ||
                   (frame->file && report_matches(options, basename(frame->file))) ||
                   (frame->module && report_matches(options, basename(frame->module)));
    map_put(&analysis->names->matches, (uintptr_t)frame, matches ? MATCH_YES : MATCH_NO);
    return matches;
}

bool stack_matches(struct analysis *analysis, uint32_t stack)
{
    if (!analysis->options.match)
        return true;
    const struct symbol_stack *resolved = stack_resolve(analysis, stack);
    for (size_t index = 0; index < resolved->frames.count; index++)
        if (frame_matches(analysis, resolved->frames.items[index]))
            return true;
    return false;
}

// What lies outside main, or starts a thread, is the same in every stack.
static bool is_startup(const struct symbol_frame *frame)
{
    static const char *const names[] = {"__libc_start_call_main", "__libc_start_main", "_start",
                                        "__libc_start_main_impl", "start_thread"};
    for (size_t index = 0; frame->function && index < COUNT_OF(names); index++)
        if (strcmp(frame->function, names[index]) == 0)
            return true;
    return false;
}

const char *stack_outer_site(struct analysis *analysis, uint32_t stack)
{
    const struct symbol_stack *resolved = stack_resolve_folded(analysis, stack);
    for (size_t index = resolved->caller + 1; index < resolved->frames.count; index++)
        if (!resolved->frames.items[index]->wrapper)
            return stack_frame_site(analysis, resolved->frames.items[index]);
    return NULL;
}

const char *stack_named_caller(struct analysis *analysis, uint32_t stack)
{
    const struct symbol_stack *resolved = stack_resolve(analysis, stack);
    for (size_t index = resolved->caller; index < resolved->frames.count; index++) {
        const struct symbol_frame *frame = resolved->frames.items[index];
        if (frame->function && (!frame->wrapper || frame->hosted))
            return index == resolved->caller || is_startup(frame) ? NULL : frame->label;
    }
    return NULL;
}

// A hosted caller leads, though the work may be that of a library or an extension that it called.
static void print_callee(struct report *report, const struct symbol_stack *stack, unsigned indent)
{
    for (size_t index = 0; index < stack->caller; index++) {
        const struct symbol_frame *frame = stack->frames.items[index];
        if (stack->frames.items[stack->caller]->hosted &&
            (frame->hosted || (frame->module && !frame->wrapper))) {
            report_line(report, indent, STYLE_DIM, "in %s",
                        stack_frame_site(report->analysis, frame));
            return;
        }
    }
}

void stack_print_callers(struct report *report, uint32_t stack, unsigned indent, unsigned depth)
{
    if (report->format != FORMAT_TEXT)
        return;
    const struct symbol_stack *resolved = stack_resolve_folded(report->analysis, stack);
    const struct symbol_frame *const *frames = resolved->frames.items;
    uint64_t remaining = report->options->depth ?: depth;
    if (remaining > 1)
        print_callee(report, resolved, indent);
    for (size_t index = resolved->caller + 1; remaining > 1; remaining--, index++) {
        if (index >= resolved->frames.count) {
            if (stack_marker(resolved))
                report_line(report, indent, STYLE_DIM, "%s", stack_marker(resolved));
            return;
        }
        const struct symbol_frame *callee = frames[index - 1];
        if (is_startup(frames[index]) || (!callee->hosted && strcmp(callee->label, "main") == 0))
            return;
        report_line(report, indent, STYLE_DIM, "< %s",
                    stack_frame_site(report->analysis, frames[index]));
    }
}

void stack_print(struct report *report, uint32_t stack, unsigned indent, unsigned depth)
{
    if (report->format != FORMAT_TEXT)
        return;
    report_line(report, indent, STYLE_NAME, "%s", stack_site(report->analysis, stack));
    stack_print_callers(report, stack, indent, depth);
}

static void frame_json(struct json *json, const struct symbol_frame *frame)
{
    json_begin_object(json, NULL);
    json_string(json, "function", frame->function);
    json_string(json, "file", frame->file);
    if (frame->line)
        json_number(json, "line", frame->line);
    else
        json_null(json, "line");
    json_string(json, "module", frame->module);
    json_number(json, "offset", frame->offset);
    if (frame->kind != FRAME_NATIVE)
        json_string(json, "kind", frame->kind == FRAME_GENERATED ? "generated" : "interpreted");
    if (frame->inlined)
        json_bool(json, "inlined", true);
    if (frame->wrapper)
        json_bool(json, "wrapper", true);
    json_end_object(json);
}

void stack_json(struct json *json, const char *key, struct analysis *analysis, uint32_t stack)
{
    if (analysis->stack_writer) {
        analysis->stack_writer(analysis->stack_writer_context, json, key, stack);
        return;
    }
    const struct symbol_stack *resolved = stack_resolve(analysis, stack);
    json_begin_array(json, key);
    for (size_t index = 0; index < resolved->frames.count; index++)
        frame_json(json, resolved->frames.items[index]);
    json_end_array(json);
    if (key && stack_marker(resolved)) {
        char *cut_key = string_format("%s_cut", key);
        json_bool(json, cut_key, true);
        free(cut_key);
    }
}

static void append_label(struct buffer *line, const char *label)
{
    if (line->size)
        buffer_append(line, " < ", 3);
    buffer_append(line, label, strlen(label));
}

char *stack_line(struct analysis *analysis, uint32_t stack)
{
    const struct symbol_stack *resolved = stack_resolve(analysis, stack);
    struct buffer line = {0};
    for (size_t index = 0; index < resolved->frames.count; index++)
        append_label(&line, resolved->frames.items[index]->label);
    if (stack_marker(resolved))
        append_label(&line, stack_marker(resolved));
    buffer_append(&line, "", 1);
    return (char *)line.bytes;
}
