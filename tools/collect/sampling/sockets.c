#include "tools/collect/sampling/sockets.h"

#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "tools/collect/clock.h"
#include "tools/collect/process/procfs.h"

// Tables are read for this long, and then for one part in REST_FACTOR of the time.
#define CREDIT (200 * MILLISECOND)
#define LONGEST_READ (30 * MILLISECOND)
enum { REST_FACTOR = 500, MOST_INODES = 4096, LINE_BYTES = 256 };
// Kept with a side, so that 0 is left for a question that has no answer yet.
enum { ANSWERED = 1 };
enum { UNIX_INODE = 6, UNIX_PATH, TCP_LOCAL = 1, TCP_STATE = 3, TCP_INODE = 9, MOST_COLUMNS };

// Negative unless the thread waits for input on exactly one descriptor.
static int awaited_descriptor(const struct space *space, const struct task_sleep *sleep)
{
    struct pollfd only;
    if (sleep->kind == SLEEP_READ)
        return strcmp(sleep->call, "msgrcv") != 0 ? (int)sleep->object : -1;
    bool polls = strcmp(sleep->call, "poll") == 0 || strcmp(sleep->call, "ppoll") == 0;
    if (!polls || sleep->arguments[1] != 1 ||
        space_read(space, sleep->arguments[0], &only, sizeof only) != sizeof only)
        return -1;
    return only.events & POLLIN ? only.fd : -1;
}

// Missing columns are empty.
static void split(char *line, const char *columns[MOST_COLUMNS])
{
    char *rest = NULL;
    for (size_t i = 0; i < MOST_COLUMNS; i++)
        columns[i] = strtok_r(i ? NULL : line, " \n", &rest) ?: "";
}

// An accepted socket has its listener's path, or its port. Listeners come first in their table.
static unsigned side_in(FILE *table, bool is_tcp, uint64_t inode, uint64_t deadline)
{
    bool is_listened_on[UINT16_MAX + 1] = {0};
    const char *columns[MOST_COLUMNS];
    for (char line[LINE_BYTES]; fgets(line, sizeof line, table);) {
        split(line, columns);
        const char *colon = strchr(columns[TCP_LOCAL], ':');
        uint16_t port = colon ? (uint16_t)strtoul(colon + 1, NULL, 16) : 0;
        if (is_tcp && strtoul(columns[TCP_STATE], NULL, 16) == TCP_LISTEN)
            is_listened_on[port] = true;
        if (strtoull(columns[is_tcp ? TCP_INODE : UNIX_INODE], NULL, 10) != inode) {
            if (clock_now() > deadline)
                break;
        } else if (is_tcp) {
            return ANSWERED | (is_listened_on[port] ? SLEEP_FOR_CLIENT : SLEEP_FOR_SERVER);
        } else {
            // One without a path may as well be half of a pair.
            return ANSWERED | (*columns[UNIX_PATH] ? SLEEP_FOR_CLIENT : 0);
        }
    }
    return 0;
}

static unsigned look_up(struct socket_sides *sides, pid_t entry, const char *path, uint64_t inode)
{
    char protocol[32] = "";
    if (getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1) < 0)
        return 0;
    const char *name = strcmp(protocol, "TCP") == 0        ? "net/tcp"
                       : strcmp(protocol, "TCPv6") == 0    ? "net/tcp6"
                       : strncmp(protocol, "UNIX", 4) == 0 ? "net/unix"
                                                           : NULL;
    if (!name)
        return ANSWERED;
    uint64_t start = clock_now();
    sides->first_look = sides->first_look ?: start;
    if (sides->spent_ns > CREDIT + (start - sides->first_look) / REST_FACTOR)
        return 0;
    FILE *table = fdopen(procfs_open(entry, name), "r");
    if (!table)
        return 0;
    unsigned side = side_in(table, protocol[0] == 'T', inode, start + LONGEST_READ);
    fclose(table);
    sides->spent_ns += clock_now() - start;
    return side;
}

static unsigned side_of_descriptor(struct socket_sides *sides, pid_t entry, int descriptor)
{
    static const char prefix[] = "socket:[";
    char path[64], target[64] = "";
    snprintf(path, sizeof path, "/proc/%d/fd/%d", (int)entry, descriptor);
    if (readlink(path, target, sizeof target - 1) < 0)
        return 0;
    if (strncmp(target, prefix, strlen(prefix)) != 0)
        return ANSWERED;
    uint64_t inode = strtoull(target + strlen(prefix), NULL, 10);
    unsigned side =
        (unsigned)map_get(&sides->by_inode, inode) ?: look_up(sides, entry, path, inode);
    if (sides->by_inode.count >= MOST_INODES)
        map_free(&sides->by_inode);
    if (side)
        map_put(&sides->by_inode, inode, side);
    return side ?: SLEEP_FOR_CLIENT | SLEEP_FOR_SERVER;
}

unsigned socket_side_of(struct socket_sides *sides, const struct space *space,
                        const struct task_sleep *sleep, uint32_t stack)
{
    if (!stack || (sleep->kind != SLEEP_READ && sleep->kind != SLEEP_POLL))
        return 0;
    unsigned side = (unsigned)map_get(&sides->by_stack, stack);
    int descriptor = side ? -1 : awaited_descriptor(space, sleep);
    if (descriptor >= 0)
        side = side_of_descriptor(sides, space->watched->entry, descriptor);
    if (descriptor >= 0 && side & ANSWERED)
        map_put(&sides->by_stack, stack, side);
    return side & ~(unsigned)ANSWERED;
}

void socket_sides_free(struct socket_sides *sides)
{
    map_free(&sides->by_stack);
    map_free(&sides->by_inode);
}
