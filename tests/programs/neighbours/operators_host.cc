// Makes one aligned block, and runs plugin_own_new.cc where that is linked in.
#include <cstdio>

extern "C" __attribute__((weak)) int plugin_run();

struct alignas(64) Line {
    char bytes[64];
};

int main()
{
    Line *volatile line = new Line;
    delete line;
    puts(!plugin_run || plugin_run() ? "ok" : "its operator was bypassed");
}
