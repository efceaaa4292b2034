// What the files behind images.h share.
#pragma once

#include "tools/collect/process/diagnosis.h"
#include "tools/collect/process/images.h"
#include "tools/collect/process/spawns.h"
#include "tools/collect/sources/resident.h"
#include "tools/collect/sources/source.h"

struct image {
    struct images *images;
    uint32_t process, parent;
    pid_t pid, own_pid, parent_pid, entry;
    bool nested;
    bool found; // False for a forked child that was gone too soon, whose pid is its own word.
    struct poller_source pidfd; // -1 where the kernel has none to give: then it is polled.
    char *executable;
    struct buffer command;
    struct process_end stated_end; // By its EXIT event.
    struct watched watched;
};

struct images {
    struct collect_setting setting;
    struct map by_process, by_pid;
    struct diagnosis diagnosis;
    struct spawns spawns;
    struct sources sources;
    struct model *spaces; // Follows the processes' mappings, for the sources.
    struct resident_tree tree;
    pid_t first_pid;
    bool first_has_greeted;
    struct images_tally tally;
};
