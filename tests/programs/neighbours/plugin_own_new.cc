// A plug-in of a C program that replaces operator new, which its libstdc++ then calls too.
#include <cstdlib>
#include <string>

enum { HEADER = 16 };

static int calls;

void *operator new(size_t size)
{
    calls++;
    char *header = static_cast<char *>(malloc(HEADER + size));
    return header + HEADER;
}

void operator delete(void *block) noexcept
{
    if (block)
        free(static_cast<char *>(block) - HEADER);
}

void operator delete(void *block, size_t) noexcept
{
    operator delete(block);
}

extern "C" int plugin_run()
{
    std::string text;
    text.append(1000, 'x');
    return calls > 0;
}
