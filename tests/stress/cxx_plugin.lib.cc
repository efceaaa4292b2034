// A plugin that uses three forms of new, and runs out of memory once.
#include <cstddef>
#include <cstdint>
#include <new>

struct alignas(256) Wide {
    char bytes[256];
};

static volatile size_t huge = SIZE_MAX / 4;
static bool handler_ran;

extern "C" int use_new()
{
    for (int i = 0; i < 100; i++) {
        int *volatile one = new int;
        char *volatile many = new (std::nothrow) char[1000];
        Wide *volatile wide = new Wide;
        delete one;
        delete[] many;
        delete wide;
    }
    handler_ran = false;
    std::set_new_handler([] {
        handler_ran = true;
        std::set_new_handler(nullptr);
    });
    try {
        char *volatile never = new char[huge];
        delete[] never;
    } catch (const std::bad_alloc &) {
        return handler_ran;
    }
    return 0;
}
