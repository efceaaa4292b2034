// A plugin that lies next to its program and on no system search path.
// It keeps a string in dynamic thread-local storage and hands out copies.
#include <string.h>
#include <unistd.h>

#include "tests/stress/check.h"

static __thread char text[4096];

char *greeting(void)
{
    if (!text[0])
        strcpy(text, "hello");
    char *copy = strdup(text);
    CHECK(copy);
    return copy;
}
