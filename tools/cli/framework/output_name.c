#include "tools/cli/framework/output_name.h"

#include <string.h>

#include "runtime/shared/base/compiler.h"
#include "tools/cli/framework/choices.h"

#define COMPRESSED_ENDINGS "gz|zst"
#define HEAPTRACK_PREFIX "heaptrack."

// Endings besides a format's own name.
static const struct {
    const char *endings, *format;
} aliases[] = {{"json", "chrome"},
               {"pb|prof", "pprof"},
               {"htm", "html"},
               {"txt", "folded"},
               {"syscap", "sysprof"}};

// Other programs take a file with one of these endings at its word.
static const char telling_endings[] =
    "json|csv|svg|folded|html|htm|pprof|pb|heaptrack|png|jpg|jpeg|gif|webp|pdf|xlsx|xml|yaml|"
    "syscap|pftrace|perfetto-trace|tracy|zip|bz2|xz|" COMPRESSED_ENDINGS;

// Empty where the name has none.
static struct text ending_of(struct text name)
{
    const char *dot = memrchr(name.bytes, '.', name.length);
    return dot ? (struct text){dot + 1, name.length - (size_t)(dot + 1 - name.bytes)} : text_of("");
}

static int format_of_ending(const char *formats, struct text ending)
{
    int index = choices_find(formats, ending);
    for (size_t alias = 0; index < 0 && alias < COUNT_OF(aliases); alias++)
        if (choices_find(aliases[alias].endings, ending) >= 0)
            index = choices_find(formats, text_of(aliases[alias].format));
    return index;
}

unsigned output_name_format(const struct command *command, const char *output)
{
    if (!output)
        return 0;
    struct text name = text_of(basename(output)), ending = ending_of(name);
    if (command->compresses && choices_find(COMPRESSED_ENDINGS, ending) >= 0)
        ending = ending_of((struct text){name.bytes, name.length - ending.length - 1});
    int index = format_of_ending(command->formats, ending);
    if (index < 0 && strncmp(name.bytes, HEAPTRACK_PREFIX, strlen(HEAPTRACK_PREFIX)) == 0)
        index = choices_find(command->formats, text_of("heaptrack"));
    if (index < 0 && choices_find(telling_endings, ending) >= 0)
        message_fail("%s cannot write a .%.*s file; give -o another name, or choose with -f %s",
                     command->name, (int)ending.length, ending.bytes, command->formats);
    return index < 0 ? 0 : (unsigned)index;
}
