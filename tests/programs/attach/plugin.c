// The plug-in of the role `loader`.
#include <stdlib.h>

static void *volatile block;

void plugin_work(void)
{
    block = malloc(777);
    free(block);
    block = NULL;
}
