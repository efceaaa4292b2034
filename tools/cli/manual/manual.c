#include "tools/cli/manual/manual.h"

#include <stdlib.h>

#include "tools/report/output/file.h"

// Gives either the command or the function.
static bool write_file(char *path, const struct command *command, void (*print)(FILE *))
{
    struct output_file file = output_file_open(path);
    if (print)
        print(file.stream);
    else
        manual_print_command(file.stream, command);
    bool written = output_file_close(&file);
    free(path);
    return written;
}

static int run(const struct invocation *call)
{
    const char *directory = call->operands[0];
    const struct command *command;
    bool written =
        write_file(string_format("%s/holdup.1", directory), NULL, manual_print_overview) &&
        write_file(string_format("%s/holdup", directory), NULL, completion_print_bash) &&
        write_file(string_format("%s/_holdup", directory), NULL, completion_print_zsh);
    for (size_t index = 0; written && (command = command_shown_at(index)); index++)
        written =
            write_file(string_format("%s/holdup-%s.1", directory, command->name), command, NULL);
    return written ? 0 : STATUS_WRONG_CALL;
}

COMMAND(.name = "write-manual", .group = GROUP_HIDDEN, .operands = "DIRECTORY", .run = run,
        .summary = "Write the generated parts of the man pages and completions, for the build")
