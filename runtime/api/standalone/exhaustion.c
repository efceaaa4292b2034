#include "runtime/api/standalone/exhaustion.h"

#include <errno.h>
#include <setjmp.h>
#include <stddef.h>

#include "runtime/shared/base/memory.h"

static _Thread_local jmp_buf *way_out;

void memory_exhausted(void)
{
    longjmp(*way_out, 1);
}

int exhaustion_guard(int (*work)(void *), void *context)
{
    jmp_buf here, *outer = way_out;
    volatile int result = -ENOMEM;
    way_out = &here;
    if (setjmp(here) == 0)
        result = work(context);
    way_out = outer;
    return result;
}
