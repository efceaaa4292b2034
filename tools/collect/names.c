#include "tools/collect/names.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "runtime/shared/base/memory.h"
#include "tools/text/message.h"

#define EXTENSION ".holdup"

enum { MAX_PROGRAM_NAME = 100 };

// The name comes from the program, and ends up in a command line that people copy.
static void put_program(FILE *out, const char *program)
{
    const char *name = basename(program);
    for (size_t i = 0; name[i] && i < MAX_PROGRAM_NAME; i++) {
        unsigned char byte = (unsigned char)name[i];
        bool awkward = byte <= ' ' || byte >= 0x7f || (i == 0 && (byte == '-' || byte == '.'));
        fputc(awkward ? '_' : byte, out);
    }
    if (!name[0])
        fputs("program", out);
}

static void put_time(FILE *out)
{
    char text[32];
    struct tm parts;
    time_t now = time(NULL);
    if (localtime_r(&now, &parts) && strftime(text, sizeof text, "%Y%m%d-%H%M%S", &parts))
        fputs(text, out);
}

char *names_expand(const char *pattern, const char *program, pid_t pid)
{
    char *name = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&name, &size);
    if (!out)
        memory_exhausted();
    for (const char *next = pattern ? pattern : "%n.%p" EXTENSION; *next; next++) {
        if (next[0] != '%' || !next[1] || !strchr("pnt%", next[1]))
            fputc(*next, out);
        else if (*++next == 'p')
            fprintf(out, "%d", (int)pid);
        else if (*next == 'n')
            put_program(out, program);
        else if (*next == 't')
            put_time(out);
        else
            fputc('%', out);
    }
    if (fclose(out) != 0)
        memory_exhausted();
    return name;
}

char *names_absolute(const char *path)
{
    char *directory = path[0] == '/' ? NULL : getcwd(NULL, 0);
    char *absolute =
        directory ? string_format("%s/%s", directory, path) : string_format("%s", path);
    free(directory);
    return absolute;
}

static int stem_length(const char *path)
{
    size_t length = strlen(path), extension = strlen(EXTENSION);
    bool has_extension = length > extension && strcmp(path + length - extension, EXTENSION) == 0;
    return (int)(has_extension ? length - extension : length);
}

struct writer *names_open_numbered(const char *base, unsigned first, const char *label, char **path,
                                   struct failure *failure)
{
    for (unsigned number = first;; number++) {
        char *name = string_format("%.*s.%u%s%s" EXTENSION, stem_length(base), base, number,
                                   label ? "." : "", label ? label : "");
        struct writer *writer = writer_open(name, NEVER_OVERWRITE, failure);
        if (writer) {
            *path = name;
            return writer;
        }
        bool taken = errno == EEXIST || errno == EBUSY;
        free(name);
        if (!taken)
            return NULL;
    }
}
