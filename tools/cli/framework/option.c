#include "tools/cli/framework/option.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/shared/base/memory.h"
#include "tools/cli/framework/choices.h"

enum { MAX_INLINE_CHOICES = 20 };

static const char *set_flag(bool *flag, const char *value)
{
    int index = value ? choices_find("0|1|no|yes|false|true|off|on", text_of(value)) : 1;
    if (index < 0)
        return "expected 1 or 0";
    *flag = index % 2;
    return NULL;
}

static const char *set_time(const struct command_option *option, const char *value)
{
    const char *problem = parse_time(value, option->time);
    return problem ?: option->refuses_zero && !*option->time ? "must be more than 0" : NULL;
}

static const char *find_choice(const char *choices, struct text word, unsigned *index)
{
    static char problem[1024];
    int found = choices_find(choices, word);
    if (found >= 0) {
        *index = (unsigned)found;
        return NULL;
    }
    char *listed = choices_join(choices, ", ");
    snprintf(problem, sizeof problem, "expected one of %s%s", listed,
             choices_suggest(choices, word, ""));
    free(listed);
    return problem;
}

static const char *set_choices(const struct command_option *option, const char *value)
{
    unsigned set = 0, index = 0;
    value += strspn(value, ", ");
    do {
        struct text word = {value, strcspn(value, ", ")};
        const char *problem = find_choice(option->choices, word, &index);
        if (problem)
            return problem;
        set |= 1U << index;
        value += word.length + strspn(value + word.length, ", ");
    } while (*value);
    *option->set = set;
    return NULL;
}

static void append(struct string_list *list, const char *value)
{
    list->items = memory_resize(list->items, list->count + 2, sizeof *list->items);
    list->items[list->count++] = value;
    list->items[list->count] = NULL;
}

const char *option_set(const struct command_option *option, const char *value)
{
    if (option->flag)
        return set_flag(option->flag, value);
    if (option->count)
        return parse_count(value, option->count);
    if (option->size)
        return parse_size(value, option->size);
    if (option->time)
        return set_time(option, value);
    if (option->percent)
        return parse_percent(value, option->percent);
    if (option->timespan)
        return parse_timespan(value, option->timespan);
    if (option->choice)
        return find_choice(option->choices, text_of(value), option->choice);
    if (option->set)
        return set_choices(option, value);
    if (option->parse)
        return option->parse(value);
    if (option->path && !*value)
        return "expected a path";
    if (option->list)
        append(option->list, value);
    else
        *(option->path ?: option->text) = value;
    return NULL;
}

const char *option_value_name(const struct command_option *option)
{
    if (option->flag)
        return NULL;
    if (option->value)
        return option->value;
    if (option->set)
        return "LIST";
    if (option->choices)
        return strlen(option->choices) <= MAX_INLINE_CHOICES ? option->choices : "NAME";
    if (option->path)
        return "FILE";
    if (option->count)
        return "N";
    if (option->size)
        return "SIZE";
    if (option->time)
        return "TIME";
    if (option->percent)
        return "PERCENT";
    return option->timespan ? "A-B" : "TEXT";
}

struct variable_name option_variable(const struct command_option *option)
{
    struct variable_name name;
    snprintf(name.text, sizeof name.text, "HOLDUP_%s", option->name);
    for (char *next = name.text; *next; next++)
        *next = (char)(*next == '-' ? '_' : toupper((unsigned char)*next));
    return name;
}

char *option_description(const struct command_option *option)
{
    if (!option->choices || option_value_name(option) == option->choices)
        return string_format("%s", option->help);
    char *listed = choices_join(option->choices, ", ");
    char *description = string_format("%s. %s of: %s", option->help,
                                      option->set || option->list ? "Any" : "One", listed);
    free(listed);
    return description;
}
