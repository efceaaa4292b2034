#include "tools/report/dump/details.h"

#include <stdio.h>
#include <string.h>

// Adds the word at `index` of a list. False if the list is shorter.
static bool add_word(struct detail_words *words, const char *list, unsigned index)
{
    for (; index > 0 && list[strcspn(list, " ;")] == ' '; index--)
        list += strcspn(list, " ") + 1;
    size_t used = strlen(words->text), length = strcspn(list, " ;");
    snprintf(words->text + used, sizeof words->text - used, "%s%.*s", used ? "," : "", (int)length,
             list);
    return index == 0 && length > 0;
}

struct detail_words event_detail_words(const struct event *event)
{
    const char *values = event_descriptions[event->type].detail_words;
    const char *flags = strchr(values, ';') + 1;
    unsigned last_value = 0;
    for (const char *letter = values; letter < flags; letter++)
        last_value += *letter == ' ';
    unsigned value_bits = last_value ? 32 - (unsigned)__builtin_clz(last_value) : 0;
    struct detail_words words = {""};
    bool is_named = !value_bits || add_word(&words, values, event->detail % (1U << value_bits));
    for (unsigned bit = value_bits; bit < 8; bit++)
        if (event->detail >> bit & 1)
            is_named &= add_word(&words, flags, bit - value_bits);
    if (!is_named)
        snprintf(words.text, sizeof words.text, "%u", event->detail);
    return words;
}
