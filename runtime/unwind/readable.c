#include "runtime/unwind/readable.h"

#include <errno.h>

#include "runtime/base/system_call.h"

enum {
    PAGE = 4096,        // The smallest there is.
    MAX_STEP = 4 << 20, // An address further below the known stack is taken for another stack's.
    UNLIKELY_VALUE = 0x5bd1e995,
};

extern void *__libc_stack_end; // NOLINT(bugprone-reserved-identifier)

static void *first_thread;

void readable_start(void)
{
    first_thread = __builtin_thread_pointer();
}

bool readable_probe(uintptr_t address)
{
    struct timespec no_time = {0};
    long result =
        SYSTEM_CALL(SYS_futex, address / 4 * 4, FUTEX_WAIT_PRIVATE, UNLIKELY_VALUE, &no_time);
    return result == -EAGAIN || result == -ETIMEDOUT || result == -EINTR || result == 0;
}

// glibc puts a thread's control block at the top of its stack, except for the first thread. What
// lies below that one's may be a coroutine's stack, which can be unmapped.
static void find_stack_top(struct readable *readable, uintptr_t address)
{
    uintptr_t top = (uintptr_t)__libc_stack_end;
    if (top - address > MAX_STEP && __builtin_thread_pointer() != first_thread)
        top = (uintptr_t)__builtin_thread_pointer();
    if (top - address > MAX_STEP)
        return;
    readable->stack_low = top / PAGE * PAGE;
    readable->stack_size = PAGE;
}

static void extend_stack(struct readable *readable, uintptr_t address)
{
    while (!readable->reached_guard && readable->stack_low - address - 1 < MAX_STEP) {
        readable->reached_guard = !readable_probe(readable->stack_low - PAGE);
        if (!readable->reached_guard) {
            readable->stack_low -= PAGE;
            readable->stack_size += PAGE;
        }
    }
}

NOINLINE bool readable_learn(struct readable *readable, uintptr_t address)
{
    uintptr_t page = address / PAGE, *known = &readable->pages[page % PROBED_PAGES];
    if (page && *known == page)
        return true;
    if (!readable->stack_size)
        find_stack_top(readable, address);
    extend_stack(readable, address);
    if (address - readable->stack_low < readable->stack_size)
        return true;
    if (!readable_probe(address))
        return false;
    *known = page;
    return true;
}

void readable_forget(struct readable *readable, uintptr_t start, uintptr_t size)
{
    for (uintptr_t page = 0; page <= size / PAGE && page < PROBED_PAGES; page++)
        readable->pages[(start / PAGE + page) % PROBED_PAGES] = 0;
}
