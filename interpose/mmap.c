// The hooks of the program's own mappings.
#include <stdarg.h>

#include "interpose/real.h"
#include "runtime/heap/allocator.h"
#include "runtime/locks.h"

// A lock in shared memory is told by its mapping, so those are recorded along with locks.
static _Atomic bool has_shared_mappings;

static bool is_allocators(uintptr_t pc)
{
    return this_thread.in_allocator ||
           (allocator.kind != ALLOCATOR_UNHOOKED && code_range_holds(allocator.code, pc));
}

static struct thread_state *enter(uint32_t control, bool may_be_shared)
{
    uint32_t wanted = CONTROL_MMAP | (may_be_shared ? CONTROL_ANY_LOCKS : 0);
    return control & wanted ? thread_enter(control) : NULL;
}

static uint64_t whole_pages(size_t length)
{
    size_t page = (size_t)getpagesize();
    return (length + page - 1) & -page;
}

static uint8_t describe(int protection, int flags)
{
    return (flags & MAP_ANONYMOUS ? MAPPING_ANONYMOUS : 0) |
           (flags & MAP_SHARED ? MAPPING_SHARED : 0) |
           (protection == PROT_NONE ? MAPPING_INACCESSIBLE : 0);
}

static void note_map(uint32_t control, uintptr_t address, size_t length, uint8_t detail,
                     struct caller caller)
{
    if (detail & MAPPING_SHARED)
        has_shared_mappings = true;
    struct thread_state *thread = enter(control, detail & MAPPING_SHARED);
    if (!thread)
        return;
    detail |= is_allocators(caller.pc) ? MAPPING_HEAP : 0;
    uint32_t stack = detail & MAPPING_HEAP ? 0 : recorder_stack(thread, caller);
    recorder_emit(thread, &(struct event){.type = EVENT_MAP,
                                          .detail = detail,
                                          .map = {stack, whole_pages(length), address}});
    thread_leave(thread);
}

static void note_unmap(uint32_t control, uintptr_t address, size_t length)
{
    bool is_valid =
        length && address == whole_pages(address) && !((address | length) >> FRAME_ADDRESS_BITS);
    struct thread_state *thread = is_valid ? enter(control, has_shared_mappings) : NULL;
    if (!thread)
        return;
    recorder_emit(thread,
                  &(struct event){.type = EVENT_UNMAP, .unmap = {whole_pages(length), address}});
    thread_leave(thread);
}

void *mmap(void *hint, size_t length, int protection, int flags, int descriptor, off_t offset)
{
    uint32_t control = session_control();
    void *address = real.mmap(hint, length, protection, flags, descriptor, offset);
    if (address != MAP_FAILED)
        note_map(control, (uintptr_t)address, length, describe(protection, flags), CALLER);
    return address;
}

__typeof__(mmap64) mmap64 __attribute__((alias("mmap")));

int munmap(void *address, size_t length)
{
    note_unmap(session_control(), (uintptr_t)address, length);
    // It may have been a coroutine's stack.
    if (this_thread.own)
        readable_forget(&this_thread.own->walker.readable, (uintptr_t)address, length);
    return real.munmap(address, length);
}

static bool note_remap(uint32_t control, struct event event, struct caller caller)
{
    struct thread_state *thread = enter(control, false);
    if (!thread)
        return false;
    event.remap.stack = event.detail == REMAP_BEGINS ? 0 : recorder_stack(thread, caller);
    recorder_emit(thread, &event);
    thread_leave(thread);
    return true;
}

void *mremap(void *old_address, size_t old_length, size_t length, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    void *target = flags & (MREMAP_FIXED | MREMAP_DONTUNMAP) ? va_arg(rest, void *) : NULL;
    va_end(rest);
    uint32_t control = session_control();
    uint64_t unmapped = flags & MREMAP_DONTUNMAP ? 0 : whole_pages(old_length);
    struct event event = {.type = EVENT_REMAP,
                          .detail = REMAP_BEGINS,
                          .remap = {0, unmapped, (uintptr_t)old_address, 0, 0}};
    event.detail = note_remap(control, event, CALLER) ? REMAP_HAS_BEGUN : 0;
    void *address = real.mremap(old_address, old_length, length, flags, target);
    event.remap.length = whole_pages(length);
    event.remap.address = (uintptr_t)address;
    if (address != MAP_FAILED)
        note_remap(control, event, CALLER);
    return address;
}

int mprotect(void *address, size_t length, int protection)
{
    uint32_t control = session_control();
    int result = real.mprotect(address, length, protection);
    struct caller caller = CALLER;
    struct thread_state *thread = result == 0 ? enter(control, false) : NULL;
    if (thread) {
        uint8_t detail = describe(protection, 0);
        uint32_t stack = detail || is_allocators(caller.pc) ? 0 : recorder_stack(thread, caller);
        recorder_emit(thread,
                      &(struct event){.type = EVENT_PROTECT,
                                      .detail = detail,
                                      .protect = {stack, whole_pages(length), (uintptr_t)address}});
        thread_leave(thread);
    }
    return result;
}

// glibc's malloc moves the break without coming through here.
static void note_break(uint32_t control, const void *before, const void *after,
                       struct caller caller)
{
    uintptr_t from = whole_pages((uintptr_t)before), to = whole_pages((uintptr_t)after);
    if (to > from)
        note_map(control, from, to - from, MAPPING_ANONYMOUS, caller);
    else
        note_unmap(control, to, from - to);
}

void *sbrk(intptr_t increment)
{
    uint32_t control = session_control();
    char *before = real.sbrk(increment);
    if (before != MAP_FAILED)
        note_break(control, before, before + increment, CALLER);
    return before;
}

int brk(void *end)
{
    uint32_t control = session_control();
    const void *before = real.sbrk(0);
    int result = real.brk(end);
    if (result == 0)
        note_break(control, before, real.sbrk(0), CALLER);
    return result;
}

void *shmat(int id, const void *hint, int flags)
{
    uint32_t control = session_control();
    void *address = real.shmat(id, hint, flags);
    if (address != MAP_FAILED)
        note_map(control, (uintptr_t)address, 1,
                 MAPPING_ANONYMOUS | MAPPING_SHARED | MAPPING_SEGMENT, CALLER);
    return address;
}

int shmdt(const void *address)
{
    note_unmap(session_control(), (uintptr_t)address, 1);
    return real.shmdt(address);
}
