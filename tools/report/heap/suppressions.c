#include "tools/report/heap/suppressions.h"

#include <errno.h>
#include <iconv.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "runtime/shared/base/memory.h"
#include "tools/report/stack.h"
#include "tools/text/message.h"

enum { MAX_FILE_BYTES = 16 << 20, QUOTED_BYTES = 60 };

// With the no-break space, the byte order mark, and the character that DOS ends a file with.
static const char *const blanks[] = {" ", "\t", "\f", "\v", "\xc2\xa0", "\xef\xbb\xbf", "\x1a"};

static bool drop_blank(struct text *text)
{
    for (size_t index = 0; index < COUNT_OF(blanks); index++) {
        size_t length = strlen(blanks[index]);
        if (length > text->length)
            continue;
        bool leads = memcmp(text->bytes, blanks[index], length) == 0;
        if (leads || memcmp(text->bytes + text->length - length, blanks[index], length) == 0) {
            *text = (struct text){text->bytes + (leads ? length : 0), text->length - length};
            return true;
        }
    }
    return false;
}

static struct text trimmed(struct text text)
{
    while (drop_blank(&text))
        continue;
    return text;
}

// A `#` inside a word belongs to a name, such as `{lambda#1}`.
static struct text without_comment(struct text line)
{
    for (size_t index = 0; index < line.length; index++)
        if (line.bytes[index] == '#' &&
            (index == 0 || line.bytes[index - 1] == ' ' || line.bytes[index - 1] == '\t'))
            return trimmed((struct text){line.bytes, index});
    return line;
}

static const char *parse_line(struct suppressions *suppressions, struct text line)
{
    line = without_comment(trimmed(line));
    if (!line.length)
        return NULL;
    const char *colon = memchr(line.bytes, ':', line.length);
    struct text kind = trimmed((struct text){line.bytes, colon ? (size_t)(colon - line.bytes) : 0});
    if (!colon || kind.length != 4 || strncasecmp(kind.bytes, "leak", 4) != 0 ||
        memchr(line.bytes, '\0', line.length))
        return "expected leak:PATTERN";
    struct text pattern =
        trimmed((struct text){colon + 1, line.length - (size_t)(colon + 1 - line.bytes)});
    if (!pattern.length)
        return "the pattern is missing";
    *ARRAY_ADD(&suppressions->patterns) = memory_copy_text(pattern.bytes, pattern.length);
    return NULL;
}

static char *parse_lines(struct suppressions *suppressions, struct text contents)
{
    const char *next = contents.bytes, *end = next + contents.length;
    for (size_t number = 1; next < end; number++) {
        struct text line = {next, 0};
        while (next < end && *next != '\n' && *next != '\r')
            next++;
        line.length = (size_t)(next - line.bytes);
        if (next < end)
            next += end - next > 1 && memcmp(next, "\r\n", 2) == 0 ? 2 : 1;
        const char *problem = parse_line(suppressions, line);
        if (problem)
            return string_format("line %zu: %s, in '%.*s'", number, problem,
                                 (int)LESSER(line.length, QUOTED_BYTES), line.bytes);
    }
    return NULL;
}

static bool has_utf16_mark(struct text contents)
{
    return contents.length >= 2 && (memcmp(contents.bytes, "\xff\xfe", 2) == 0 ||
                                    memcmp(contents.bytes, "\xfe\xff", 2) == 0);
}

// Returns NULL, or what is wrong and on which line, which the caller frees.
static char *suppressions_parse(struct suppressions *suppressions, struct text contents)
{
    if (!has_utf16_mark(contents))
        return parse_lines(suppressions, contents);
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return string_format("cannot read UTF-16 here; save it as UTF-8");
    size_t left = contents.length, room = 2 * left;
    char *converted = memory_zeroed(room, 1), *in = (char *)contents.bytes, *out = converted;
    char *problem = iconv(converter, &in, &left, &out, &room) == (size_t)-1
                        ? string_format("it is neither UTF-8 nor UTF-16 text")
                        : parse_lines(suppressions, (struct text){converted, out - converted});
    iconv_close(converter);
    free(converted);
    return problem;
}

void suppressions_read(struct suppressions *suppressions, const char *path)
{
    struct buffer contents = {0};
    FILE *file = fopen(path, "re");
    while (file && !feof(file) && !ferror(file) && contents.size <= MAX_FILE_BYTES)
        contents.size += fread(buffer_reserve(&contents, BUFSIZ), 1, BUFSIZ, file);
    if (!file || ferror(file))
        message_fail("cannot read the suppressions in %s: %s", path, strerror(errno));
    fclose(file);
    if (contents.size > MAX_FILE_BYTES)
        message_fail("%s is too large for a file of suppressions", path);
    char *problem =
        suppressions_parse(suppressions, (struct text){(char *)contents.bytes, contents.size});
    if (problem)
        message_fail("%s: %s", path, problem);
    buffer_free(&contents);
}

void suppressions_free(struct suppressions *suppressions)
{
    ARRAY_FOR_EACH (pattern, &suppressions->patterns)
        free(*pattern);
    ARRAY_FREE(&suppressions->patterns);
}

static bool pattern_matches(const char *pattern, const char *text)
{
    const char *end = text + strlen(text);
    bool anchored = *pattern == '^';
    for (pattern += anchored;; anchored = false) {
        size_t length = strcspn(pattern, "*");
        bool is_last = pattern[length] == '\0';
        if (is_last && length && pattern[length - 1] == '$') {
            length--;
            size_t left = (size_t)(end - text);
            return (anchored ? left == length : left >= length) &&
                   memcmp(end - length, pattern, length) == 0;
        }
        const char *found = memmem(text, (size_t)(end - text), pattern, length);
        if (!found || (anchored && found != text))
            return false;
        if (is_last)
            return true;
        text = found + length;
        pattern += length + 1;
    }
}

// Whether a pattern occurs in the text. `*` stands for anything, and `^` and `$` for its ends.
static bool suppressions_match_text(const struct suppressions *suppressions, const char *text)
{
    for (size_t index = 0; text && index < suppressions->patterns.count; index++)
        if (pattern_matches(suppressions->patterns.items[index], text))
            return true;
    return false;
}

bool suppressions_match(const struct suppressions *suppressions, struct analysis *analysis,
                        uint32_t stack)
{
    if (!suppressions->patterns.count)
        return false;
    const struct symbol_stack *resolved = stack_resolve(analysis, stack);
    for (size_t index = 0; index < resolved->frames.count; index++) {
        const struct symbol_frame *frame = resolved->frames.items[index];
        if (suppressions_match_text(suppressions, frame->function) ||
            suppressions_match_text(suppressions, frame->file) ||
            suppressions_match_text(suppressions, frame->module))
            return true;
    }
    return false;
}
