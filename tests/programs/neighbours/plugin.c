// A plug-in. With PADDING it has the same functions in another layout.
#include <stdlib.h>
#include <string.h>

#ifdef PADDING
const char padding[PADDING] = {1};
#endif

void *plugin_make(void)
{
    void *volatile block = malloc(77);
    return block;
}

void plugin_drop(void *block)
{
    free(block);
}
