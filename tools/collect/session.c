#include "tools/collect/session.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <unistd.h>

#include "runtime/shared/drain/drain.h"
#include "runtime/shared/wire/region.h"
#include "tools/text/units.h"

// The limit on the size of files also holds for a memfd. Returns how much of `size` is allowed.
static size_t lift_size_limit(size_t size, const struct rlimit *limit)
{
    if (limit->rlim_cur >= size)
        return size;
    struct rlimit lifted = {size, GREATER(size, limit->rlim_max)};
    if (setrlimit(RLIMIT_FSIZE, &lifted) == 0)
        return size;
    lifted = (struct rlimit){limit->rlim_max, limit->rlim_max};
    setrlimit(RLIMIT_FSIZE, &lifted);
    return limit->rlim_max;
}

static bool size_region(struct session *session, size_t size, struct failure *failure)
{
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    size = lift_size_limit(size, &limit) / DRAIN_MIN_REGION_BYTES * DRAIN_MIN_REGION_BYTES;
    int error = ftruncate(session->memfd, (off_t)size) == 0 ? 0 : errno;
    setrlimit(RLIMIT_FSIZE, &limit);
    session->region_size = size;
    if (!size)
        return failure_set(failure, "shared memory needs a file size limit (ulimit -f) of %s",
                           human_bytes(DRAIN_MIN_REGION_BYTES).text);
    return !error || failure_set(failure, "cannot size shared memory: %s", strerror(error));
}

static bool map_region(struct session *session, struct failure *failure)
{
    // Otherwise a watched process could shrink it, and crash everybody with SIGBUS.
    if (fcntl(session->memfd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0)
        return failure_set(failure, "cannot seal shared memory: %s", strerror(errno));
    void *region =
        mmap(NULL, session->region_size, PROT_READ | PROT_WRITE, MAP_SHARED, session->memfd, 0);
    if (region == MAP_FAILED)
        return failure_set(failure, "cannot map %s of shared memory: %s; try a smaller --buffer",
                           human_bytes(session->region_size).text, strerror(errno));
    session->region = region;
    return true;
}

bool session_create(struct session *session, size_t region_size, struct failure *failure)
{
    uint64_t random[3];
    *session = (struct session){.memfd = -1};
    if (getrandom(random, sizeof random, 0) != sizeof random)
        return failure_set(failure, "cannot get random bytes: %s", strerror(errno));
    snprintf(session->name, sizeof session->name, SESSION_PREFIX "%016" PRIx64, random[0]);
    snprintf(session->value, sizeof session->value, "%s:%016" PRIx64 "%016" PRIx64, session->name,
             random[1], random[2]);
    session->memfd = memfd_create(session->name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (session->memfd < 0)
        return failure_set(failure, "cannot create shared memory: %s", strerror(errno));
    return size_region(session, LESSER(region_size, spare_address_space()), failure) &&
           map_region(session, failure);
}

void session_destroy(struct session *session)
{
    if (session->region)
        munmap(session->region, session->region_size);
    if (session->memfd >= 0)
        close(session->memfd);
}

socklen_t session_address(const char *name, const char *suffix, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    int length =
        snprintf(address->sun_path + 1, sizeof address->sun_path - 1, "%s%s", name, suffix);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}
