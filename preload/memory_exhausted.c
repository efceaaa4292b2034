#include <stdlib.h>

#include "runtime/base/memory.h"

_Noreturn void memory_exhausted(void)
{
    abort();
}
