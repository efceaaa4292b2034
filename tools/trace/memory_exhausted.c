#include <stdio.h>
#include <unistd.h>

#include "runtime/shared/base/memory.h"

_Noreturn void memory_exhausted(void)
{
    fputs("holdup: out of memory\n", stderr);
    _exit(2);
}
