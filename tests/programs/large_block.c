// Fails unless it can have 50 MiB, of which it frees nothing.
#include <stdlib.h>

static void *volatile block;

int main(void)
{
    block = malloc(50 << 20);
    return !block;
}
