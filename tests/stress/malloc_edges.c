// Parsers pass sizes from their input to the allocator: zero, huge and
// overflowing. A failure sets ENOMEM and leaves the old block intact.
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/stress/check.h"

static volatile size_t zero = 0, huge = SIZE_MAX - 8, half = SIZE_MAX / 2 + 2;
static void *volatile result;

#define FAILS(call) (errno = 0, result = (call), CHECK(!result && errno == ENOMEM))

int main(void)
{
    void *volatile first = malloc(zero), *volatile second = malloc(zero);
    CHECK(first && second && first != second);
    CHECK(realloc(first, zero) == NULL);
    free(second);
    first = NULL;
    free(first);
    CHECK((second = realloc(first, zero)) != NULL);
    free(second);

    char *volatile kept = strdup("kept");
    FAILS(malloc(huge));
    FAILS(malloc(huge / 4));
    FAILS(calloc(half, 2));
    FAILS(realloc(kept, huge));
    FAILS(reallocarray(kept, half, 2));
    CHECK(strcmp(kept, "kept") == 0);
    for (size_t size = 8; size <= 8 << 20; size *= 2)
        CHECK((kept = realloc(kept, size)) && strcmp(kept, "kept") == 0);
    free(kept);
    puts("ok");
}
