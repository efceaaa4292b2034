#include "tools/collect/attach/glibc.h"

#include <link.h>
#include <pthread.h>
#include <string.h>

#include "runtime/shared/base/compiler.h"
#include "runtime/shared/wire/handshake.h"

enum { MOST_LOADER_STATE_BYTES = 16 << 10, LOADER_LOCKS = 3 };

// On x86-64: mov $SYS_rt_sigreturn, %rax; syscall. And: syscall; ret.
#define SIGRETURN_CODE "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"
#define SYSTEM_CALL_CODE "\x0f\x05\xc3"

// The loader's state has no public layout, but only these three recursive mutexes lie in a row.
static void find_locks(struct glibc *glibc, const struct remote *remote)
{
    struct remote_symbol state = remote_symbol(remote, glibc->loader, "_rtld_global");
    char bytes[MOST_LOADER_STATE_BYTES];
    size_t size = LESSER(state.size, sizeof bytes);
    pthread_mutex_t locks[LOADER_LOCKS];
    if (!remote_read(remote, state.address, bytes, size))
        return;
    for (size_t at = 0; at + sizeof locks <= size && !glibc->load_lock; at += sizeof(uint64_t)) {
        size_t count = 0;
        memcpy(locks, bytes + at, sizeof locks);
        while (count < LOADER_LOCKS && locks[count].__data.__kind == PTHREAD_MUTEX_RECURSIVE &&
               !locks[count].__data.__list.__prev && !locks[count].__data.__list.__next)
            count++;
        if (count == LOADER_LOCKS) {
            glibc->load_lock = state.address + at;
            glibc->list_lock = glibc->load_lock + sizeof *locks;
        }
    }
}

// glibc describes its link map for debuggers: a member's bits, count and offset.
static bool find_thread_locals(struct glibc *glibc, const struct remote *remote)
{
    struct remote_symbol member =
        remote_symbol(remote, glibc->library, "_thread_db_link_map_l_tls_offset");
    struct remote_symbol error = remote_symbol(remote, glibc->library, "errno");
    struct remote_symbol result = remote_symbol(remote, glibc->library, "__libc_dlerror_result");
    uint32_t description[3];
    if (!error.size || !result.size ||
        !remote_read(remote, member.address, description, sizeof description))
        return false;
    uint64_t block = remote_word(remote, glibc->library.link_map + description[2]);
    glibc->errno_offset = (int64_t)(error.value - block);
    glibc->dlerror_offset = (int64_t)(result.value - block);
    return block;
}

static bool find_code(struct glibc *glibc, const struct remote *remote)
{
    glibc->dlopen = remote_symbol(remote, glibc->library, "dlopen").address;
    glibc->bcopy = remote_symbol(remote, glibc->library, "bcopy").address;
    glibc->trylock = remote_symbol(remote, glibc->library, "pthread_mutex_trylock").address;
    glibc->unlock = remote_symbol(remote, glibc->library, "pthread_mutex_unlock").address;
    glibc->mutex_lock = remote_symbol(remote, glibc->library, "pthread_mutex_lock");
    glibc->private_lock_wait = remote_symbol(remote, glibc->library, "__lll_lock_wait_private");
    glibc->barrier_wait = remote_symbol(remote, glibc->library, "pthread_barrier_wait");
    glibc->syscall = remote_symbol(remote, glibc->library, "syscall");
    glibc->sigreturn =
        remote_find_code(remote, glibc->library, SIGRETURN_CODE, sizeof SIGRETURN_CODE - 1);
    glibc->system_call =
        remote_find_code(remote, glibc->library, SYSTEM_CALL_CODE, sizeof SYSTEM_CALL_CODE - 1);
    return glibc->dlopen && glibc->bcopy && glibc->trylock && glibc->unlock && glibc->sigreturn &&
           glibc->system_call;
}

static void find_entry(struct glibc *glibc, const struct remote *remote, uint64_t link_map)
{
    glibc->entry =
        remote_symbol(remote, remote_definer(remote, link_map, ATTACH_ENTRY), ATTACH_ENTRY).address;
}

void glibc_find_new_entry(struct glibc *glibc, const struct remote *remote)
{
    find_entry(glibc, remote, remote_last_link_map(remote, glibc->library.link_map));
}

bool glibc_find(struct glibc *glibc, const struct remote *remote, struct failure *failure)
{
    *glibc = (struct glibc){.loader = remote_loader(remote)};
    if (!glibc->loader.bias)
        return failure_set(failure, "was not started through a dynamic loader");
    if (!remote_symbol(remote, glibc->loader, "_rtld_global").address)
        return failure_set(failure, "uses another C library than glibc");
    uint64_t debug = remote_symbol(remote, glibc->loader, "_r_debug").address;
    glibc->first_link_map = remote_word(remote, debug + offsetof(struct r_debug, r_map));
    glibc->library = remote_definer(remote, glibc->first_link_map, "gnu_get_libc_version");
    glibc->allocator = remote_definer(remote, glibc->first_link_map, "malloc");
    if (!glibc->library.link_map)
        return failure_set(failure, "has not loaded the C library");
    if (!remote_symbol(remote, glibc->library, "_dl_find_object").address)
        return failure_set(failure, "uses a glibc before 2.35");
    find_locks(glibc, remote);
    if (!glibc->load_lock || !find_thread_locals(glibc, remote) || !find_code(glibc, remote))
        return failure_set(failure, "uses a glibc whose loader holdup does not know");
    find_entry(glibc, remote, glibc->first_link_map);
    if (!glibc->entry && remote_definer(remote, glibc->first_link_map, "holdup_get_table").link_map)
        return failure_set(failure, "has loaded an older libholdup.so");
    return true;
}
