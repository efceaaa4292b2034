#include "tools/symbols/names/shorten.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST_KEPT_ARGUMENTS = 14 };

// Returns what follows the prefix, or NULL.
static const char *after(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

static bool is_word_character(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

// Returns what follows the bracket that closes this one. Within other brackets, `<` may compare.
static const char *skip_brackets(const char *open)
{
    size_t angles = 0, others = 0;
    const char *next = open;
    do {
        if (strchr("([{", *next))
            others++;
        else if (others && strchr(")]}", *next))
            others--;
        else if (!others && *next == '<')
            angles++;
        else if (!others && *next == '>' && next[-1] != '-')
            angles--;
        next++;
    } while (*next && (angles || others));
    return next;
}

static const char *skip_qualifiers(const char *next)
{
    static const char *const qualifiers[] = {" const", " volatile", " &&", " &"};
    for (size_t index = 0; index < COUNT_OF(qualifiers); index++) {
        const char *rest = after(next, qualifiers[index]);
        if (rest && !is_word_character(*rest))
            next = rest;
    }
    return next;
}

// `rest` follows the word `operator`.
static const char *skip_operator(const char *rest)
{
    if (after(rest, "()") || after(rest, "[]"))
        return rest + 2;
    if (*rest == ' ')
        return rest + strcspn(rest, "(<");
    rest += strspn(rest, *rest == '<' ? "<=>" : "+-*/%^&|~!=>,");
    return after(rest, " <") ? rest + 1 : rest;
}

static const char *copy_until(struct buffer *out, const char *from, const char *end)
{
    buffer_append(out, from, (size_t)(end - from));
    return end;
}

static const char *copy_template_arguments(struct buffer *out, const char *open)
{
    const char *end = skip_brackets(open);
    // A Rust name may begin with `<Type as Trait>`, which is its subject.
    if (!out->size || end - open <= LONGEST_KEPT_ARGUMENTS + 2)
        return copy_until(out, open, end);
    buffer_append(out, "<...>", strlen("<...>"));
    return end;
}

static const char *copy_word(struct buffer *out, const char *word)
{
    const char *end = word;
    while (is_word_character(*end))
        end++;
    return copy_until(out, word, after(word, "operator") == end ? skip_operator(end) : end);
}

// Copies or drops one piece of the name, and returns what follows it.
static const char *shorten_piece(struct buffer *out, const char *next)
{
    const char *rest = after(next, "(anonymous namespace)::");
    if (rest)
        return rest;
    if (is_word_character(*next))
        return copy_word(out, next);
    if (*next == '<')
        return copy_template_arguments(out, next);
    if (after(next, "[abi:"))
        return skip_brackets(next);
    // After a dot, it is the receiver of a Go method.
    if (*next == '(' && !(out->size && next[-1] == '.'))
        return skip_qualifiers(skip_brackets(next));
    if (*next == ' ') {
        out->size = 0; // All before it was the return type.
        return next + 1;
    }
    return copy_until(out, next, next + 1);
}

const char *shorten_name(struct name_pool *pool, const char *name)
{
    struct buffer out = {0};
    if (strpbrk(name, "(<"))
        for (const char *next = name; *next;)
            next = shorten_piece(&out, next);
    struct text text = out.size ? (struct text){(const char *)out.bytes, out.size} : text_of(name);
    const char *label = name_pool_add(pool, text);
    buffer_free(&out);
    return label;
}
