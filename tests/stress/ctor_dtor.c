// Programs and their libraries allocate and lock before main and after exit,
// earlier than a preloaded object is set up and later than it is torn down.
#include <stdlib.h>
#include <unistd.h>

#include "tests/stress/check.h"

void stage(int expected);

static void preinit(void)
{
    stage(0);
}
__attribute__((used, section(".preinit_array"))) static void (*preinit_entry)(void) = preinit;

__attribute__((constructor)) static void construct(void)
{
    stage(2);
}
static void on_exit_call(void)
{
    stage(4);
}
__attribute__((destructor)) static void destruct(void)
{
    stage(5);
}

int main(void)
{
    CHECK(atexit(on_exit_call) == 0);
    stage(3);
    return 0; // The library's destructor prints the verdict.
}
