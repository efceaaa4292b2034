#include "tools/collect/process/forks.h"

#include "tools/collect/process/procfs.h"

struct scan {
    const struct fork_search *search;
    pid_t found;
};

static enum procfs_mapping mapping_of(const struct fork_search *search, pid_t entry)
{
    struct procfs_region region;
    return procfs_find_region(entry, search->session, &region);
}

// Sandboxes side by side have the same inner pids, so the mapping alone proves little. A child has
// another parent only as an orphan, or as its forker's sibling.
static bool may_have_parent(const struct fork_search *search, pid_t parent_entry)
{
    struct procfs_status forker;
    return !search->parent_entry || !procfs_status(search->parent_entry, &forker) || forker.dead ||
           forker.parent_entry == parent_entry;
}

static void consider_nested(void *context, pid_t entry)
{
    struct scan *scan = context;
    const struct fork_search *search = scan->search;
    struct procfs_status status;
    if (scan->found || !procfs_status(entry, &status) || !status.nested ||
        status.own_pid != search->own_pid || map_get(search->taken, (uint64_t)status.pid))
        return;
    if (status.parent_entry == search->parent_entry ||
        (may_have_parent(search, status.parent_entry) &&
         mapping_of(search, entry) == REGION_MAPPED))
        scan->found = status.pid;
}

pid_t forks_find(const struct fork_search *search)
{
    if (search->own_pid <= 0)
        return 0;
    struct procfs_status status;
    pid_t entry = search->parent_is_nested ? 0 : procfs_entry(search->own_pid);
    bool is_free = !search->parent_is_nested && !map_get(search->taken, (uint64_t)search->own_pid);
    bool visible = is_free && procfs_status(entry, &status);
    if (visible && !status.nested &&
        (status.parent_entry == search->parent_entry ||
         (search->own_pid != 1 && mapping_of(search, entry) == REGION_MAPPED)))
        return search->own_pid;

    struct scan scan = {.search = search};
    procfs_list(0, consider_nested, &scan);
    if (scan.found || !is_free || search->own_pid == 1)
        return scan.found;
    // An orphan that has exec'd, that hides its mappings, or that /proc does not show.
    return search->own_pid;
}
