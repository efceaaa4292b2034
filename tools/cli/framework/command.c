#include "tools/cli/framework/command.h"

#include <string.h>

#include "runtime/shared/base/array.h"

static ARRAY(const struct command *) commands;

static bool comes_before(const struct command *a, const struct command *b)
{
    return a->group != b->group ? a->group < b->group : strcmp(a->name, b->name) < 0;
}

void command_register(const struct command *command)
{
    size_t index = commands.count;
    ARRAY_EXTEND(&commands, index + 1);
    for (; index > 0 && comes_before(command, commands.items[index - 1]); index--)
        commands.items[index] = commands.items[index - 1];
    commands.items[index] = command;
}

const struct command *command_shown_at(size_t index)
{
    bool is_shown = index < commands.count && commands.items[index]->group != GROUP_HIDDEN;
    return is_shown ? commands.items[index] : NULL;
}

const struct command *command_find(const char *name)
{
    ARRAY_FOR_EACH (command, &commands)
        if (strcmp((*command)->name, name) == 0)
            return *command;
    return NULL;
}
