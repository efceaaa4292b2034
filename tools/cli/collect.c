#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tools/cli/framework/arguments.h"
#include "tools/cli/recording_options.h"
#include "tools/collect/detached.h"

#define MESSAGE_PREFIX "holdup: "

static bool is_parsing;

// A wrong variable ends this process with a message, which only the program can show to the user.
static void pass_message_on(void)
{
    char message[sizeof(struct welcome)] = "";
    if (!is_parsing || pread(STDERR_FILENO, message, sizeof message - 1, 0) <= 0)
        return;
    message[strcspn(message, "\n")] = '\0';
    bool has_prefix = strncmp(message, MESSAGE_PREFIX, strlen(MESSAGE_PREFIX)) == 0;
    detached_refuse(message + (has_prefix ? strlen(MESSAGE_PREFIX) : 0));
}

static void capture_messages(void)
{
    int file = memfd_create("messages", MFD_CLOEXEC);
    if (file < 0)
        return;
    dup2(file, STDERR_FILENO);
    close(file);
    atexit(pass_message_on);
}

static int run(const struct invocation *call)
{
    static const struct command variables = {
        .name = "record", .options = recording_options, .reads_environment = true};
    if (fcntl(COLLECTOR_DESCRIPTOR, F_GETFD) >= 0)
        capture_messages();
    is_parsing = true;
    arguments_parse(&variables, call->operands);
    struct collect_options options = recording_options_get(MODE_EXACT);
    is_parsing = false;
    return detached_collect(&options);
}

COMMAND(.name = "collect", .group = GROUP_HIDDEN, .run = run,
        .summary = "Collect for a program that has preloaded libholdup.so",
        .description = "libholdup.so runs this when no collector is named in its environment.",
        .failure_status = STATUS_RECORDER_FAILED)
