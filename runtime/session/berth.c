#include "runtime/session/berth.h"

#include <errno.h>
#include <string.h>

#include "runtime/heap/heap.h"
#include "runtime/modules.h"
#include "runtime/pages.h"

struct berth {
    struct berth *next;
    void *region;
    size_t size;
    char name[SESSION_BYTES];
    struct session session;
};

static struct berth *berths, *occupied;

bool berth_is_taken(void)
{
    const struct session *session = session_control() & CONTROL_OPEN ? gate.session : NULL;
    return session && !(session->region.header->drain_tid & FUTEX_OWNER_DIED);
}

static struct berth *find_or_add(size_t size)
{
    for (struct berth *berth = berths; berth; berth = berth->next)
        if (berth->size >= size && threads_let_go_of(berth->region))
            return berth;
    void *region = pages_map(size);
    struct berth *berth = region ? pages_map(sizeof *berth) : NULL;
    if (!berth) {
        pages_unmap(region, region ? size : 0);
        return NULL;
    }
    *berth = (struct berth){.next = berths, .region = region, .size = size};
    return berths = berth;
}

long berth_occupy(const struct welcome *welcome, int region)
{
    berth_vacate();
    size_t size = LESSER(welcome->region_size, spare_address_space());
    struct berth *berth = modules_start() ? find_or_add(size) : NULL;
    if (!berth)
        return -ENOMEM;
    occupied = berth;
    memcpy(berth->name, welcome->session, sizeof berth->name);
    // A thread that was preempted all this while may still read the members before these.
    memset((void *)&berth->session.queueing, 0,
           sizeof berth->session - offsetof(struct session, queueing));
    modules_refresh();
    long result = SYSTEM_CALL(SYS_mmap, berth->region, size, PROT_READ | PROT_WRITE,
                              MAP_SHARED | MAP_NORESERVE | MAP_FIXED, region, 0);
    SYSTEM_CALL(SYS_madvise, berth->region, size, MADV_DONTDUMP);
    if (result >= 0 && session_open(&berth->session, berth->region, size, welcome->process, true))
        return 0;
    berth_vacate();
    return result < 0 ? result : -ENOMEM;
}

bool berth_holds(const char *session)
{
    return occupied && strcmp(occupied->name, session) == 0;
}

void berth_vacate(void)
{
    session_detach();
    heap_forget_blocks();
    if (occupied)
        pages_replace(occupied->region, occupied->size);
    occupied = NULL;
}
