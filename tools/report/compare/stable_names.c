#include "tools/report/compare/stable_names.h"

#include <string.h>

#include "tools/report/stack.h"
#include "tools/text/message.h"

static struct text build_id_of(const struct catalog *catalog, const char *path)
{
    for (uint32_t id = catalog_counts(catalog).modules; id > 0; id--) {
        struct catalog_module module = catalog_module(catalog, id);
        if (module.path && strcmp(basename(module.path), basename(path)) == 0)
            return module.build_id;
    }
    return text_of(NULL);
}

static bool was_rebuilt(const struct profile *profile, const char *path)
{
    if (!profile->other_catalog)
        return false;
    struct text own = build_id_of(profile->analysis->catalog, path);
    struct text other = build_id_of(profile->other_catalog, path);
    return own.length != other.length ||
           (own.length && memcmp(own.bytes, other.bytes, own.length) != 0);
}

static const char *stable_label(const struct profile *profile, const struct symbol_frame *frame)
{
    if (frame->function)
        return frame->label;
    if (!frame->module)
        return "[generated code]";
    return was_rebuilt(profile, frame->module) ? basename(frame->module) : frame->label;
}

char *stable_stack_name(const struct profile *profile, uint32_t stack, uint64_t frames)
{
    const struct symbol_stack *resolved = stack_resolve_folded(profile->analysis, stack);
    struct buffer name = {0};
    for (size_t index = resolved->caller;
         index < resolved->frames.count && (!frames || index - resolved->caller < frames);
         index++) {
        const char *label = stable_label(profile, resolved->frames.items[index]);
        if (name.size)
            buffer_append(&name, " < ", strlen(" < "));
        buffer_append(&name, label, strlen(label));
        if (strcmp(label, "main") == 0)
            break;
    }
    if (!name.size)
        return string_format("[no stack]");
    buffer_append(&name, "", 1);
    return (char *)name.bytes;
}

char *stable_lock_name(const struct profile *profile, const struct lock_row *row)
{
    if (!row->stack)
        return string_format("%s", row->name);
    char *caller = stable_stack_name(profile, row->stack, 1);
    char *name = string_format(
        "%s %s", strcmp(row->origin, "allocation") == 0 ? "block from" : "first used in", caller);
    free(caller);
    return name;
}

void stable_name_print_line(struct report *report, struct analysis *analysis, uint32_t stack,
                            unsigned indent)
{
    const struct symbol_frame *caller = symbols_caller(analysis->symbols, stack);
    if (caller && caller->file)
        report_line(report, indent, STYLE_DIM, "at %s:%u", basename(caller->file), caller->line);
}
