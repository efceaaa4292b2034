// C++ programs use every form of new and delete. When memory runs out they
// expect the new_handler to be retried, then bad_alloc or a null pointer.
#include <new>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/stress/check.h"

static volatile size_t huge = SIZE_MAX / 4;
static void *volatile block;
static int retries;

static void give_up_at_third_try()
{
    block = new char[100000];
    delete[] static_cast<char *>(block);
    if (++retries == 3)
        std::set_new_handler(nullptr);
}

template <typename Allocate> static bool fails(Allocate allocate, bool by_throwing)
{
    retries = 0;
    std::set_new_handler(give_up_at_third_try);
    try {
        block = allocate();
    } catch (const std::bad_alloc &) {
        return by_throwing && retries == 3;
    }
    return !by_throwing && !block && retries == 3;
}

int main()
{
    const std::align_val_t wide{4096};
    CHECK(fails([] { return operator new(huge); }, true));
    CHECK(fails([] { return operator new[](huge); }, true));
    CHECK(fails([=] { return operator new(huge, wide); }, true));
    CHECK(fails([] { return operator new(huge, std::nothrow); }, false));
    CHECK(fails([=] { return operator new[](huge, wide, std::nothrow); }, false));
    for (size_t size = 0; size < 2000; size++) {
        CHECK((block = operator new(size)));
        operator delete(block, size);
        CHECK((block = operator new[](size, std::nothrow)));
        operator delete[](block, std::nothrow);
        block = operator new(size, wide);
        CHECK(reinterpret_cast<uintptr_t>(block) % 4096 == 0);
        operator delete(block, size, wide);
    }
    puts("ok");
}
