// Numeric code asks for aligned blocks, and containers grow into all the room
// that malloc_usable_size reports. A bad alignment is refused with EINVAL.
#include <errno.h>
#include <malloc.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/stress/check.h"

static void use(void *block, size_t alignment, size_t size)
{
    void *volatile opaque = block;
    CHECK(opaque && (uintptr_t)opaque % alignment == 0);
    size_t room = malloc_usable_size(opaque);
    CHECK(room >= size);
    memset(opaque, 0xff, room);
    free(opaque);
}

int main(void)
{
    size_t page = sysconf(_SC_PAGESIZE);
    void *block;
    for (size_t alignment = 16; alignment <= 1 << 20; alignment *= 2) {
        CHECK(posix_memalign(&block, alignment, 100) == 0);
        use(block, alignment, 100);
        use(aligned_alloc(alignment, alignment), alignment, alignment);
        use(memalign(alignment, 100), alignment, 100);
        use(malloc(alignment + 1), 16, alignment + 1);
    }
    use(valloc(100), page, 100);
    use(pvalloc(100), page, page);
    CHECK(malloc_usable_size(NULL) == 0);

    int (*volatile align)(void **, size_t, size_t) = posix_memalign;
    block = &page;
    CHECK(align(&block, 0, 8) == EINVAL && align(&block, 2, 8) == EINVAL);
    CHECK(align(&block, 24, 8) == EINVAL && align(&block, 64, SIZE_MAX - 8) == ENOMEM);
    CHECK(block == &page);
    puts("ok");
}
