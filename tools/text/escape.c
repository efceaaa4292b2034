#include "tools/text/escape.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "runtime/shared/base/memory.h"

struct character {
    uint32_t code; // The byte itself where it is invalid.
    unsigned length;
    bool valid;
};

struct spelling {
    char text[12];
    unsigned length;
};

static struct character character_at(struct text text, size_t at)
{
    static const uint32_t least_of_length[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)text.bytes + at;
    struct character single = {bytes[0], 1, bytes[0] < 0x80};
    if (bytes[0] < 0xc2 || bytes[0] > 0xf4)
        return single;
    unsigned length = 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    if (length > text.length - at)
        return single;
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (unsigned index = 1; index < length; index++) {
        if ((bytes[index] & 0xc0) != 0x80)
            return single;
        code = code << 6 | (bytes[index] & 0x3f);
    }
    if (code < least_of_length[length] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000))
        return single;
    return (struct character){code, length, true};
}

// Control codes, line separators, direction overrides, and the two codes that XML forbids.
static bool is_unprintable(struct character character)
{
    uint32_t code = character.code;
    return !character.valid || code < 0x20 || (code >= 0x7f && code < 0xa0) ||
           (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069) ||
           code == 0xfffe || code == 0xffff;
}

static struct spelling spell_out(struct character character)
{
    struct spelling spelling;
    uint32_t code = character.code;
    if (code == '\n' || code == '\t' || code == '\r')
        snprintf(spelling.text, sizeof spelling.text, "\\%c", "tn..r"[code - '\t']);
    else if (character.length == 1)
        snprintf(spelling.text, sizeof spelling.text, "\\x%02x", code);
    else
        snprintf(spelling.text, sizeof spelling.text, "\\u%04x", code);
    spelling.length = (unsigned)strlen(spelling.text);
    return spelling;
}

// By a locale of its own, since the process stays in the C locale for the sake of its numbers.
static size_t width_beyond_ascii(uint32_t code)
{
    static locale_t unicode;
    if (!unicode)
        unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    if (!unicode)
        return 1;
    locale_t previous = uselocale(unicode);
    int width = wcwidth((wchar_t)code);
    uselocale(previous);
    return width < 0 ? 1 : (size_t)width;
}

static size_t width_of(struct character character)
{
    if (is_unprintable(character))
        return spell_out(character).length;
    return character.length == 1 ? 1 : width_beyond_ascii(character.code);
}

// What a format writes for a character, or NULL for the character itself.
typedef const char *replacer(struct character character, struct spelling *room);

static void write_replacing(FILE *out, struct text text, replacer *replace)
{
    size_t written = 0;
    for (size_t at = 0; at < text.length;) {
        struct character character = character_at(text, at);
        struct spelling room;
        const char *replacement = replace(character, &room);
        if (replacement) {
            fwrite_unlocked(text.bytes + written, 1, at - written, out);
            fputs_unlocked(replacement, out);
            written = at + character.length;
        }
        at += character.length;
    }
    if (written < text.length)
        fwrite_unlocked(text.bytes + written, 1, text.length - written, out);
}

static const char *replace_in_line(struct character character, struct spelling *room)
{
    if (!is_unprintable(character))
        return NULL;
    *room = spell_out(character);
    return room->text;
}

static const char *replace_in_json(struct character character, struct spelling *room)
{
    uint32_t code = character.code;
    if (!character.valid)
        snprintf(room->text, sizeof room->text, "\\\\x%02x", code);
    else if (code == '"' || code == '\\')
        snprintf(room->text, sizeof room->text, "\\%c", (char)code);
    else if (code == '<' || is_unprintable(character))
        snprintf(room->text, sizeof room->text, "\\u%04x", code);
    else
        return NULL;
    return room->text;
}

static const char *replace_in_markup(struct character character, struct spelling *room)
{
    switch (character.code) {
    case '<':
        return "&lt;";
    case '>':
        return "&gt;";
    case '&':
        return "&amp;";
    case '"':
        return "&quot;";
    case '\'':
        return "&#39;";
    default:
        return replace_in_line(character, room);
    }
}

// A quoted field carries a newline or a tab as it is.
static const char *replace_in_csv(struct character character, struct spelling *room)
{
    if (character.code == '\n' || character.code == '\t')
        return NULL;
    return character.code == '"' ? "\"\"" : replace_in_line(character, room);
}

void escape_terminal(FILE *out, struct text text)
{
    write_replacing(out, text, replace_in_line);
}

char *escape_copy(struct text text)
{
    char *copy = NULL;
    size_t size;
    FILE *memory = open_memstream(&copy, &size);
    if (!memory)
        memory_exhausted();
    escape_terminal(memory, text);
    if (fclose(memory) != 0 || !copy)
        memory_exhausted();
    return copy;
}

size_t escape_width(struct text text)
{
    size_t width = 0;
    for (size_t at = 0; at < text.length;) {
        struct character character = character_at(text, at);
        width += width_of(character);
        at += character.length;
    }
    return width;
}

size_t escape_prefix_length(struct text text, size_t width)
{
    size_t at = 0;
    while (at < text.length) {
        struct character character = character_at(text, at);
        if (width_of(character) > width)
            break;
        width -= width_of(character);
        at += character.length;
    }
    return at;
}

size_t escape_fitted(FILE *out, struct text text, size_t width)
{
    size_t whole = escape_width(text);
    if (whole <= width) {
        escape_terminal(out, text);
        return whole;
    }
    if (width < 2)
        return 0;
    // The end of a name, with its file and line, says more than its namespaces do.
    struct text head = {text.bytes, escape_prefix_length(text, (width - 2) / 5)};
    size_t tail_room = width - 2 - escape_width(head);
    size_t tail_start = escape_prefix_length(text, whole - tail_room);
    if (escape_width((struct text){text.bytes, tail_start}) < whole - tail_room)
        tail_start += character_at(text, tail_start).length;
    struct text tail = {text.bytes + tail_start, text.length - tail_start};
    escape_terminal(out, head);
    fputs("..", out);
    escape_terminal(out, tail);
    return escape_width(head) + 2 + escape_width(tail);
}

void escape_json(FILE *out, struct text text)
{
    putc_unlocked('"', out);
    write_replacing(out, text, replace_in_json);
    putc_unlocked('"', out);
}

void escape_markup(FILE *out, struct text text)
{
    write_replacing(out, text, replace_in_markup);
}

static bool looks_like_formula(struct text text)
{
    size_t at = 0;
    while (at < text.length && (text.bytes[at] == ' ' || text.bytes[at] == '\n'))
        at++;
    return at < text.length && text.bytes[at] && strchr("=+-@\t", text.bytes[at]);
}

void escape_csv(FILE *out, struct text text)
{
    fputs_unlocked(looks_like_formula(text) ? "\"'" : "\"", out);
    write_replacing(out, text, replace_in_csv);
    putc_unlocked('"', out);
}
