#include "tools/report/labels.h"

#include <stdio.h>
#define HAVE_DECL_BASENAME 1
#include <libiberty/libiberty.h>
#include <string.h>

#include "runtime/shared/base/memory.h"
#include "tools/text/message.h"

char *thread_label(const char *name, uint32_t tid)
{
    return name && *name ? string_format("%s (%u)", name, tid) : string_format("thread %u", tid);
}

char *name_copy(const char *name)
{
    return name ? memory_copy_text(name, strlen(name)) : NULL;
}

const char *name_or_null(const struct catalog *catalog, uint64_t name)
{
    const char *text = catalog_name(catalog, name);
    return *text ? text : NULL;
}

struct color_text color_text(uint32_t color)
{
    struct color_text result = {""};
    if (color)
        snprintf(result.text, sizeof result.text, "#%06x", color & 0xffffff);
    return result;
}

char *location_label(const struct catalog *catalog, uint32_t location)
{
    struct catalog_location place = catalog_location(catalog, location);
    const char *file = name_or_null(catalog, place.file);
    return file ? string_format("%s:%u", basename(file), place.line) : NULL;
}

const char *signal_name(unsigned number)
{
    const char *name = strsigno((int)number);
    return name && strncmp(name, "SIG", strlen("SIG")) == 0 ? name + strlen("SIG") : NULL;
}
