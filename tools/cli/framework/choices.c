#include "tools/cli/framework/choices.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tools/text/message.h"

enum { MAX_WORD = 40 };

bool choices_next(const char **rest, struct text *word)
{
    if (!*rest)
        return false;
    *word = (struct text){*rest, strcspn(*rest, "|")};
    *rest = word->bytes[word->length] ? word->bytes + word->length + 1 : NULL;
    return true;
}

static int folded(char character)
{
    return character == '_' ? '-' : tolower((unsigned char)character);
}

static size_t common_prefix(struct text a, struct text b)
{
    size_t length = 0;
    while (length < LESSER(a.length, b.length) &&
           folded(a.bytes[length]) == folded(b.bytes[length]))
        length++;
    return length;
}

int choices_find(const char *choices, struct text word)
{
    struct text choice;
    for (int index = 0; choices_next(&choices, &choice); index++)
        if (choice.length == word.length && common_prefix(choice, word) == word.length)
            return index;
    return -1;
}

void choices_add(char **choices, const char *word)
{
    if (choices_find(*choices, text_of(word)) >= 0)
        return;
    char *longer = string_format("%s%s%s", *choices ?: "", *choices ? "|" : "", word);
    free(*choices);
    *choices = longer;
}

char *choices_join(const char *choices, const char *separator)
{
    struct buffer joined = {0};
    struct text word;
    while (choices_next(&choices, &word)) {
        buffer_append(&joined, word.bytes, word.length);
        if (choices)
            buffer_append(&joined, separator, strlen(separator));
    }
    buffer_append(&joined, "", 1);
    return (char *)joined.bytes;
}

// Insertions, deletions, replacements and swaps of neighbours.
static size_t edit_distance(struct text a, struct text b)
{
    size_t cost[MAX_WORD + 1][MAX_WORD + 1];
    if (a.length > MAX_WORD || b.length > MAX_WORD)
        return MAX_WORD;
    for (size_t i = 0; i <= a.length; i++) {
        for (size_t j = 0; j <= b.length; j++) {
            if (!i || !j) {
                cost[i][j] = i + j;
                continue;
            }
            size_t best = cost[i - 1][j - 1] + (folded(a.bytes[i - 1]) != folded(b.bytes[j - 1]));
            best = LESSER(best, LESSER(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && a.bytes[i - 1] == b.bytes[j - 2] &&
                a.bytes[i - 2] == b.bytes[j - 1])
                best = LESSER(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[a.length][b.length];
}

const char *choices_suggest(const char *choices, struct text typed, const char *prefix)
{
    static char suggestion[2 * MAX_WORD];
    size_t allowed = typed.length < 5 ? 1 : 2, best = allowed + 1;
    struct text choice;
    suggestion[0] = '\0';
    while (choices_next(&choices, &choice)) {
        size_t distance = edit_distance(typed, choice), shared = common_prefix(typed, choice);
        if (shared >= 3 && shared == LESSER(typed.length, choice.length))
            distance = LESSER(distance, allowed);
        if (distance >= best)
            continue;
        best = distance;
        snprintf(suggestion, sizeof suggestion, "; did you mean '%s%.*s'?", prefix,
                 (int)choice.length, choice.bytes);
    }
    return suggestion;
}
