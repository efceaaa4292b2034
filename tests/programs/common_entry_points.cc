// Calls each entry point that all allocators have: 15 allocations of 1,000 + 1,001 + ... bytes, but
// for the 1,024 of aligned_alloc. All are freed.
#include <malloc.h>
#include <new>
#include <stdlib.h>

static void *volatile block;

extern "C" __attribute__((noinline)) void call_each()
{
    const std::align_val_t wide{64};
    void *aligned = nullptr;
    free(block = malloc(1000));
    block = calloc(1, 1001);
    free(block = realloc(block, 1002));
    free(block = reallocarray(nullptr, 1, 1003));
    free(block = memalign(64, 1004));
    free(block = valloc(1005));
    free(block = posix_memalign(&aligned, 64, 1006) ? nullptr : aligned);
    operator delete(block = operator new(1007));
    operator delete[](block = operator new[](1008));
    operator delete(block = operator new(1009, std::nothrow), 1009);
    operator delete[](block = operator new[](1010, std::nothrow), 1010);
    operator delete(block = operator new(1011, wide), wide);
    operator delete[](block = operator new[](1012, wide), 1012, wide);
    operator delete(block = operator new(1013, wide, std::nothrow), wide, std::nothrow);
    free(block = aligned_alloc(64, 1024));
}

int main()
{
    call_each();
}
