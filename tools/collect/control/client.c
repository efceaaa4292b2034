#include "tools/collect/control/client.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tools/collect/control/protocol.h"
#include "tools/collect/names.h"
#include "tools/collect/process/procfs.h"

enum { COPY_BYTES = 64 << 10 };

static bool command(pid_t pid, enum control_kind kind, const char *output, char written[PATH_MAX],
                    struct failure *failure)
{
    struct control_reply reply;
    int connection = control_ask(pid, kind, output, &reply, failure);
    if (connection < 0)
        return false;
    close(connection);
    memcpy(written, reply.text, PATH_MAX);
    return true;
}

static char *expand_for(pid_t pid, const char *pattern)
{
    struct procfs_status status;
    procfs_status(procfs_entry(pid), &status);
    return names_expand(pattern, status.name, pid);
}

bool control_start(pid_t pid, const char *output, char written[PATH_MAX], struct failure *failure)
{
    char *name = output ? expand_for(pid, output) : NULL;
    char *path = name ? names_absolute(name) : NULL;
    bool started = command(pid, CONTROL_START, path, written, failure);
    free(path);
    free(name);
    return started;
}

bool control_stop(pid_t pid, char written[PATH_MAX], struct failure *failure)
{
    return command(pid, CONTROL_STOP, NULL, written, failure);
}

bool control_leak_check(pid_t pid, struct failure *failure)
{
    char text[PATH_MAX];
    snprintf(text, sizeof text, "%d", (int)pid);
    return command(pid, CONTROL_LEAK_CHECK, text, text, failure);
}

static struct writer *open_snapshot(pid_t pid, const char *output, char written[PATH_MAX],
                                    struct failure *failure)
{
    char *name = expand_for(pid, output), *numbered = NULL;
    struct writer *writer = output ? writer_open(name, NEVER_OVERWRITE, failure)
                                   : names_open_numbered(name, 1, "snapshot", &numbered, failure);
    snprintf(written, PATH_MAX, "%s", numbered ? numbered : name);
    free(numbered);
    free(name);
    return writer;
}

// Returns whether the last bytes were a BLOCK_END.
static bool copy_blocks(int connection, struct writer *writer)
{
    struct block_header end = format_block_header(BLOCK_END, CODEC_NONE, "", 0, 0);
    struct file_header header;
    // The end of what came before stays in front of the new bytes.
    char bytes[sizeof end + COPY_BYTES] = {0};
    if (recv(connection, &header, sizeof header, MSG_WAITALL) != sizeof header)
        return false;
    writer_commit(writer);
    while (!writer_error(writer)) {
        ssize_t size = read(connection, bytes + sizeof end, COPY_BYTES);
        if (size < 0 && errno == EINTR)
            continue;
        if (size <= 0)
            break;
        writer_put_packed(writer, (struct text){bytes + sizeof end, (size_t)size});
        memmove(bytes, bytes + size, sizeof end);
    }
    return memcmp(bytes, &end, sizeof end) == 0;
}

bool control_snapshot(pid_t pid, const char *output, char written[PATH_MAX],
                      struct failure *failure)
{
    struct control_reply reply;
    int connection = control_ask(pid, CONTROL_SNAPSHOT, NULL, &reply, failure);
    if (connection < 0)
        return false;
    struct writer *writer = open_snapshot(pid, output, written, failure);
    bool whole = writer && copy_blocks(connection, writer);
    close(connection);
    if (!writer || !writer_close(writer, failure))
        return false;
    return whole || failure_set(failure, "%.800s is incomplete: the collector broke off", written);
}
