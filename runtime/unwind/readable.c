#include "runtime/unwind/readable.h"

#include <errno.h>
#include <pthread.h>

#include "runtime/shared/base/system_call.h"

enum {
    PAGE = 4096,        // The smallest there is.
    MAX_STEP = 4 << 20, // An address further below the known stack is taken for another stack's.
    UNLIKELY_VALUE = 0x5bd1e995,
    DESCRIPTOR_WORDS = 256, // Enough of a thread's descriptor to hold its stack's extent.
};

extern void *__libc_stack_end; // NOLINT(bugprone-reserved-identifier)

// Where a thread's descriptor has the start of its stack, which its size follows; 0 if unknown.
static size_t stack_start_word;

// The first thread's stack is said to reach from 0 to __libc_stack_end. Any other's has the
// descriptor at its top.
static bool is_own_stack(uintptr_t start, uintptr_t size)
{
    return start ? start % PAGE == 0 && start < pthread_self() &&
                       start + size - pthread_self() <= 2 * (uintptr_t)PAGE && size > PAGE
                 : size == (uintptr_t)__libc_stack_end;
}

// pthread_getattr_np allocates and locks, so this looks for where glibc keeps the extent.
void readable_start(void)
{
    const uintptr_t *descriptor = (const uintptr_t *)pthread_self();
    for (size_t word = 1; word + 1 < DESCRIPTOR_WORDS && !stack_start_word; word++)
        if (is_own_stack(descriptor[word], descriptor[word + 1]))
            stack_start_word = word;
}

struct stack_extent readable_own_stack(void)
{
    const uintptr_t *extent = (const uintptr_t *)pthread_self() + stack_start_word;
    return stack_start_word && extent[0] ? (struct stack_extent){extent[0], extent[1]}
                                         : (struct stack_extent){0};
}

bool readable_probe(uintptr_t address)
{
    struct timespec no_time = {0};
    long result =
        SYSTEM_CALL(SYS_futex, address / 4 * 4, FUTEX_WAIT_PRIVATE, UNLIKELY_VALUE, &no_time);
    return result == -EAGAIN || result == -ETIMEDOUT || result == -EINTR || result == 0;
}

// What lies below a thread's stack may be a coroutine's, with no guard between, and can be
// unmapped. Below the first thread's, the kernel keeps a gap.
static void find_stack(struct readable *readable, uintptr_t address)
{
    const uintptr_t *descriptor = (const uintptr_t *)pthread_self();
    uintptr_t floor = readable_own_stack().start;
    // glibc puts the descriptor at the top of each stack but the first.
    uintptr_t top = floor ? (uintptr_t)descriptor : (uintptr_t)__libc_stack_end;
    if (top - address > MAX_STEP)
        return;
    readable->stack_low = top / PAGE * PAGE;
    readable->stack_size = PAGE;
    readable->stack_floor = floor;
}

static void extend_stack(struct readable *readable, uintptr_t address)
{
    while (readable->stack_low - address - 1 < MAX_STEP &&
           readable->stack_low - PAGE >= readable->stack_floor) {
        if (readable_probe(readable->stack_low - PAGE)) {
            readable->stack_low -= PAGE;
            readable->stack_size += PAGE;
        } else {
            readable->stack_floor = readable->stack_low;
        }
    }
}

NOINLINE bool readable_learn(struct readable *readable, uintptr_t address)
{
    uintptr_t page = address / PAGE, *known = &readable->pages[page % PROBED_PAGES];
    if (page && *known == page)
        return true;
    if (!readable->stack_size)
        find_stack(readable, address);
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
