// Each step fills and frees some large buffers, whose pages glibc gives back every time.
// Expect: -- => page_fault_churn blend_layers MALLOC_TRIM_THRESHOLD_
// Expect: --mode light -- => page_fault_churn blend_layers
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LAYERS = 4, LAYER_BYTES = 300 << 10, STEPS = 600 };

__attribute__((noinline)) static void blend_layers(void)
{
    char *volatile layers[LAYERS];
    for (int i = 0; i < LAYERS; i++)
        memset(layers[i] = malloc(LAYER_BYTES), 1, LAYER_BYTES);
    for (int i = 0; i < LAYERS; i++)
        free(layers[i]);
}

int main(void)
{
    for (int i = 0; i < STEPS; i++)
        blend_layers();
    usleep(400000); // Once cured, it would end before its first sample.
    return 0;
}
