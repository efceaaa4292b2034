// A plugin built twice. Both builds call malloc from the same offset but from
// frames of different sizes, so the unwind rules of one are wrong for the other.
#include <stdlib.h>

#ifdef ALT
enum { VARIANT = 1, FRAME = 200 };
#else
enum { VARIANT = 0, FRAME = 3000 };
#endif

int *make(void)
{
    volatile char frame[FRAME];
    for (int i = 0; i < FRAME; i++)
        frame[i] = 0x5a;
    int *block = malloc(100000);
    if (block)
        *block = frame[0] - 0x5a + VARIANT;
    return block;
}
